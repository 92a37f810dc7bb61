"""Read the example page, and draw some of its words with their boxes and texts: python examples/draw_result.py"""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

import hmmocr

(page,) = hmmocr.recognize(Path(__file__).with_name("page.jpg"))
words = [word for line in page.lines[:4] for word in line.words]

figure = Figure((10, 3))
axes = figure.add_axes((0, 0, 1, 1))
axes.imshow(Image.open(page.image).convert("RGB"))
for word in words:
    (x0, y0, x1, y1), colour = word.box, "#00798c" if word.confidence > 0.5 else "#d1495b"
    axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, lw=0.8))
    axes.text(x0, y1, word.text, color="white", size=8, va="top", bbox={"color": colour, "pad": 0.8})
left, top, right, bottom = zip(*(word.box for word in words), strict=True)
axes.set(xlim=(min(left) - 20, max(right) + 20), ylim=(max(bottom) + 25, min(top) - 15))
axes.axis("off")
figure.savefig("result.jpg", dpi=110, bbox_inches="tight", pad_inches=0)

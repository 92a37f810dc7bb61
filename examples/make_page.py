"""Draw page.jpg, an invented letter, from page.txt: python examples/make_page.py"""

from pathlib import Path

import numpy as np
from PIL import Image

from hmmocr.synthesis.typefaces import OWN_FONTS, Typeface
from hmmocr.synthesis.writing import inked_line

HERE, PITCH, MARGIN = Path(__file__).parent, 84, 70
PAPER, INK = np.array([240, 230, 208]), np.array([58, 42, 36])

rng, typeface = np.random.default_rng(3), Typeface(OWN_FONTS / "cedarville-cursive.woff")
inks = [inked_line(line.split(), typeface, rng) for line in (HERE / "page.txt").read_text().splitlines()]
page = np.zeros((len(inks) * PITCH + 3 * MARGIN, 1150 + 2 * MARGIN))
for row, ink in enumerate(inks):
    ink = np.asarray(Image.fromarray(ink.astype(np.float32)).resize((min(1150, 25 * ink.shape[1] // 27), len(ink))))
    page[MARGIN + row * PITCH :, MARGIN:][: len(ink), : ink.shape[1]] += ink
colours = PAPER + page.clip(0, 1)[..., None] * (INK - PAPER) + rng.normal(0, 1.5, (*page.shape, 1))
Image.fromarray(colours.clip(0, 255).astype(np.uint8)).save(HERE / "page.jpg", quality=70)

"""Draw a small corpus of imitation handwriting: python examples/make_lines.py FOLDER

It uses the font inside Pillow, so it needs no data. FOLDER gets the images, train.tsv and test.tsv.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

WORDS = """
the a of and to in with from by for was were is had we they our your this that ship harbour letter river
captain winter market garden bridge parish candle journey morning evening salt wheat barley cloth timber
sent bought sold received paid found kept wrote crossed asked quickly seven twelve dozen box heavy few
London Bergen March July 1755 1802 40 96
""".split()  # noqa: SIM905


def sentence(rng, n_words=5):
    return " ".join(rng.choice(WORDS, n_words)) + rng.choice(["", "", ",", "."])


def draw_line(text, rng):
    """One line, with a size, slant, pen and paper of its own."""
    size = int(rng.integers(30, 44))
    font = ImageFont.load_default(size)
    image = Image.new("L", (int(1.3 * font.getlength(text)) + 2 * size, 2 * size), 0)
    pen, x = ImageDraw.Draw(image), size * 0.7
    for letter in text:
        pen.text((x, size * (0.35 + rng.normal(0, 0.02))), letter, 255, font)
        x += font.getlength(letter) * rng.uniform(0.95, 1.1) * (1.6 if letter == " " else 1)
    rows, columns = np.mgrid[: image.height, : image.width].astype(float)
    phase = rng.uniform(0, 2 * np.pi, 2)
    columns += rng.uniform(-0.1, 0.4) * (rows - size) + size / 25 * np.sin(rows / 5 + columns / 17 + phase[0])
    rows += size / 16 * np.sin(columns / (2 * size) + phase[1])
    ink = np.asarray(image)[rows.astype(int).clip(0, image.height - 1), columns.astype(int).clip(0, image.width - 1)]
    ink = np.asarray(Image.fromarray(ink).filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 1)))) / 255
    grey = rng.uniform(200, 245) - rng.uniform(120, 190) * ink + rng.normal(0, 3, ink.shape)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


def make_corpus(folder, n_train=150, n_test=30):
    rng = np.random.default_rng(0)
    (folder / "lines").mkdir(parents=True, exist_ok=True)
    for split, n_lines in ("train", n_train), ("test", n_test):
        rows = ["image\ttext"]
        for number in range(n_lines):
            name, text = f"lines/{split}-{number:03}.png", sentence(rng)
            draw_line(text, rng).save(folder / name)
            rows.append(f"{name}\t{text}")
        (folder / f"{split}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    make_corpus(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))

"""One line of a font, written by an unsteady hand with some pen on some paper. Lengths are in body heights."""

import numpy as np
from PIL import Image, ImageFilter

from hmmocr.synthesis.typefaces import BODY_PX, Typeface

LINE_BODIES = 5.0
WOBBLES = (0.45, 0.035), (1.0, 0.075), (3.0, 0.11)  # over what distance, and by how much
NEIGHBOUR_SHARE, RULE_SHARE = 0.3, 0.1  # of the lines


def write_line(words: list[str], typeface: Typeface, rng: np.random.Generator) -> Image.Image:
    """A grey image of the words, from left to right."""
    ink = inked_line(words, typeface, rng)
    if rng.random() < NEIGHBOUR_SHARE:
        ink = np.maximum(ink, _neighbours(ink, rng))
    if rng.random() < RULE_SHARE:
        row = int(len(ink) / 2 + rng.uniform(0.4, 1) * BODY_PX)
        ink[row : row + 2] = np.maximum(ink[row : row + 2], rng.uniform(0.1, 0.45))
    return _on_paper(ink, rng)


def inked_line(words: list[str], typeface: Typeface, rng: np.random.Generator) -> np.ndarray:
    """From 0 to 1, with no paper."""
    return _with_pen(_unsteady(_set_words(words, typeface, rng), rng), rng)


def _set_words(words: list[str], typeface: Typeface, rng: np.random.Generator) -> np.ndarray:
    gap, width, pieces, x = rng.uniform(0.35, 1.7), typeface.widening * np.exp(rng.normal(0, 0.15)), [], BODY_PX
    for word in words:
        image, baseline = typeface.ink(word)
        scale = np.exp(rng.normal(0, 0.06, 2)) * (width, 1)
        image = image.resize((max(1, round(image.width * scale[0])), max(1, round(image.height * scale[1]))))
        y = (LINE_BODIES / 2 + 0.5 + rng.normal(0, 0.07)) * BODY_PX - baseline * scale[1]
        pieces.append((image, x, round(y)))
        x += image.width + round(gap * np.exp(rng.normal(0, 0.3)) * BODY_PX)
    line = Image.new("L", (x + BODY_PX, round(LINE_BODIES * BODY_PX)))
    for image, x, y in pieces:
        line.paste(255, (x, y), image)
    return np.asarray(line)


def _unsteady(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Slanted and bent, so that no two of a font's letters are alike."""
    height, width = ink.shape
    rise = np.arange(height, dtype=np.float32)[:, None] - height / 2
    strength = rng.uniform(0.5, 1.3)
    x, y = (sum(_drift(rng, ink.shape, span) * (strength * size * BODY_PX) for span, size in WOBBLES) for _ in range(2))
    beyond_body = np.sign(rise) * np.maximum(np.abs(rise) - BODY_PX / 2, 0)
    x += np.arange(width, dtype=np.float32) + rise * (rng.normal(0, 0.2) + 0.1 * _drift(rng, (1, width), 2.5))
    y += rise + height / 2 + beyond_body * rng.uniform(-0.35, 0.3)  # ascenders of another length
    y += rise * 0.12 * _drift(rng, (1, width), 1.5)
    # The nearest pixel will do, since the pen's blur follows.
    return ink[(y + 0.5).astype(np.int32).clip(0, height - 1), (x + 0.5).astype(np.int32).clip(0, width - 1)]


def _with_pen(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From 0 to 1, with a width and a flow of ink that vary along the line."""
    spread = np.asarray(Image.fromarray(ink).filter(ImageFilter.GaussianBlur(rng.uniform(0.7, 1.2))), np.float32)
    usual = np.median(spread[ink > 127]) if (ink > 127).any() else 255
    edge = rng.uniform(0.15, 0.6) * np.exp(0.2 * _drift(rng, ink.shape, 1.2))
    flow = np.exp(-rng.uniform(0, 0.35) * np.abs(_drift(rng, ink.shape, rng.uniform(0.3, 2))))
    return ((spread / usual - edge) / (1.2 * edge) + 0.5).clip(0, 1) * flow * (spread > 2)


def _neighbours(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The tails of the lines above and below."""
    out, pitch = np.zeros_like(ink), round(rng.uniform(3.1, 4) * BODY_PX)
    out[:-pitch] = np.roll(ink, rng.integers(ink.shape[1]), 1)[pitch:]
    out[pitch:] = np.roll(ink, rng.integers(ink.shape[1]), 1)[:-pitch]
    return out


def _on_paper(ink: np.ndarray, rng: np.random.Generator) -> Image.Image:
    scale = rng.uniform(0.55, 0.85)
    size = max(1, round(ink.shape[1] * scale)), round(ink.shape[0] * scale)
    ink = np.asarray(Image.fromarray(ink.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
    paper = rng.uniform(185, 250) + rng.uniform(0, 5) * _drift(rng, ink.shape, 2)
    grey = paper + (rng.uniform(0, 100) - paper) * ink + rng.uniform(0, 4) * rng.standard_normal(ink.shape, np.float32)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


def _drift(rng: np.random.Generator, shape: tuple[int, ...], span: float) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    knots = rng.standard_normal([int(size / (span * BODY_PX)) + 2 for size in shape], np.float32)
    return np.asarray(Image.fromarray(knots).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))

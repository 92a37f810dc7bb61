"""Pages and what is written on them. The records are frozen: a change returns a copy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from hmmocr.lattice import Lattice

ImageSource = Path | Image | np.ndarray


class Box(NamedTuple):
    """In the pixels of the input image. `x1` and `y1` are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int


class Glyph(NamedTuple):
    text: str
    box: Box
    confidence: float


class Word(NamedTuple):
    text: str
    box: Box
    glyphs: tuple[Glyph, ...]
    confidence: float


class Alternative(NamedTuple):
    text: str
    confidence: float


@dataclass(frozen=True)
class Line:
    """`text` is None until the line is transcribed or read. A confidence is the probability of being right."""

    text: str | None = None
    confidence: float | None = None
    words: tuple[Word, ...] = field(default=(), repr=False)
    rejected: tuple[Word, ...] = field(default=(), repr=False)
    """What was seen and is not in the text: words outside a closed lexicon, or ink that is no writing."""
    alternatives: tuple[Alternative, ...] = field(default=(), repr=False)
    """The n best texts, if asked for. The first is `text`."""
    lattice: Lattice | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Page:
    """An image and its lines. The image of one line or word is a page with one line."""

    name: str
    """The image as the input spelled it."""
    image: ImageSource = field(repr=False, compare=False)
    lines: tuple[Line, ...] = (Line(),)
    group: str = ""
    """The page or the writer that the image comes from, if known."""
    origin: str = field(default="", repr=False, compare=False)
    """Where the input lists the image, such as "train.tsv, row 41"."""

    @property
    def text(self) -> str | None:
        texts = [line.text for line in self.lines if line.text is not None]
        return "\n".join(texts) if texts else None

    @property
    def label(self) -> str:
        """How a message names this page."""
        return f'{self.origin}: "{self.name}"' if self.origin else f'"{self.name}"'

"""Pages and what is written on them. The records are frozen: a change returns a copy."""

import zipfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from hmmocr.lattice import Lattice

Points = tuple[tuple[int, int], ...]
"""(x, y) in the pixels of the upright image."""


class Frame(NamedTuple):
    """One page of a TIFF or PDF file, or an image that a layout file takes as it is stored."""

    file: Path | zipfile.Path
    number: int = 0
    follows_exif: bool = True


ImageSource = Path | zipfile.Path | Frame | Image | np.ndarray


class Box(NamedTuple):
    """In the pixels of the input image. `x1` and `y1` are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, points: Iterable[tuple[int, int]]) -> "Box":
        x, y = zip(*points, strict=True)
        return cls(min(x), min(y), max(x), max(y))

    @property
    def corners(self) -> Points:
        return (self.x0, self.y0), (self.x1, self.y0), (self.x1, self.y1), (self.x0, self.y1)


class Glyph(NamedTuple):
    text: str
    box: Box
    confidence: float | None


class Word(NamedTuple):
    text: str
    box: Box
    glyphs: tuple[Glyph, ...]
    confidence: float | None
    edition: str | None = None
    """After alignment with an edition: its word, whole even if this is half of it. Empty if only the page has it."""
    continues: bool = False
    """Whether the word began on the line before."""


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
    id: str = ""
    """Empty for a line that is all of its image. Such a line has none of the following either."""
    region: str = field(default="", repr=False)
    baseline: Points = field(default=(), repr=False)
    polygon: Points = field(default=(), repr=False)
    is_accepted: bool | None = field(default=None, repr=False)
    """By a person. None unless the line is under review."""

    def with_reading(self, reading: "Line") -> "Line":
        """An accepted line stays as it is."""
        outline = {"id": self.id, "region": self.region, "baseline": self.baseline, "polygon": self.polygon}
        return self if self.is_accepted else replace(reading, is_accepted=self.is_accepted, **outline)  # type: ignore[arg-type]


class Region(NamedTuple):
    id: str
    polygon: Points = ()
    kind: str = ""
    """The zone's type, such as "MainZone"."""

    def is_of(self, kinds: Collection[str]) -> bool:
        """Case does not matter, and "MainZone" takes in "MainZone:column#1"."""
        own = self.kind.casefold()
        return any(kind.casefold() in (own, own.split("#")[0], own.split("#")[0].split(":")[0]) for kind in kinds)


class LayoutSource(NamedTuple):
    """The ALTO or PAGE file that a page comes from, kept so that writing it back loses nothing."""

    file: Path | zipfile.Path
    dialect: str
    content: bytes
    px_per_unit: tuple[float, float]


class Place(NamedTuple):
    """Where a page was met among the input, and so where its results go in a folder."""

    file: Path | zipfile.Path | None = None
    """The image, or the file that speaks for it."""
    part: str = ""
    """Which of that file's pages it is, if it may have several."""
    folder: str = ""
    """From the top of the input."""


@dataclass(frozen=True)
class Page:
    """An image and its lines, in reading order. The image of one line or word is a page with one line."""

    name: str
    """The image as the input spelled it."""
    image: ImageSource = field(repr=False, compare=False)
    lines: tuple[Line, ...] = (Line(),)
    group: str = ""
    """The page or the writer that the image comes from, if known."""
    origin: str = field(default="", repr=False, compare=False)
    """Where the input lists the image, such as "train.tsv, row 41"."""
    regions: tuple[Region, ...] = field(default=(), repr=False)
    size: tuple[int, int] | None = field(default=None, repr=False, compare=False)
    """Width and height, once known."""
    source: LayoutSource | None = field(default=None, repr=False, compare=False)
    is_aligned: bool = field(default=False, repr=False, compare=False)
    unplaced: tuple[str, ...] = field(default=(), repr=False)
    """The passages of an edition that belong about here, and are not on the page."""
    place: Place = field(default=Place(), repr=False, compare=False)

    @property
    def file(self) -> Path | zipfile.Path | None:
        """That of the image, unless it is in memory."""
        file = self.image.file if isinstance(self.image, Frame) else self.image
        return file if isinstance(file, Path | zipfile.Path) else None

    @property
    def text(self) -> str | None:
        texts = [line.text for line in self.lines if line.text is not None]
        return "\n".join(texts) if texts else None

    @property
    def has_layout(self) -> bool:
        """False for an image that is one line, or that has not been looked at."""
        return len(self.lines) != 1 or bool(self.lines[0].id)

    @property
    def label(self) -> str:
        """How a message names this page."""
        return f'{self.origin}: "{self.name}"' if self.origin else f'"{self.name}"'

    def box_of(self, line: Line) -> Box:
        return Box.around(line.polygon) if line.polygon else Box(0, 0, *(self.size or (0, 0)))

    def label_of(self, line: Line) -> str:
        return f'{self.origin or self.label}: line "{line.id}"' if line.id else self.label

    @property
    def stem(self) -> str:
        """What the files that are made of this page are called."""
        if self.source is not None:
            return self.source.file.stem
        if isinstance(self.image, Frame):
            return f"{self.image.file.stem}-{self.image.number + 1:04}"
        return Path(self.name.replace("\\", "/")).stem

    def reviewed(self) -> "Page | None":
        """Without the lines that still wait for review. None if all do."""
        lines = tuple(own for own in self.lines if own.is_accepted is not False)
        return self if len(lines) == len(self.lines) else replace(self, lines=lines) if lines else None

    def unreviewed(self) -> "Page":
        """As if no line had been accepted or were waiting."""
        return replace(self, lines=tuple(replace(own, is_accepted=None) for own in self.lines))

    def only(self, kinds: Collection[str]) -> "Page":
        """With only the regions of these kinds and their lines, if any kinds are named."""
        if not kinds or not self.has_layout:
            return self
        kept = {region.id: region for region in self.regions if region.is_of(kinds)}
        return replace(self, regions=tuple(kept.values()), lines=tuple(own for own in self.lines if own.region in kept))

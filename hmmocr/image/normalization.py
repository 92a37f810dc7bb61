"""From a grey line to normalised ink, in one resampling that keeps its inverse."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmocr.image.contrast import ink_table
from hmmocr.image.measures import Measures, measure, measure_box, measure_moments
from hmmocr.kernels import inlined, kernel

HEIGHT = 40
FRAME_COLUMNS = 2
BODY_ROWS = 13
BOX_ROWS = 38
STROKE_COLUMNS = 1.8
MARGIN_COLUMNS = 4
MAX_COLUMNS = 100_000


class Placement(NamedTuple):
    """The way back from normalised ink to the image."""

    x_px: np.ndarray
    y_px: np.ndarray
    """[n_columns + 1]. Where the centre line crosses each edge between columns."""
    px_per_row: float
    slant: float
    frame_edges: np.ndarray
    """[n_frames + 1], in columns."""

    def to_image(self, column: np.ndarray, row: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The image's (x, y) of points in the ink. Whole numbers are the corners of pixels."""
        edges, rise = np.arange(len(self.x_px)), (HEIGHT / 2 - row) * self.px_per_row
        x_px = np.interp(column, edges, self.x_px) + self.slant * rise
        return x_px, np.interp(column, edges, self.y_px) - rise

    def to_column(self, x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
        """The columns of points in the image."""
        upright = x_px - self.slant * (np.interp(x_px, self.x_px, self.y_px) - y_px)
        return (upright - self.x_px[0]) / (self.x_px[1] - self.x_px[0])


@dataclass(frozen=True, eq=False)
class Writing:
    """A measured line, which can be rendered at any width."""

    grey: np.ndarray
    ink_of_grey: np.ndarray
    measures: Measures
    steps: Collection[str]

    @property
    def is_sized(self) -> bool:
        return any(step in self.steps for step in ("size", "box", "stretch"))

    @property
    def px_per_row(self) -> float:
        return self.measures.body_px / BODY_ROWS if self.is_sized else self.grey.shape[0] / HEIGHT

    def n_columns(self, columns_per_px: float) -> int:
        """Always even, so that it is a whole number of frames."""
        return 2 * (math.ceil((self.measures.x1_px - self.measures.x0_px) * columns_per_px / 2) + MARGIN_COLUMNS)

    def render(self, columns_per_px: float) -> tuple[np.ndarray, Placement]:
        """Ink as uint8 [HEIGHT, n_columns], with paper 0 and a margin at each end, and its inverse."""
        measures = self.measures
        columns_per_px = min(columns_per_px, MAX_COLUMNS / (measures.x1_px - measures.x0_px))
        n_columns = self.n_columns(columns_per_px)
        x_px = measures.x0_px + (np.arange(n_columns + 1) - MARGIN_COLUMNS) / columns_per_px
        y_px = np.interp(x_px, measures.knots_x, measures.knots_y)
        if not self.is_sized:
            y_px += self.grey.shape[0] / 2 - y_px.mean()
        placement = Placement(x_px, y_px, self.px_per_row, measures.slant, np.arange(0, n_columns + 1, FRAME_COLUMNS))
        ink = np.empty((HEIGHT, n_columns), np.uint8)
        _resample(self.grey, self.ink_of_grey, placement, ink)
        if "stroke" in self.steps:
            ink = thicken(ink, STROKE_COLUMNS - measures.stroke_px * columns_per_px)
        return ink, placement

    def cut(self, placement: Placement, left: int, right: int) -> tuple[np.ndarray, int]:
        """The part of the image between two columns, with paper beyond its slanted sides, and its left edge."""
        corners, _ = placement.to_image(np.array([[left], [right]]), np.array([-HEIGHT / 2, 1.5 * HEIGHT]))
        x0, x1 = np.array([corners.min(), corners.max() + 1]).clip(0, self.grey.shape[1]).astype(int)
        columns = placement.to_column(np.arange(x0, x1) + 0.5, np.arange(len(self.grey))[:, None] + 0.5)
        paper = np.uint8(np.median(self.grey[::4, ::4]))
        return np.where((left <= columns) & (columns < right), self.grey[:, x0:x1], paper), x0


@dataclass(frozen=True, eq=False)
class ScoredWriting(Writing):
    """A line whose scores are given. Its frames, less the first and the last, share the image's width equally."""

    scores: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, scores: np.ndarray) -> "ScoredWriting":
        grey, (height, width) = _frozen(grey), grey.shape
        middle, body_px = np.full(2, height / 2), height * BODY_ROWS / HEIGHT
        measures = Measures(0, width, np.array([0, width]), middle, body_px, 0.0, body_px / 6, 1.0, min(width, height))
        return cls(grey, ink_table(grey, stretch=True)[0], measures, (), scores)

    def n_columns(self, columns_per_px: float) -> int:
        return FRAME_COLUMNS * len(self.scores)

    def render(self, columns_per_px: float) -> tuple[np.ndarray, Placement]:
        columns = np.arange(self.n_columns(0) + 1)
        x_px = (columns / FRAME_COLUMNS - 1) * self.grey.shape[1] / max(1, len(self.scores) - 2)
        y_px = np.full(len(x_px), len(self.grey) / 2)
        return self.scores, Placement(x_px, y_px, self.px_per_row, 0.0, columns[::FRAME_COLUMNS].copy())


def _frozen(grey: np.ndarray) -> np.ndarray:
    """So that one compiled form of each kernel serves files and arrays."""
    grey = np.ascontiguousarray(grey).view()
    grey.flags.writeable = False
    return grey


def find_writing(grey: np.ndarray, steps: Collection[str]) -> Writing | None:
    """Measure a uint8 line for these steps of normalisation, or return None if it is blank."""
    grey = _frozen(grey)
    ink_of_grey, is_stroke = ink_table(grey, stretch="contrast" in steps)
    if "stretch" in steps:
        measures = measure_moments(grey, is_stroke, BODY_ROWS / BOX_ROWS)
    elif "box" in steps:
        measures = measure_box(grey, is_stroke, BODY_ROWS / BOX_ROWS)
    else:
        measures = measure(grey, is_stroke, slope="slope" in steps, slant="slant" in steps)
    return None if measures is None else Writing(grey, ink_of_grey, measures, steps)


def thicken(ink: np.ndarray, by_px: float) -> np.ndarray:
    """Widen the strokes by up to two pixels, or thin them by up to one. No stroke moves."""
    padded = np.pad(ink, 1)
    neighbours = [ink, padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    extreme = (np.maximum if by_px > 0 else np.minimum).reduce(neighbours)
    share = np.float32(abs(min(2, max(-1, by_px))) / 2)
    return (ink * (1 - share) + extreme * share + 0.5).astype(np.uint8)


@kernel
def _resample(grey: np.ndarray, ink_of_grey: np.ndarray, placement: Placement, ink: np.ndarray) -> None:
    """Give each pixel the mean of the area that it covers, which neither aliases nor blurs at any scale."""
    height, width = grey.shape
    sums = np.empty((height + 2, width + 2), np.uint32)  # may wrap around: only differences are used
    sums[0] = 0
    for y in range(height + 1):
        in_row = np.uint32(0)
        sums[y + 1, 0] = 0
        for x in range(width):
            in_row += ink_of_grey[grey[y, x]] if y < height else 0
            sums[y + 1, x + 1] = sums[y, x + 1] + in_row
        sums[y + 1, width + 1] = sums[y + 1, width]
    half_width = max(1.0, placement.x_px[1] - placement.x_px[0]) / 2
    half_height = max(1.0, placement.px_per_row) / 2
    per_area = 1 / (4 * half_width * half_height)
    for row in range(HEIGHT):
        rise = (HEIGHT / 2 - row - 0.5) * placement.px_per_row
        for column in range(ink.shape[1]):
            x = (placement.x_px[column] + placement.x_px[column + 1]) / 2 + placement.slant * rise
            y = (placement.y_px[column] + placement.y_px[column + 1]) / 2 - rise
            x0, x1 = min(max(x - half_width, 0.0), width), min(max(x + half_width, 0.0), width)
            y0, y1 = min(max(y - half_height, 0.0), height), min(max(y + half_height, 0.0), height)
            ink[row, column] = min(255.0, _area_sum(sums, x0, x1, y0, y1) * per_area + 0.5)


@inlined
def _area_sum(sums: np.ndarray, x0: float, x1: float, y0: float, y1: float) -> float:
    left, right, top, bottom = int(x0), int(x1), int(y0), int(y1)
    if _block_sum(sums, left, right + 1, top, bottom + 1) == 0:
        return 0.0
    total = 0.0
    for upper, lower, share in (top, bottom, 1.0), (top, top + 1, top - y0), (bottom, bottom + 1, y1 - bottom):
        total += share * (
            _block_sum(sums, left, right, upper, lower)
            - (x0 - left) * _block_sum(sums, left, left + 1, upper, lower)
            + (x1 - right) * _block_sum(sums, right, right + 1, upper, lower)
        )
    return max(total, 0.0)


@inlined
def _block_sum(sums: np.ndarray, left: int, right: int, top: int, bottom: int) -> np.uint32:
    x0, x1, y0, y1 = np.uint64(left), np.uint64(right), np.uint64(top), np.uint64(bottom)
    return np.uint32(sums[y1, x1] - sums[y1, x0] - sums[y0, x1] + sums[y0, x0])

"""Cutting a line out of its page: straightened along its baseline, masked by its polygon, on even paper."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from hmmocr.document import Line
from hmmocr.image.outlines import axes_of, envelope
from hmmocr.kernels import kernel

MAX_HEIGHT = 200  # a taller line is shrunk, since normalisation keeps only 40 rows of it
PAPER = 235
PAPER_QUANTILE = 0.65
PAPER_SPAN = 2.0  # in line heights: how far along the line its paper counts as even
SMOOTHING = 1.0  # likewise for the baseline, whose points jitter
UPSIDE_DOWN = 1.3  # a backward baseline has this much more of its polygon under it than over it


class Cut(NamedTuple):
    """The image of a line, and the way back to its page."""

    grey: np.ndarray
    axes: np.ndarray | None = None
    """The page's (x, y) of one step right and one step down in `grey`, as rows. None if it is the page."""
    corner: np.ndarray | None = None
    """The page's (x, y) of the top left, before `drop`."""
    drop: np.ndarray | None = None
    """For each column: how many rows further down it was taken."""
    is_mirrored: bool = False

    def facing(self, right_to_left: bool) -> "Cut":
        return self._replace(grey=self.grey[:, ::-1], is_mirrored=True) if right_to_left else self

    def to_page(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = self.grey.shape[1] - x if self.is_mirrored else x
        if self.axes is None or self.corner is None or self.drop is None:
            return x, y
        y = y + self.drop.take(x.astype(int), mode="clip")
        on_x, on_y = (self.corner[axis] + x * self.axes[0, axis] + y * self.axes[1, axis] for axis in (0, 1))
        return on_x, on_y


def cut_line(page: np.ndarray, line: Line) -> Cut:
    """`page` is uint8, with dark writing. The line has both a baseline and a polygon."""
    baseline, polygon = np.array(line.baseline, float), np.array(line.polygon, float)
    axes = axes_of(baseline)
    if axes[0, 0] < -abs(axes[0, 1]):  # drawn from right to left: as Arabic is read, or upside down
        depth = (polygon - baseline.mean(0)) @ axes[1]
        axes *= 1 if -depth.min() > UPSIDE_DOWN * depth.max() else -1
    along, turned = baseline @ axes.T, polygon @ axes.T
    along = along[np.argsort(along[:, 0], kind="stable")]
    height = max(1.0, float(np.ptp(turned[:, 1] - np.interp(turned[:, 0], *along.T))))
    step, left = math.ceil(height / MAX_HEIGHT), turned[:, 0].min()
    n_columns = max(1, round(np.ptp(turned[:, 0]) / step))
    level = np.interp(left + (np.arange(n_columns) + 0.5) * step, *along.T) / step
    drop = _smoothed(level, int(SMOOTHING * height / step))
    ends = envelope((turned - [left, 0]) / step, n_columns) - drop
    top = math.floor(ends[0].min() + drop[0]) - drop[0]
    grey = np.empty((max(1, math.ceil(ends[1].max() - top)), n_columns), np.uint8)
    cut = Cut(grey, axes * step, left * axes[0], drop + top)
    x0, y0 = (polygon.min(0) - step).clip(0).astype(int)
    x1, y1 = (polygon.max(0) + step + 1).astype(int)
    part = page[min(y0, len(page) - 1) : y1, min(x0, page.shape[1] - 1) : x1]
    part = np.array(Image.fromarray(part).reduce(step) if step > 1 else part)
    rows = np.round(ends - top).clip(0, len(grey)).astype(np.int64)
    _sample(part, axes, (left * axes[0] - [x0, y0]) / step, drop + top, rows, grey)
    _even_paper(grey, rows, max(8, int(PAPER_SPAN * height / step)))
    return cut


def _smoothed(values: np.ndarray, reach: int) -> np.ndarray:
    reach = min(reach, len(values) - 1)
    sums = np.append(0, np.pad(values, reach, "reflect", reflect_type="odd").cumsum())
    return (sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1)


@kernel
def _sample(
    part: np.ndarray, axes: np.ndarray, corner: np.ndarray, drop: np.ndarray, rows: np.ndarray, grey: np.ndarray
) -> None:
    last_y, last_x = part.shape[0] - 1, part.shape[1] - 1
    for column in range(grey.shape[1]):
        for row in range(rows[0, column], rows[1, column]):
            along, down = column + 0.5, row + 0.5 + drop[column]
            x = min(max(corner[0] + along * axes[0, 0] + down * axes[1, 0] - 0.5, 0.0), last_x)
            y = min(max(corner[1] + along * axes[0, 1] + down * axes[1, 1] - 0.5, 0.0), last_y)
            x0, y0 = np.uint64(x), np.uint64(y)
            x1, y1, dx, dy = np.uint64(min(int(x) + 1, last_x)), np.uint64(min(int(y) + 1, last_y)), x - x0, y - y0
            upper, lower = part[y0, x0] * (1 - dx) + part[y0, x1] * dx, part[y1, x0] * (1 - dx) + part[y1, x1] * dx
            grey[row, column] = upper * (1 - dy) + lower * dy + 0.5


@kernel
def _even_paper(grey: np.ndarray, rows: np.ndarray, span: int) -> None:
    """Divide by the paper's grey near each column, and put paper outside `rows`."""
    n_blocks = max(1, grey.shape[1] // span)
    counts, paper = np.zeros((n_blocks, 257)), np.zeros(n_blocks)  # the last count is of all
    for column in range(grey.shape[1]):
        block = column * n_blocks // grey.shape[1]
        for row in range(rows[0, column], rows[1, column]):
            counts[block, grey[row, column]] += 1
        counts[block, 256] += max(0, rows[1, column] - rows[0, column])
    least = 1.0
    for block in range(n_blocks):
        left, level = PAPER_QUANTILE * counts[block, 256] - counts[block, 0], 0
        while left > 0:
            level += 1
            left -= counts[block, level]
        paper[block], least = level, max(least, level / 2)  # what is darker is a blot or a border
    for column in range(grey.shape[1]):
        place = min(max((column + 0.5) * n_blocks / grey.shape[1] - 0.5, 0.0), n_blocks - 1)
        block = int(place)
        gain = PAPER / max(least, paper[block] + (place - block) * (paper[min(block + 1, n_blocks - 1)] - paper[block]))
        for row in range(grey.shape[0]):
            is_inside = rows[0, column] <= row < rows[1, column]
            grey[row, column] = min(PAPER, grey[row, column] * gain + 0.5) if is_inside else PAPER

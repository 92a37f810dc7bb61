"""The baseline and the polygon of a line, each made from the other where a file gives only one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmocr.document import Box, Line, Points
from hmmocr.kernels import kernel

MOST_PX = 2**30
ABOVE, BELOW = 0.7, 0.3  # the shares of a line's height on each side of its baseline
LONE_LINE_SHARE = 1 / 25  # of the page's longer side: the height of a line with no neighbour
FOLDED_AREA = 0.6  # a polygon whose signed area is a smaller share of what it spans has its corners out of order
UPRIGHT_ASPECT = 3.0  # a taller polygon holds a vertical line, and not one letter


def points_of(xy: np.ndarray, size: tuple[int, int] | None = None) -> Points:
    """Rounded, within the page, and without repeats."""
    if not len(xy):
        return ()
    whole = np.round(xy).clip(0, size or MOST_PX).astype(int)
    return tuple(map(tuple, whole[np.append(True, np.diff(whole, axis=0).any(1))].tolist()))


def has_area(polygon: Points) -> bool:
    return len(polygon) > 2 and (box := Box.around(polygon)).x1 > box.x0 and box.y1 > box.y0


def axes_of(baseline: np.ndarray) -> np.ndarray:
    """The unit vectors along the line and down from it, as rows."""
    along = baseline[-1] - baseline[0] if (baseline[-1] != baseline[0]).any() else np.array([1.0, 0.0])
    return np.array([along, [-along[1], along[0]]]) / math.hypot(*along)


def envelope(polygon: np.ndarray, n_columns: int) -> np.ndarray:
    """[2, n_columns]. The polygon's top and bottom at the middle of each column, whichever way its edges cross."""
    ends = np.array([[np.inf], [-np.inf]]).repeat(n_columns, axis=1)
    signed_area = _trace_edges(np.ascontiguousarray(polygon, np.float64), ends)
    is_spanned = ends[0] <= ends[1]
    if not is_spanned.any() or abs(signed_area) < FOLDED_AREA * (ends[1] - ends[0])[is_spanned].sum():
        is_spanned[:] = False
    ends[:, ~is_spanned] = [[polygon[:, 1].min()], [polygon[:, 1].max()]]
    return ends


def completed(lines: Sequence[Line], size: tuple[int, int] | None) -> tuple[Line, ...]:
    """Each line that has a baseline or a polygon gets both."""
    heights = iter(
        _heights([own.baseline for own in lines if own.baseline], size) if not all(own.polygon for own in lines) else ()
    )
    done = []
    for line in lines:
        height = next(heights, 0) if line.baseline else 0
        if line.baseline and not line.polygon:
            baseline = np.array(line.baseline, float)
            down = axes_of(baseline)[1] * height
            down *= 1 if down[1] >= -abs(down[0]) else -1
            line = replace(
                line, polygon=points_of(np.vstack([baseline - ABOVE * down, baseline[::-1] + BELOW * down]), size)
            )
        elif line.polygon and not line.baseline:
            line = replace(line, baseline=_baseline_in(np.array(line.polygon, float), size))
        done.append(line)
    return tuple(done)


def _baseline_in(polygon: np.ndarray, size: tuple[int, int] | None) -> Points:
    width, height = np.ptp(polygon, axis=0)
    axes = np.eye(2) if height < UPRIGHT_ASPECT * width or width < 20 else np.array([[0.0, -1], [1, 0]])
    turned = polygon @ axes.T
    left, length = turned[:, 0].min(), np.ptp(turned[:, 0])
    per_column = max(1, length / 256)
    top, bottom = envelope((turned - [left, 0]) / per_column, max(2, int(length / per_column))) * per_column
    along = (np.arange(len(top)) + 0.5) / len(top)
    fit = np.polyfit(along, top * BELOW + bottom * ABOVE, int(length > 3 * np.median(bottom - top)))
    return points_of(np.column_stack([[left, left + length], np.polyval(fit, [0, 1])]) @ axes, size)


def _heights(baselines: Sequence[Points], size: tuple[int, int] | None) -> list[float]:
    """For each: about the distance to the lines above and below it."""
    ends = np.array([sorted([own[0], own[-1]]) for own in baselines], float).reshape(-1, 4)
    x0, y0, x1, y1 = ends.T
    slopes, nearest = (y1 - y0) / np.maximum(x1 - x0, 1), np.full(len(ends), np.inf)
    for index in range(len(ends)):
        left, right = np.maximum(x0, x0[index]), np.minimum(x1, x1[index])
        level = (y0 - y0[index]) + slopes * ((left + right) / 2 - x0) - slopes[index] * ((left + right) / 2 - x0[index])
        nearest[index] = np.abs(level)[(right > left) & (np.abs(level) > 2)].min(initial=np.inf)
    found = nearest[np.isfinite(nearest)]
    usual = np.median(found) if len(found) else LONE_LINE_SHARE * max(size or ends.ravel().tolist() or [0])
    return (1.15 * nearest.clip(0.8 * usual, 1.2 * usual)).tolist()


@kernel
def _trace_edges(polygon: np.ndarray, ends: np.ndarray) -> float:
    area = 0.0
    for index in range(len(polygon)):
        x0, y0, x1, y1 = polygon[index - 1, 0], polygon[index - 1, 1], polygon[index, 0], polygon[index, 1]
        area += (x1 - x0) * (y0 + y1) / 2
        for column in range(max(0, math.ceil(min(x0, x1) - 0.5)), min(ends.shape[1], math.ceil(max(x0, x1) - 0.5))):
            y = y0 + (column + 0.5 - x0) * (y1 - y0) / (x1 - x0)
            ends[0, column], ends[1, column] = min(ends[0, column], y), max(ends[1, column], y)
    return area

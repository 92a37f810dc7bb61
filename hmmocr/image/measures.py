"""Where the writing lies in a line image, how large it is and how it leans.

Everything is measured on runs: the stretches of one pixel row that cross a stroke. Their number does not
depend on the pen's width or the ink's darkness, and rules and underlines add few of them.
"""

import math
from typing import NamedTuple

import numpy as np

from hmmocr.kernels import helper, kernel

MAX_SLOPE = 0.15
MAX_SLANT = 1.5
MIN_BODY_STROKES = 2.0  # in stroke widths; a lone dot or dash is not blown up to a letter's size
USUAL_BODY_STROKES = 6.5
FEW_STROKES = 4.0  # with so few, the pen's width says as much about the size of the hand as their height does
ITEM_DEVIATIONS = 4.8  # of its ink, across a stretched item
LOOSEST_CROP = 1.4  # of a lone item
FLATTEST_ITEM = 3.0  # what is wider is sized by its height
MAX_KNOTS = 4096


class Measures(NamedTuple):
    """Lengths are in the image's pixels."""

    x0_px: float
    x1_px: float
    """The ends of the writing once it is upright, along its centre line."""
    knots_x: np.ndarray
    knots_y: np.ndarray
    """The centre line of the body zone."""
    body_px: float
    """The height of the body zone: that of letters with neither ascender nor descender."""
    slant: float
    """Pixels to the right for each pixel upwards."""
    stroke_px: float
    n_strokes: float
    """How many strokes a row of the body zone crosses."""
    inked_px: float
    """The width of the writing less its wide gaps."""


def measure(grey: np.ndarray, is_stroke: np.ndarray, *, slope: bool, slant: bool) -> Measures | None:
    """Measure a line, or return None if it has no stroke. `is_stroke` has an entry for each grey."""
    x, y, length = _runs(grey, is_stroke)
    if not len(x):
        return None
    stroke_px = _stroke_width(length)
    left, right = float(x.min()), float(x.max())
    centre, body_px, _ = _body_zone(y)
    spacing = max(body_px, stroke_px, (right - left) / MAX_KNOTS)
    knots_x = np.arange(left, right + 2 * spacing, spacing)
    knots_y = np.full(len(knots_x), centre)
    if slope:
        # A few letters line up by chance at some angle, so a short word may tilt only a little.
        limit = MAX_SLOPE * min(1.0, (right - left) / (20 * spacing)) ** 2
        middle = (left + right) / 2
        tilt = _sharpest_shear(y, x - middle, limit, max(1.0, stroke_px / 2))
        centre, body_px, _ = _body_zone(y - tilt * (x - middle))
        knots_y = centre + tilt * (knots_x - middle)
        _follow_writing(x, y, knots_x, knots_y, max(body_px, stroke_px))
    rise = _heights_above(x, y, knots_x, knots_y)
    centre, body_px, n_strokes = _body_zone(rise)
    trust = n_strokes**2 / (n_strokes**2 + FEW_STROKES**2)
    body_px = max(body_px**trust * (USUAL_BODY_STROKES * stroke_px) ** (1 - trust), MIN_BODY_STROKES * stroke_px)
    near = np.abs(rise - centre) < 2 * body_px
    x, rise, length = (x[near], rise[near] - centre, length[near]) if near.any() else (x, rise, length)
    lean = _sharpest_shear(x, rise, MAX_SLANT * trust, max(1.0, stroke_px / 2)) if slant else 0.0
    x0_px, x1_px, inked_px = _extent(x - lean * rise, length, body_px)
    return Measures(x0_px, x1_px, knots_x, knots_y - centre, body_px, lean, stroke_px, n_strokes, inked_px)


def measure_box(grey: np.ndarray, is_stroke: np.ndarray, body_share: float) -> Measures | None:
    """Measure a lone item, which has no body zone. This share of its image's height stands in for one.

    A tight crop is kept, since the size of a mark in it may be all that tells two letters apart.
    """
    x, y, length = _runs(grey, is_stroke)
    if not len(x):
        return None
    top, bottom = np.quantile(y, [0.005, 0.995])
    left, right, _ = _extent(x, length, 0.0)
    height = min(len(grey), LOOSEST_CROP * max(bottom - top + 1, min(right - left, FLATTEST_ITEM * (bottom - top + 1))))
    knots = np.array([left, right]), np.full(2, np.clip((top + bottom) / 2, height / 2, len(grey) - height / 2))
    return Measures(left, right, *knots, body_share * height, 0.0, _stroke_width(length), len(x) / height, right - left)


def measure_moments(grey: np.ndarray, is_stroke: np.ndarray, body_share: float) -> Measures | None:
    """Measure a lone item by the spread of its ink, in each direction by itself."""
    x, y, length = _runs(grey, is_stroke)
    if not len(x):
        return None
    centre_x, centre_y = np.average([x, y], axis=1, weights=length)
    spreads = np.average([(x - centre_x) ** 2 + length**2 / 12, (y - centre_y) ** 2 + 1 / 12], axis=1, weights=length)
    width, height = ITEM_DEVIATIONS * np.sqrt(spreads)
    ends = centre_x + np.array([-width, width]) / 2
    knots = ends, np.full(2, centre_y)
    return Measures(ends[0], ends[1], *knots, body_share * height, 0.0, _stroke_width(length), len(x) / height, width)


def _runs(grey: np.ndarray, is_stroke: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The middle and the length of each run."""
    runs = np.empty((3, grey.shape[0] * (grey.shape[1] + 1) // 2))
    x, y, length = runs[:, : _fill_runs(grey, is_stroke, runs)]
    return x, y, length


@kernel
def _fill_runs(grey: np.ndarray, is_stroke: np.ndarray, runs: np.ndarray) -> int:
    edges = np.empty(grey.shape[1] + 2, np.int64)
    n_runs = 0
    for row in range(grey.shape[0]):
        n_edges, inside = 0, False
        for column in range(grey.shape[1]):  # free of branches, which handwriting would mispredict
            here = is_stroke[grey[row, column]]
            edges[np.uint64(n_edges)] = column
            n_edges += here != inside
            inside = here
        edges[n_edges] = grey.shape[1]
        for edge in range(0, n_edges, 2):
            runs[0, n_runs], runs[1, n_runs] = (edges[edge] + edges[edge + 1]) / 2, row + 0.5
            runs[2, n_runs] = edges[edge + 1] - edges[edge]
            n_runs += 1
    return n_runs


@kernel
def _stroke_width(length: np.ndarray) -> float:
    """The harmonic mean, in which the long runs along horizontal strokes count for little."""
    total = 0.0
    for value in length:
        total += 1 / value
    return len(length) / total


@helper
def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high


@kernel
def _body_zone(y: np.ndarray) -> tuple[float, float, float]:
    """The centre, height and level of the peak in the runs' profile p.

    The height is (Σp²)² / Σp⁴: exact for a box, and hardly moved by the thin tails of ascenders.
    """
    top, bottom = _span(y)
    profile = np.zeros(int(bottom - top) + 2)
    for value in y:
        row = int(value - top)
        profile[row] += 1 - (value - top - row)
        profile[row + 1] += value - top - row
    squares, fourths, moment = 0.0, 0.0, 0.0
    for row in range(len(profile)):
        square = profile[row] * profile[row]
        squares, fourths, moment = squares + square, fourths + square * square, moment + row * square * square
    return top + moment / fourths, squares * squares / fourths, math.sqrt(fourths / squares)


@kernel
def _sharpest_shear(u: np.ndarray, v: np.ndarray, limit: float, bin_px: float) -> float:
    """The factor s within ±limit for which the profile of u - s v has the highest sum of squares."""
    (u_low, u_high), (v_low, v_high) = _span(u), _span(v)
    reach = limit * max(-v_low, v_high) + bin_px
    profile = np.empty(int((u_high - u_low + 2 * reach) / bin_px) + 3)
    best_shear, best, step = 0.0, 0.0, limit / 5
    for n_steps in 5, 1, 1:
        around = best_shear
        for trial in range(2 * n_steps + 1):
            shear = around + step * ((trial + 1) // 2) * (1 if trial % 2 else -1)  # a tie keeps the least
            if abs(shear) > limit or (trial == 0 and best > 0):
                continue
            profile[:] = 0
            for index in range(len(u)):
                place = (u[index] - shear * v[index] - u_low + reach) / bin_px
                cell = np.uint64(place)
                profile[cell] += 1 - (place - cell)
                profile[cell + np.uint64(1)] += place - cell
            sharpness = 0.0
            for at in range(1, len(profile)):  # smoothed, or a shear of 0 would win by fitting the pixels
                sharpness += (profile[at - 1] + profile[at]) ** 2
            if sharpness > best:
                best_shear, best = shear, sharpness
        step /= 2
    return best_shear


@kernel
def _heights_above(x: np.ndarray, y: np.ndarray, knots_x: np.ndarray, knots_y: np.ndarray) -> np.ndarray:
    rise, per_px = np.empty(len(x)), 1 / (knots_x[1] - knots_x[0])
    for index in range(len(x)):
        place = (x[index] - knots_x[0]) * per_px
        knot = int(place)
        rise[index] = knots_y[knot] + (place - knot) * (knots_y[knot + 1] - knots_y[knot]) - y[index]
    return rise


@kernel
def _follow_writing(x: np.ndarray, y: np.ndarray, knots_x: np.ndarray, knots_y: np.ndarray, body_px: float) -> None:
    """Bend the centre line towards the runs near it, by mean shift."""
    n_knots, per_px = len(knots_x), 1 / (knots_x[1] - knots_x[0])
    for _ in range(3):
        rise = _heights_above(x, y, knots_x, knots_y)
        mass, moment = np.zeros(n_knots), np.zeros(n_knots)
        for index in range(len(x)):
            weight = max(0.0, 1 - (rise[index] / body_px) ** 2)
            knot = int((x[index] - knots_x[0]) * per_px + 0.5)
            mass[knot] += weight
            moment[knot] += weight * rise[index]
        for knot in range(n_knots):
            near_mass, near_moment = body_px, 0.0  # the weight of one stroke holds the line across gaps
            for other in range(max(0, knot - 8), min(n_knots, knot + 9)):
                weight = math.exp(-((other - knot) ** 2) / (2 * 3.0**2))
                near_mass, near_moment = near_mass + weight * mass[other], near_moment + weight * moment[other]
            knots_y[knot] -= near_moment / near_mass


@kernel
def _extent(x: np.ndarray, length: np.ndarray, body_px: float) -> tuple[float, float, float]:
    """The two ends of the ink, and its width with each gap counted as at most half a body height."""
    low, high = math.inf, -math.inf
    for index in range(len(x)):
        low, high = min(low, x[index] - length[index] / 2), max(high, x[index] + length[index] / 2)
    opened = np.zeros(int(high - low) + 2, np.int64)
    for index in range(len(x)):
        start = int(x[index] - length[index] / 2 - low)
        opened[start] += 1
        opened[min(start + int(length[index]), len(opened) - 1)] -= 1
    inked, n_open, gap = 0, 0, 0
    for column in range(len(opened) - 1):
        n_open += opened[column]
        gap = 0 if n_open else gap + 1
        inked += gap <= body_px / 2
    return low, high, float(inked)

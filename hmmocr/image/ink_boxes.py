"""The boxes, in a line's image, of the ink in stretches of its normalised columns."""

from collections.abc import Callable

import numpy as np

from hmmocr.image.normalization import BODY_ROWS, Placement, Writing
from hmmocr.kernels import inlined, lean_kernel

INKED = 80  # of 255
REACH_ROWS = 36  # from the centre line; what lies further belongs to other lines
OVERHANG_COLUMNS = 2  # the search may give the tip of a letter to the gap beside it
STRAY_GAP, STRAY_SHARE = 1, 0.8  # lesser ink, this many columns apart at a word's edge, is a mark that its text lacks
PAPER_COLUMNS = 5.0  # beside a word, as far as its neighbour allows
LONE_PAPER_COLUMNS = 2.5
X0, Y0, X1, Y1, MASS = range(5)


def ink_boxes(writing: Writing, placement: Placement, spans: np.ndarray) -> np.ndarray:
    """[n, 4] as x0, y0, x1, y1, for the rising frames `spans[n, 2]`. Those that touch are one word's letters.

    A span with no ink gets its body zone.
    """
    return _boxes(_fill_boxes, writing, placement, spans)


def lone_boxes(writing: Writing, placement: Placement, spans: np.ndarray) -> np.ndarray:
    """The same for spans that are each a whole word, and may overlap."""
    return _boxes(_fill_each, writing, placement, spans)


def _boxes(fill: Callable[..., None], writing: Writing, placement: Placement, spans: np.ndarray) -> np.ndarray:
    columns, boxes = np.empty((len(placement.x_px) - 1, 5)), np.empty((len(spans), 4))
    _measure_columns(writing.grey, writing.ink_of_grey, placement, columns)
    fill(columns, placement, np.ascontiguousarray(placement.frame_edges[spans]), boxes)
    return boxes.clip(0, writing.grey.shape[::-1] * 2)


@lean_kernel
def _fill_each(columns: np.ndarray, placement: Placement, spans: np.ndarray, boxes: np.ndarray) -> None:
    paper = LONE_PAPER_COLUMNS * (placement.x_px[1] - placement.x_px[0])
    for index in range(len(spans)):
        _fill_box(columns, placement, spans[index, 0], spans[index, 1] - 1, boxes, index)
        boxes[index, X0] -= paper
        boxes[index, X1] += paper


@inlined
def _fill_box(columns: np.ndarray, placement: Placement, first: int, last: int, boxes: np.ndarray, index: int) -> None:
    x_px, y_px, px_per_row, _, _ = placement
    x0, y0, x1, y1 = np.inf, np.inf, 0.0, 0.0
    for own in range(first, last + 1):
        x0, y0 = min(x0, columns[own, X0]), min(y0, columns[own, Y0])
        x1, y1 = max(x1, columns[own, X1]), max(y1, columns[own, Y1])
    if x0 == np.inf:
        x0, x1 = x_px[first], x_px[last + 1]
        y0, y1 = y_px[first] - BODY_ROWS / 2 * px_per_row, y_px[first] + BODY_ROWS / 2 * px_per_row
    boxes[index, X0], boxes[index, Y0], boxes[index, X1], boxes[index, Y1] = x0, y0, x1, y1


@lean_kernel
def _measure_columns(grey: np.ndarray, ink_of_grey: np.ndarray, placement: Placement, columns: np.ndarray) -> None:
    """The box and the amount of the ink that falls into each."""
    x_px, y_px, px_per_row, slant, _ = placement
    for own in range(len(columns)):
        columns[own, X0], columns[own, Y0], columns[own, X1], columns[own, Y1], columns[own, MASS] = (
            np.inf,
            np.inf,
            0,
            0,
            0,
        )
    per_px, step = 1 / (x_px[1] - x_px[0]), max(1, int(px_per_row))  # finer than a normalised row would only cost time
    for y in range(0, grey.shape[0], step):
        for x in range(grey.shape[1]):
            if ink_of_grey[grey[y, x]] > INKED:
                rise = y_px[min(max(int((x - x_px[0]) * per_px), 0), len(y_px) - 1)] - y - 0.5
                column = (x + 0.5 - slant * rise - x_px[0]) * per_px
                if 0 <= column < len(columns) and abs(rise) < REACH_ROWS * px_per_row:
                    own = int(column)
                    columns[own, X0], columns[own, Y0] = min(columns[own, X0], x), min(columns[own, Y0], y + 1 - step)
                    columns[own, X1], columns[own, Y1] = max(columns[own, X1], x + 1), y + step
                    columns[own, MASS] += 1


@inlined
def _word_edge(columns: np.ndarray, inner: int, outer: int, limit: int) -> int:
    """The outermost column of a word's first or last letter, which the search put from `inner` to `outer`."""
    way = 1 if limit > inner else -1
    for _ in range(OVERHANG_COLUMNS):
        outer += way if outer != limit and columns[outer, MASS] > 0 and columns[outer + way, MASS] > 0 else 0
    total = 0.0
    for column in range(inner, outer + way, way):
        total += columns[column, MASS]
    mass, gap = 0.0, 0
    for column in range(inner, outer + way, way):
        mass, gap = mass + columns[column, MASS], 0 if columns[column, MASS] else gap + 1
        if gap >= STRAY_GAP and total - mass < STRAY_SHARE * mass:
            return column
    return outer


@lean_kernel
def _fill_boxes(columns: np.ndarray, placement: Placement, spans: np.ndarray, boxes: np.ndarray) -> None:
    n_spans, paper = len(spans), PAPER_COLUMNS * (placement.x_px[1] - placement.x_px[0])
    for index in range(n_spans):
        start, last = spans[index, 0], spans[index, 1] - 1
        before, after = (
            spans[index - 1, 1] if index else 0,
            spans[index + 1, 0] if index + 1 < n_spans else len(columns),
        )
        first = _word_edge(columns, last, start, before) if before < start else start
        last = _word_edge(columns, start, last, after - 1) if after > last + 1 else last
        _fill_box(columns, placement, first, last, boxes, index)
    for index in range(n_spans + 1):
        if index == 0 or index == n_spans:
            boxes[min(index, n_spans - 1), X1 if index else X0] += paper if index else -paper
        elif spans[index - 1, 1] < spans[index, 0]:
            room = min(paper, max(0.0, boxes[index, X0] - boxes[index - 1, X1]) / 2)
            boxes[index - 1, X1] += room
            boxes[index, X0] -= room

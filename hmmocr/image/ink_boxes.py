"""The boxes, in a line's image, of the ink in stretches of its normalised columns."""

import numpy as np

from hmmocr.image.normalization import BODY_ROWS, Placement, Writing
from hmmocr.kernels import kernel

INKED = 80  # of 255
REACH_ROWS = 36  # from the centre line; what lies further belongs to other lines
OVERHANG_COLUMNS = 6  # the search may give the tip of a letter to the gap beside it


def ink_boxes(writing: Writing, placement: Placement, spans: np.ndarray) -> np.ndarray:
    """[n, 4] as x0, y0, x1, y1, for the rising columns `spans[n, 2]`. A span with no ink gets its body zone."""
    owner, boxes = np.empty(len(placement.x_px), np.int64), np.empty((len(spans), 4))
    _fill_boxes(writing.grey, writing.ink_of_grey, placement, np.ascontiguousarray(spans, np.int64), owner, boxes)
    return boxes


@kernel
def _fill_boxes(
    grey: np.ndarray,
    ink_of_grey: np.ndarray,
    placement: Placement,
    spans: np.ndarray,
    owner: np.ndarray,
    boxes: np.ndarray,
) -> None:
    x_px, y_px, px_per_row, slant = placement
    owner[:] = -1
    for reach in range(OVERHANG_COLUMNS, -1, -1):
        for index in range(len(spans)):
            owner[max(0, spans[index, 0] - reach) : spans[index, 1] + reach] = index
    for index in range(len(spans)):
        boxes[index, 0], boxes[index, 1], boxes[index, 2] = np.inf, np.inf, 0
    per_px = 1 / (x_px[1] - x_px[0])
    step = max(1, int(px_per_row))  # finer than a normalised row would only cost time
    for y in range(0, grey.shape[0], step):
        for x in range(grey.shape[1]):
            if ink_of_grey[grey[y, x]] > INKED:
                rise = y_px[min(max(int((x - x_px[0]) * per_px), 0), len(y_px) - 1)] - y - 0.5
                column = (x + 0.5 - slant * rise - x_px[0]) * per_px
                own = owner[int(column)] if 0 <= column < len(owner) else -1
                if own >= 0 and abs(rise) < REACH_ROWS * px_per_row:
                    boxes[own, 0], boxes[own, 1] = min(boxes[own, 0], x), min(boxes[own, 1], max(0, y + 1 - step))
                    boxes[own, 2], boxes[own, 3] = max(boxes[own, 2], x + 1), min(y + step, grey.shape[0])
    for index in range(len(spans)):
        if boxes[index, 0] == np.inf:
            start, end, half = spans[index, 0], spans[index, 1], BODY_ROWS / 2 * px_per_row
            boxes[index, 0], boxes[index, 1] = max(0.0, x_px[start]), max(0.0, y_px[start] - half)
            boxes[index, 2], boxes[index, 3] = min(x_px[end], grey.shape[1]), min(y_px[start] + half, grey.shape[0])

"""Telling the image of a page from that of a line or a word."""

from collections.abc import Sequence

import numpy as np

from hmmocr.document import Box, Line

LEAST_HEIGHT = 100  # of an image that holds several lines
LINE_ASPECT, TALL_LINE = 5, 500  # a flatter image is a line, unless it is taller than that
PAGE_PITCHES = 8  # the height of an image that is a page even with one line on it, or none
PAGE_SIDE = 400
FULL_LINE_PITCHES = 2.5


def may_be_page(grey: np.ndarray) -> bool:
    """By its shape alone, so that reading lines pays nothing."""
    height, width = grey.shape
    return (
        min(height, width) >= LEAST_HEIGHT
        and (width < LINE_ASPECT * height or height > TALL_LINE)
        and height + width > PAGE_SIDE
    )


def shows_page(lines: Sequence[Line], size: tuple[int, int], pitch_px: float) -> bool:
    """A line's crop often shows parts of its neighbours, but their centres lie at its edge."""
    height = size[1]
    if min(size) >= PAGE_SIDE and (height > PAGE_PITCHES * pitch_px or not lines):
        return True
    boxes = [Box.around(line.baseline) for line in lines]
    longest = max((box.x1 - box.x0 for box in boxes), default=0)
    whole = [
        box.y0
        for box in boxes
        if box.x1 - box.x0 > max(FULL_LINE_PITCHES * pitch_px, longest / 3)
        and box.y0 > 0.5 * pitch_px
        and box.y1 < height - 0.15 * pitch_px
    ]
    return len(whole) > 1 and max(whole) - min(whole) > 0.7 * pitch_px

"""Telling the image of a page from that of a line or a word."""

from collections.abc import Sequence

import numpy as np

from hmmocr.document import Box, Line

LEAST_HEIGHT = 100  # of an image that holds several lines
LINE_ASPECT, TALL_LINE = 8, 500  # a flatter image is a line, unless it is taller than that
LEAST_SIDES = 400  # width and height together
GLANCE_ROWS, BAND_LEVEL, GAP_LEVEL = 150, 0.5, 0.3
PAGE_SIDE, PAGE_PITCHES = 600, 10  # an image as large, both ways, is a page even with one line on it or none
LEAST_WRITING = 16  # the length of a page's lines together, in line heights; the loops of a word make short ones


def may_be_page(grey: np.ndarray) -> bool:
    """At a glance, so that reading lines pays next to nothing."""
    height, width = grey.shape
    if min(height, width) < LEAST_HEIGHT or height + width < LEAST_SIDES:
        return False
    return height > TALL_LINE or (width < LINE_ASPECT * height and _count_bands(grey) > 1)


def _count_bands(grey: np.ndarray) -> int:
    """The most bands of strokes, one above the other, in any of a few strips."""
    sample = grey[:: 1 + len(grey) // GLANCE_ROWS, ::2].astype(np.int16)
    edges = np.abs(np.diff(sample, axis=1)) > (int(sample.max()) - int(sample.min())) // 5
    starts = np.arange(0, edges.shape[1], max(1, len(grey) * 3 // 4))
    profiles = np.add.reduceat(edges, starts, axis=1, dtype=np.int32)
    profiles = profiles[:-2] + profiles[1:-1] + profiles[2:]
    counts = []
    for profile in (profiles / max(1, profiles.max())).T:
        is_band = profile[(profile > BAND_LEVEL) | (profile < GAP_LEVEL)] > BAND_LEVEL
        counts.append(np.count_nonzero(is_band[1:] & ~is_band[:-1]))
    return int(max(counts))


def shows_page(lines: Sequence[Line], size: tuple[int, int], pitch_px: float) -> bool:
    """A line's crop often shows parts of its neighbours, but their centres lie at its edge."""
    height = size[1]
    if min(size) >= PAGE_SIDE and (height > PAGE_PITCHES * pitch_px or not lines):
        return True
    boxes = [Box.around(line.baseline) for line in lines]
    inner = [box for box in boxes if box.y0 > 0.5 * pitch_px and box.y1 < height - 0.15 * pitch_px]
    lengths = np.array([box.x1 - box.x0 for box in inner])
    levels = [(box.y0 + box.y1) / 2 for box, length in zip(inner, lengths, strict=True) if length > lengths.max() / 3]
    is_stacked = lengths.sum() > 1.3 * np.ptp([x for box in inner for x in (box.x0, box.x1)] or [0])
    return bool(is_stacked and len(levels) > 1 and lengths.sum() > LEAST_WRITING * pitch_px)

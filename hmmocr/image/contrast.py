"""Which greys are ink and which are paper."""

import numpy as np

from hmmocr.kernels import helper, kernel

MIN_CONTRAST = 12  # grey levels between paper and ink; less is a blank image
MIN_CONTRAST_TO_NOISE = 4.0
NEGATIVE_SHARE = 0.7  # an image with more of its area dark is light writing on a dark ground
MARK_PIXELS = 2000  # a dot, comma or dash that is cropped to its ink has fewer
MARK_CONTRAST = 48


def ink_table(grey: np.ndarray, *, stretch: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each of the 256 greys: its amount of ink from 0 to 255, and whether it belongs to a stroke.

    With `stretch`, this image's paper becomes 0 and its darkest ink 255.
    """
    ink, is_stroke = np.zeros(256, np.uint8), np.zeros(256, np.bool_)
    _fill_tables(_with_paper(grey).ravel(), stretch, ink, is_stroke)
    return ink, is_stroke


def _with_paper(grey: np.ndarray) -> np.ndarray:
    """A mark that fills its crop shows paper only at a corner, so more is added for the histogram."""
    if grey.size > MARK_PIXELS or grey.max() - grey.min() < MARK_CONTRAST:
        return grey
    if grey[[0, 0, -1, -1], [0, -1, 0, -1]].max() < (int(grey.min()) + int(grey.max())) / 2:
        return grey
    padded = np.append(grey, np.full(4 * grey.size, grey.max()))
    padded.flags.writeable = False
    return padded


@kernel
def _fill_tables(pixels: np.ndarray, stretch: bool, ink: np.ndarray, is_stroke: np.ndarray) -> None:
    counts = _histogram(pixels)
    split = _otsu(counts)
    negative = _total(counts, 0, split) > NEGATIVE_SHARE * len(pixels)
    if negative:
        for level in range(128):
            counts[level], counts[255 - level] = counts[255 - level], counts[level]
        split = 256 - split
    paper, darkest = _quantile(counts, split, 256, 0.5), _quantile(counts, 0, split, 0.2)
    noise = _quantile(counts, split, 256, 0.84) - _quantile(counts, split, 256, 0.16)
    if split in (0, 256) or paper - darkest < max(MIN_CONTRAST, MIN_CONTRAST_TO_NOISE * noise / 2):
        return
    white, black = (paper - 0.1 * (paper - darkest), float(darkest)) if stretch else (255.0, 0.0)
    for level in range(256):
        at = 255 - level if negative else level
        ink[at] = round(255 * min(1.0, max(0.0, (white - level) / (white - black))))
        is_stroke[at] = level < paper - 0.4 * (paper - darkest)


@helper
def _histogram(pixels: np.ndarray) -> np.ndarray:
    lanes = np.zeros(4 * 256, np.int64)  # a run of one grey would otherwise wait on one counter
    for index in range(len(pixels)):
        lanes[np.uint64(4 * pixels[index] + (index & 3))] += 1
    for level in range(256):
        lanes[level] = _total(lanes, 4 * level, 4 * level + 4)
    return lanes[:256]


@helper
def _total(counts: np.ndarray, start: int, stop: int) -> int:
    total = 0
    for level in range(start, stop):
        total += counts[level]
    return total


@helper
def _quantile(counts: np.ndarray, start: int, stop: int, share: float) -> int:
    left = share * _total(counts, start, stop)
    for level in range(start, stop):
        left -= counts[level]
        if left < 0:
            return level
    return start


@helper
def _otsu(counts: np.ndarray) -> int:
    """The first level of the light class that gives most variance between the classes (Otsu 1979)."""
    n_all, sum_all = 0.0, 0.0
    for level in range(256):
        n_all, sum_all = n_all + counts[level], sum_all + level * counts[level]
    split, best, n_dark, sum_dark = 0, 0.0, 0.0, 0.0
    for level in range(255):
        n_dark, sum_dark = n_dark + counts[level], sum_dark + level * counts[level]
        if 0 < n_dark < n_all:
            between = (sum_all * n_dark - sum_dark * n_all) ** 2 / (n_dark * (n_all - n_dark))
            if between > best:
                split, best = level + 1, between
    return split

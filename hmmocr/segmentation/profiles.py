"""Projection profiles of narrow strips, side by side. A line of writing is a ridge across them."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from hmmocr.segmentation.filters import blurred, mean
from hmmocr.segmentation.sheet import PITCH

CELL = 4  # columns a strip
PITCH_CELLS = PITCH // CELL
LEAST_CONTRAST = 0.05  # strokes a strip; writing has about ten times as much


class Profiles(NamedTuple):
    strokes: np.ndarray
    """[rows, cells]. How many strokes each row of a strip crosses."""
    contrast: np.ndarray
    """How far that, near a row, exceeds what lies between lines. It is about 1 in the middle of writing."""

    @classmethod
    def of(cls, ink: np.ndarray) -> "Profiles":
        padded = np.pad(ink, ((1, 1), (1, 1 + -ink.shape[1] % CELL))).astype(np.int16)
        across, down = np.abs(padded[1:-1, 2:] - padded[1:-1, :-2]), np.abs(padded[2:, 1:-1] - padded[:-2, 1:-1])
        edges = (across - down // 2).clip(0)  # a flourish or a page's edge that runs along the row counts for nothing
        strokes = reduce(np.add, (edges[:, start::CELL] for start in range(CELL))) / np.float32(4 * 255)
        framed = np.pad(strokes, ((PITCH, PITCH), (0, 0)))
        contrast = (blurred(framed, 0.14 * PITCH) - blurred(framed, 0.42 * PITCH))[PITCH:-PITCH]
        peaks = np.sort(mean(contrast[::4], PITCH_CELLS, 1).clip(0), axis=None)
        usual = peaks[np.searchsorted((totals := (peaks * peaks).cumsum()), totals[-1] / 2)]
        return cls(strokes, contrast / max(usual, LEAST_CONTRAST))

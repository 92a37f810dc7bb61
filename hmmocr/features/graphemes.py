"""Explicit over-segmentation: one frame for each piece of a letter (Bluche, Ney and Kermorvant 2013).

Upright writing is cut where it is thinnest, which parts letters and also the strokes inside them.
"""

from itertools import pairwise

import numpy as np

from hmmocr.features.windows import stack_frames

BLANK = 0.35  # pixels of full ink in a column
LEAST_COLUMNS, MOST_COLUMNS = 2, 5


def grapheme_edges(ink: np.ndarray) -> np.ndarray:
    """[n_graphemes + 1], in columns. A gap is a grapheme too."""
    mass = np.convolve(ink.sum(0) / 255, [0.15, 0.7, 0.15], "same")
    is_blank, inner = mass < BLANK, mass[1:-1]
    is_cut = (is_blank[1:-1] != is_blank[:-2]) | (~is_blank[1:-1] & (inner < mass[:-2]) & (inner <= mass[2:]))
    cuts = [0]
    for column in (1 + np.flatnonzero(is_cut)).tolist():
        if cuts[-1] + LEAST_COLUMNS <= column <= len(mass) - LEAST_COLUMNS:
            cuts.append(column)
    pieces = ((start, end - start, -(-(end - start) // MOST_COLUMNS)) for start, end in pairwise([*cuts, len(mass)]))
    return np.array([*(start + width * part // n for start, width, n in pieces for part in range(n)), len(mass)])


def grapheme_features(columns: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """From each column's features: those of a grapheme's two halves and of its neighbours, and their widths."""
    sums = np.vstack([np.zeros(columns.shape[1]), columns.cumsum(0, dtype=np.float64)])
    widths, halves = np.diff(edges)[:, None], (np.diff(edges) + 1) // 2
    left = (sums[edges[:-1] + halves] - sums[edges[:-1]]) / halves[:, None]
    right = (sums[edges[1:]] - sums[edges[1:] - halves]) / halves[:, None]
    whole = np.hstack([(left + right) / 2, np.log(widths) / 2])
    return np.hstack([left, right, whole[:, -1:], stack_frames(whole, (-1, 1))]).astype(np.float32)

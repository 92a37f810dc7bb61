"""How many states each unit gets.

`widths[unit]` holds the frames that each occurrence of the unit took in a forced alignment. The Bakis and
quantile rules are those of Zimmermann and Bunke, "Hidden Markov model length optimization for handwriting
recognition systems" (2002).
"""

from collections.abc import Sequence

import numpy as np

MAX_STATES = 64


def bakis_lengths(widths: Sequence[np.ndarray], *, fraction: float) -> np.ndarray:
    """A share of the unit's mean width.

    >>> bakis_lengths([np.array([4, 6]), np.array([19, 21])], fraction=0.4).tolist()
    [2, 8]
    """
    return _whole([fraction * frames.mean() for frames in widths])


def quantile_lengths(widths: Sequence[np.ndarray], *, quantile: float) -> np.ndarray:
    """The width that only this share of the unit's occurrences falls short of.

    >>> quantile_lengths([np.arange(3, 14), np.array([7])], quantile=0.1).tolist()
    [4, 7]
    """
    return _whole([float(np.quantile(frames, quantile)) for frames in widths])


def _whole(lengths: list[float]) -> np.ndarray:
    return np.clip(np.round(lengths), 1, MAX_STATES).astype(np.int32)

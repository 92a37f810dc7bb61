"""Sliding windows over columns."""

from collections.abc import Sequence

import numpy as np


def pool_columns(columns: np.ndarray, step: int) -> np.ndarray:
    """The mean of each `step` rows of [n_columns, n_features]."""
    n_frames = len(columns) // step
    return columns[: n_frames * step].reshape(n_frames, step, -1).mean(1, dtype=np.float32)


def stack_frames(frames: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
    """Set each frame's neighbours at these offsets side by side. The end frames repeat.

    >>> stack_frames(np.array([[1], [2], [3]]), (-1, 0)).tolist()
    [[1, 1], [1, 2], [2, 3]]
    """
    neighbours = np.arange(len(frames))[:, None] + offsets
    return frames.take(neighbours, axis=0, mode="clip").reshape(len(frames), -1)


def pixel_features(ink: np.ndarray, step: int) -> np.ndarray:
    """[n_frames, height]: the grey values themselves."""
    return pool_columns(ink.T, step) / np.float32(255)

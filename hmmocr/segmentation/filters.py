"""Sliding windows along one axis of an image. Beyond its edges, the edge goes on."""

import numpy as np

from hmmocr.kernels import finite_kernel


def highest(values: np.ndarray, reach: int, axis: int) -> np.ndarray:
    return _slide(np.maximum, values, reach, axis)


def lowest(values: np.ndarray, reach: int, axis: int) -> np.ndarray:
    return _slide(np.minimum, values, reach, axis)


def mean(values: np.ndarray, reach: int, axis: int = 0) -> np.ndarray:
    """Float32, of a 1-D or 2-D array."""
    rows = np.ascontiguousarray(np.swapaxes(values, 0, axis), np.float32)
    out = np.empty_like(rows)
    _mean_of_rows(rows.reshape(len(rows), -1), reach, out.reshape(len(rows), -1))
    return np.swapaxes(out, 0, axis)


def blurred(values: np.ndarray, sigma: float, axis: int = 0) -> np.ndarray:
    """Three means make nearly a Gaussian."""
    reach = max(1, round(sigma - 0.5))
    return mean(mean(mean(values, reach, axis), reach, axis), reach, axis)


def runs_of(is_set: np.ndarray) -> np.ndarray:
    """
    >>> runs_of(np.array([1, 1, 0, 1], bool)).tolist()
    [[0, 2], [3, 4]]
    """
    return np.flatnonzero(np.diff(is_set, prepend=False, append=False)).reshape(-1, 2)


def _slide(extreme: np.ufunc, values: np.ndarray, reach: int, axis: int) -> np.ndarray:
    """Each pass doubles the window."""
    padding = [(reach, reach) if own == axis else (0, 0) for own in range(values.ndim)]
    values, width = np.swapaxes(np.pad(values, padding, "edge"), 0, axis), 1
    while (step := min(width, 2 * reach + 1 - width)) > 0:
        values, width = extreme(values[step:], values[:-step]), width + step
    return np.swapaxes(values, 0, axis)


@finite_kernel
def _mean_of_rows(rows: np.ndarray, reach: int, out: np.ndarray) -> None:
    sums, last, share = np.zeros(rows.shape[1]), len(rows) - 1, 1 / (2 * reach + 1)
    for row in range(-2 * reach, len(rows)):
        entering, leaving = min(max(row + reach, 0), last), max(row - reach, 0)
        for column in range(len(sums)):
            sums[column] += rows[entering, column]
        if row >= 0:
            for column in range(len(sums)):
                out[row, column] = sums[column] * share
                sums[column] -= rows[leaving, column]

"""Checks of arrays that come from a file, since kernels index them without looking."""

import numpy as np


def is_array(array: np.ndarray, kind: type, *shape: int | None) -> bool:
    """None is any length.

    >>> is_array(np.zeros((2, 3)), np.float64, None, 3), is_array(np.zeros(3), np.int32, 3)
    (True, False)
    """
    fits = array.ndim == len(shape) and all(
        own in (None, length) for own, length in zip(shape, array.shape, strict=True)
    )
    return fits and array.dtype == kind


def is_finite(array: np.ndarray, kind: type, *shape: int | None) -> bool:
    return is_array(array, kind, *shape) and bool(np.isfinite(array).all())


def are_logs(array: np.ndarray, *shape: int | None) -> bool:
    """Which may be minus infinity."""
    return is_array(array, np.float32, *shape) and bool((array < np.inf).all())


def lie_within(array: np.ndarray, low: int, high: int) -> bool:
    return not array.size or bool(low <= array.min() and array.max() <= high)


def are_starts(array: np.ndarray, n_parts: int, total: int) -> bool:
    """Of so many parts, none of them empty, and then the end."""
    return is_array(array, np.int32, n_parts + 1) and bool(
        array[0] == 0 and array[-1] == total and (np.diff(array) > 0).all()
    )

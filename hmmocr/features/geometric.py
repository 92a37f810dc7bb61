"""The nine column features of Marti and Bunke (2001), with their deltas."""

import numpy as np

from hmmocr.features.windows import pool_columns, stack_frames

STROKE_LEVEL = 96


def column_features(ink: np.ndarray) -> np.ndarray:
    """[n_columns, 9], with heights as shares of the line's.

    In order: the amount of ink, its centre and its second moment; the upper and lower contours and their
    slopes; the number of strokes crossed; and the share of ink between the contours.
    """
    height = len(ink)
    grey, black = ink.astype(np.float32) / 255, ink >= STROKE_LEVEL
    y = (np.arange(height) + 0.5) / height - 0.5
    mass, inked = grey.sum(0), black.any(0)
    top, bottom = black.argmax(0), height - 1 - black[::-1].argmax(0)
    upper, lower = np.where(inked, y[top], 0), np.where(inked, y[bottom], 0)
    return np.column_stack([
        mass / height,
        y @ grey / np.maximum(mass, 1),
        y**2 @ grey / np.maximum(mass, 1),
        upper,
        lower,
        np.gradient(upper),
        np.gradient(lower),
        black[0] + (black[1:] > black[:-1]).sum(0),
        black.sum(0) / (bottom - top + 1),
    ]).astype(np.float32)  # fmt: skip


def geometric_features(ink: np.ndarray, step: int) -> np.ndarray:
    """[n_frames, 18]: the column features and their central differences."""
    frames = pool_columns(column_features(ink), step)
    before, after = np.hsplit(stack_frames(frames, (-1, 1)), 2)
    return np.hstack([frames, (after - before) / 2])

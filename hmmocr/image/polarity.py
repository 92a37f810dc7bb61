"""Telling a negative, such as a microfilm's, from a page with dark writing."""

import numpy as np
from PIL import Image, ImageFilter

SAMPLE_PIXELS = 250_000
NEGATIVE_SKEW = 0.5


def with_dark_writing(grey: np.ndarray) -> np.ndarray:
    """Writing is the minority that differs from its surroundings, so the sign of the third moment tells."""
    step = max(1, round((grey.size / SAMPLE_PIXELS) ** 0.5))
    sample = np.ascontiguousarray(grey[::step, ::step])
    detail = sample.astype(np.float32) - np.asarray(Image.fromarray(sample).filter(ImageFilter.BoxBlur(4)))
    squares = detail * detail
    return 255 - grey if (squares * detail).mean() > NEGATIVE_SKEW * squares.mean() ** 1.5 else grey

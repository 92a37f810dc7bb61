"""The feature sets by name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmmocr.features.geometric import geometric_features
from hmmocr.features.gradients import gradient_histograms
from hmmocr.features.windows import pixel_features, stack_frames

FRAME_COLUMNS = 2


class FeatureSet(NamedTuple):
    describe: Callable[[np.ndarray, int], np.ndarray]
    window: tuple[int, ...]
    """The frames that are stacked, as offsets from the middle one."""
    standardize: bool = False
    """Whether its features are in different units, and must be scaled alike before PCA."""


FEATURE_SETS = {
    "gradients": FeatureSet(gradient_histograms, (-3, -1, 0, 1, 3)),
    "pixels": FeatureSet(pixel_features, (-3, -2, -1, 0, 1, 2, 3)),
    "geometric": FeatureSet(geometric_features, (-2, -1, 0, 1, 2), standardize=True),
}


def extract(ink: np.ndarray, name: str) -> np.ndarray:
    """Float32 [n_columns // FRAME_COLUMNS, n_features] from uint8 ink."""
    features = FEATURE_SETS[name]
    return stack_frames(features.describe(ink, FRAME_COLUMNS), features.window)

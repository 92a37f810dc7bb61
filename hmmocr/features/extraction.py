"""The feature sets by name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmmocr.features.geometric import geometric_features
from hmmocr.features.gradients import gradient_histograms
from hmmocr.features.graphemes import grapheme_edges, grapheme_features
from hmmocr.features.windows import pixel_features, stack_frames
from hmmocr.image.normalization import FRAME_COLUMNS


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


def frame_edges(ink: np.ndarray, frames: str) -> np.ndarray:
    """[n_frames + 1], in columns."""
    return grapheme_edges(ink) if frames == "graphemes" else np.arange(0, ink.shape[1] + 1, FRAME_COLUMNS)


def extract(ink: np.ndarray, name: str, frames: str = "window") -> np.ndarray:
    """Float32 [n_frames, n_features] from uint8 ink."""
    features = FEATURE_SETS[name]
    if frames == "graphemes":
        return grapheme_features(features.describe(ink, 1), grapheme_edges(ink))
    return stack_frames(features.describe(ink, FRAME_COLUMNS), features.window)

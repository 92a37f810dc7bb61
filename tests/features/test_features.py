import numpy as np
import pytest

from hmmocr.features.extraction import FEATURE_SETS, extract
from hmmocr.features.geometric import column_features
from hmmocr.features.gradients import N_DIRECTIONS, gradient_histograms
from hmmocr.features.projection import Scatter, lda, pca


@pytest.mark.parametrize("name", FEATURE_SETS)
@pytest.mark.parametrize("level", [0, 255])
def test_constant_ink_gives_finite_features(name, level):
    features = extract(np.full((40, 10), level, np.uint8), name)
    assert len(features) == 5 and features.dtype == np.float32 and np.isfinite(features).all()


@pytest.mark.parametrize("eighth", range(8))
def test_a_ramp_falls_into_the_bin_of_its_direction(eighth):
    y, x = np.mgrid[-20:20, -20:20]
    angle = eighth * np.pi / 4
    ink = (128 + 3 * (x * round(np.cos(angle)) + y * round(np.sin(angle)))).astype(np.uint8)
    middle = gradient_histograms(ink, 2)[10].reshape(-1, N_DIRECTIONS)[4]
    assert np.flatnonzero(middle > 0.01).tolist() == [eighth]


def test_the_nine_column_features_of_two_strokes():
    ink = np.zeros((10, 3), np.uint8)
    ink[[1, 2, 7, 8]] = 255
    second_moment = (0.35**2 + 0.25**2) / 2
    np.testing.assert_allclose(column_features(ink)[1], [0.4, 0, second_moment, -0.35, 0.35, 0, 0, 2, 0.5], atol=1e-6)


def test_pca_keeps_the_wide_direction_and_lda_the_telling_one(rng):
    classes = rng.integers(2, size=4000)
    frames = (rng.normal(size=(4000, 3)) * [9, 1, 1] + np.outer(classes, [0, 4, 0]) + 5).astype(np.float32)
    scatter = Scatter.of(frames[:999], classes[:999], 2).plus(Scatter.of(frames[999:], classes[999:], 2))
    assert np.abs(pca(scatter, 1).matrix).argmax() == 0
    assert np.abs(lda(scatter, 1).matrix).argmax() == 1
    np.testing.assert_allclose(np.cov(pca(scatter, 3).apply(frames).T), np.eye(3), atol=0.01)
    np.testing.assert_allclose(lda(scatter, 2).apply(frames).mean(0), 0, atol=1e-3)

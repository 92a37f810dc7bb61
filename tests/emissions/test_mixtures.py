import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from hmmocr.emissions.mixtures import Mixture, Mixtures


@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 1, 600)])
def test_scores_equal_the_textbook_density(rng, sizes):
    states = [Mixture(rng.dirichlet(np.ones(n)), rng.normal(size=(n, 4)), rng.uniform(0.3, 2, (n, 4))) for n in sizes]
    frames = (3 * rng.normal(size=(500, 4))).astype(np.float32)
    expected = np.column_stack([
        logsumexp(norm.logpdf(frames[:, None], own.means, np.sqrt(own.variances)).sum(2), axis=1, b=own.weights)
        for own in states
    ])  # fmt: skip
    mixtures = Mixtures.join(states)
    np.testing.assert_allclose(mixtures.scores(frames), expected, atol=1e-3)
    np.testing.assert_allclose(mixtures.scores(frames, np.array([0, 2])), expected[:, [0, 2]], atol=1e-3)

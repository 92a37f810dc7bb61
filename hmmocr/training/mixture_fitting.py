"""The M step: Gaussian mixtures from the frames of each state."""

from collections.abc import Sequence

import numpy as np

from hmmocr.emissions.mixtures import NEGLIGIBLE, Mixture, Mixtures, expand
from hmmocr.parallel import Workers
from hmmocr.training.alignment import Occupancy

PRIOR_FRAMES = 100  # the weight of the pooled variance in each Gaussian's own
MIN_VARIANCE = 0.01
SPLIT_STEPS = 3


def fit_mixtures(
    frames: np.ndarray,
    occupancy: Occupancy,
    workers: Workers,
    *,
    n_states: int,
    start: Mixtures | None = None,
    max_gaussians: int = 1,
    frames_per_gaussian: float = 40,
    prior_frames: float = PRIOR_FRAMES,
) -> Mixtures:
    """One EM step for each state, then splits, each with steps of its own, while the frames allow more.

    Without `start`, a state begins as one Gaussian. The frames must have a variance near 1 within a state.
    """
    order = np.argsort(occupancy.state.astype(np.min_scalar_type(n_states)), kind="stable")
    edges = np.searchsorted(occupancy.state[order], np.arange(n_states + 1))
    shape = 1, frames.shape[1]
    broad = Mixture(np.ones(1), np.zeros(shape), np.ones(shape))

    def fit(state: int) -> Mixture:
        own = order[edges[state] : edges[state + 1]]
        mixture = broad if start is None else start.of_state(state)
        if not len(own):
            return mixture
        expanded, weights = expand(frames[occupancy.frame[own]]), occupancy.weight[own]
        mixture = _em_step(mixture, expanded, weights, prior_frames)
        wanted = min(max_gaussians, int(weights.sum() / frames_per_gaussian))
        while (size := len(mixture.weights)) < wanted:
            mixture = _split(mixture, min(size, wanted - size))
            for _ in range(SPLIT_STEPS):
                mixture = _em_step(mixture, expanded, weights, prior_frames)
            if len(mixture.weights) <= size:
                break
        return mixture

    return Mixtures.join(workers.map(fit, range(n_states)))


def join_occupancies(occupancies: Sequence[Occupancy], first_frames: Sequence[int]) -> Occupancy:
    """One occupancy for lines that begin at these frames of a longer array."""
    shifted = (
        own._replace(frame=own.frame + np.int32(first)) for own, first in zip(occupancies, first_frames, strict=True)
    )
    return Occupancy(*map(np.concatenate, zip(*shifted, strict=True)))


def _em_step(mixture: Mixture, expanded: np.ndarray, weights: np.ndarray, prior_frames: float) -> Mixture:
    shares = weights[None]
    if len(mixture.weights) > 1:
        shares = mixture.coefficients() @ expanded.T
        shares -= shares.max(0)
        np.exp(np.maximum(shares, NEGLIGIBLE, out=shares), out=shares)
        shares *= weights / shares.sum(0)
    sums = (shares @ expanded).astype(np.float64)
    sums = sums[sums[:, -1] > 1e-6 * sums[:, -1].max()]
    counts, n_dimensions = sums[:, -1:], mixture.means.shape[1]
    means = sums[:, :n_dimensions] / counts
    variances = (sums[:, n_dimensions:-1] - counts * means**2 + prior_frames) / (counts + prior_frames)
    return Mixture(counts[:, 0] / counts.sum(), means, np.maximum(variances, MIN_VARIANCE))


def _split(mixture: Mixture, n_splits: int) -> Mixture:
    """Halve the heaviest Gaussians, moving the halves apart along their widest dimension."""
    heavy = np.argsort(-mixture.weights, kind="stable")[:n_splits]
    weights, means, variances = (np.concatenate([part, part[heavy]]) for part in mixture)
    twins, widest = np.arange(len(mixture.weights), len(weights)), variances[heavy].argmax(1)
    for halves, sign in (heavy, 1), (twins, -1):
        weights[halves] /= 2
        means[halves, widest] += sign * 0.8 * np.sqrt(variances[halves, widest])
    return Mixture(weights, means, variances)

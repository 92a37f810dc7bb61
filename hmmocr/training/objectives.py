"""The network's losses. Each gives its sum over a batch, and the gradient of the logits [window, frame, state]."""

from types import ModuleType

import numpy as np

from hmmocr.hmm.batch_trellis import BatchTrellis
from hmmocr.nn.steps import Array

LEAST_LOGIT = -40  # under the frame's best; less would only reach slow denormal numbers


def cross_entropy(xp: ModuleType, logits: Array, states: Array) -> tuple[Array, Array]:
    """Against one aligned state a frame."""
    gradient, log_sums = _softmax(xp, logits)
    right = xp.arange(states.size) * logits.shape[2] + states.ravel()
    gradient.reshape(-1)[right] -= 1
    return log_sums.sum() - logits.reshape(-1)[right].sum(), gradient


def mutual_information(
    xp: ModuleType,
    logits: Array,
    log_prior: Array,
    transcript: BatchTrellis,
    spans: Array,
    any_text: BatchTrellis,
    *,
    smoothing: float,
) -> tuple[Array, Array]:
    """Lattice-free MMI (Povey et al. 2016): minus the log of the transcript's share of all paths.

    The gradient also holds `smoothing` times that of the cross-entropy against the transcript's occupancy.
    A window that its transcript does not fit adds nothing.
    """
    scores = logits - log_prior
    wanted_totals, wanted = transcript.occupancies(scores, spans)
    all_totals, gradient = any_text.occupancies(scores)
    gradient -= wanted
    gradient += smoothing * (_softmax(xp, logits)[0] - wanted)
    fits = wanted_totals > -np.inf
    gradient *= fits[:, None, None]
    return (all_totals - xp.where(fits, wanted_totals, all_totals)).sum(), gradient


def _softmax(xp: ModuleType, logits: Array) -> tuple[Array, Array]:
    """The probabilities, and the log of their denominator."""
    peaks = logits.max(axis=2, keepdims=True)
    shares = xp.exp(xp.maximum(logits - peaks, LEAST_LOGIT))
    sums = shares.sum(axis=2, keepdims=True)
    shares /= sums
    return shares, peaks + xp.log(sums)

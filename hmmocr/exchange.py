"""The GMM-HMM of a character or a word as hmmlearn's `GMMHMM`, and back.

hmmlearn lets a sequence stop in any state. So an exported chain has one more state at its end, which alone emits
the marker that `frames` puts last. A path must then pass through the whole word, as it must here.
"""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from hmmocr.emissions.gmm import GmmEmissions, feature_extractor
from hmmocr.emissions.mixtures import Mixture, Mixtures
from hmmocr.errors import HmmocrError, InputError, UsageError, stop
from hmmocr.formats.inputs import Source, iter_pages
from hmmocr.hmm.topology import NEXT, SKIP, chain_graph, states_of
from hmmocr.hmm.trellis import forward_backward
from hmmocr.image.cutting import Cut
from hmmocr.image.loading import load_grey
from hmmocr.image.normalization import FRAME_COLUMNS, MARGIN_COLUMNS, find_writing
from hmmocr.image.width import WidthCues
from hmmocr.model import Model
from hmmocr.text.tokens import SPACE

END_MARKER = 1000.0
END_VARIANCE = 1 / (2 * math.pi)  # the marker's density is then 1


def frames(model: Model, image: Source) -> np.ndarray:
    """The feature vectors of the writing in an image, followed by the end marker."""
    emissions, page = _gmm(model), next(iter_pages([image], stop))
    grey = Cut(load_grey(page)).facing(model.script.right_to_left).grey
    if (writing := find_writing(grey, model.settings.normalize)) is None:
        raise InputError(f"{page.label} is blank.")
    ink, _ = writing.render(model.widths.guess(WidthCues.of(writing)))
    (described,), margin = feature_extractor(emissions.features, "cpu")([ink]), MARGIN_COLUMNS // FRAME_COLUMNS
    inner = emissions.projection.apply(described)[margin:-margin].astype(np.float64)
    return np.pad(inner, ((0, 1), (0, 0)), constant_values=END_MARKER)


def log_likelihood(model: Model, text: str, frames: np.ndarray) -> float:
    """The sum over all paths through the text's HMM. It equals the exported model's `score(frames)`."""
    scores = _gmm(model).mixtures.scores(frames[:-1].astype(np.float32))
    posteriors = forward_backward(chain_graph(model.topology, _units(model, text)), scores)
    return -math.inf if posteriors is None else posteriors.log_likelihood


def to_hmmlearn(model: Model, text: str) -> Any:
    """A `GMMHMM` with diagonal covariances, ready to score, decode or fit further."""
    try:
        from hmmlearn.hmm import GMMHMM
    except ImportError:
        raise HmmocrError('Exchange with hmmlearn needs that package. Install "hmmocr[hmmlearn]".') from None
    states = states_of(model.topology, _units(model, text))
    mixtures = [_gmm(model).mixtures.of_state(state) for state in states]
    shape = 1, mixtures[0].means.shape[1]
    mixtures.append(Mixture(np.ones(1), np.full(shape, END_MARKER), np.full(shape, END_VARIANCE)))
    n_states, n_mix = len(mixtures), max(len(mixture.weights) for mixture in mixtures)
    hmm = GMMHMM(n_states, n_mix, covariance_type="diag", init_params="", params="tmcw")
    hmm.weights_, hmm.means_, hmm.covars_ = map(np.array, zip(*(_padded(own, n_mix) for own in mixtures), strict=True))
    moves = np.zeros((n_states, n_states + SKIP))
    moves[_move_cells(len(states))], moves[-1, n_states - 1] = np.exp(model.topology.log_moves[states]), 1
    hmm.transmat_ = moves[:, :n_states] / moves.sum(1, keepdims=True)
    hmm.startprob_, hmm.n_features = np.eye(n_states)[0], shape[1]
    return hmm


def from_hmmlearn(model: Model, text: str, hmm: Any) -> Model:
    """The model with the letters of `text` replaced by those of `hmm`. A letter that occurs twice gets their mean."""
    emissions, topology = _gmm(model), model.topology
    states, n_dimensions = states_of(topology, _units(model, text)), emissions.mixtures.gaussians.means.shape[1]
    if hmm.covariance_type != "diag" or hmm.means_.shape[::2] != (len(states) + 1, n_dimensions):
        raise InputError(
            f'"{text}" needs {len(states) + 1} states of {n_dimensions} dimensions, with diagonal covariances.'
        )
    moves = np.pad(hmm.transmat_, ((0, 0), (0, NEXT)))[_move_cells(len(states))]
    moves[np.isin(states + 1, topology.first_state), SKIP] = 0
    if not (np.allclose(moves.sum(1), 1) and moves[:, :SKIP].all()):
        raise InputError(
            "Each state must be able to stay and to move on, and may otherwise only skip within its letter."
        )
    parts = Mixture(hmm.weights_[:-1], hmm.means_[:-1], hmm.covars_[:-1])
    if not (all(np.isfinite(part).all() for part in parts) and (parts.variances > 0).all()):
        raise InputError("Some Gaussians are not finite or have no variance, as after fitting to too few frames.")
    places = defaultdict(list)
    for place, state in enumerate(states):
        places[state].append(place)
    mixtures, log_moves = list(map(emissions.mixtures.of_state, range(topology.n_states))), topology.log_moves.copy()
    for state, own in places.items():
        mixtures[state] = _merged(Mixture(*(np.concatenate(part[own]) for part in parts)))
        with np.errstate(divide="ignore"):
            log_moves[state] = np.log(moves[own].mean(0))
    emissions = replace(emissions, mixtures=Mixtures.join(mixtures))
    return replace(model, topology=topology._replace(log_moves=log_moves), emissions=emissions)


def _gmm(model: Model) -> GmmEmissions:
    if not isinstance(model.emissions, GmmEmissions):
        raise UsageError("Only gmm and tandem models have Gaussians to exchange with hmmlearn.")
    if model.settings.frames != "window":
        raise UsageError("Only a model with a sliding window can go to hmmlearn.")
    return model.emissions


def _units(model: Model, text: str) -> np.ndarray:
    tokens = [SPACE] if text == SPACE else model.script.tokens(text)
    if not tokens or any(token not in model.alphabet for token in tokens):
        raise InputError(f'The model has no HMM for all of "{text}".')
    return model.units.of(tokens)


def _move_cells(n_states: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each state's moves lie in a transition matrix."""
    source = np.arange(n_states)[:, None]
    return source, source + np.arange(SKIP + 1)


def _padded(mixture: Mixture, size: int) -> Mixture:
    """The same density from `size` Gaussians, since hmmlearn wants as many in every state."""
    copied = np.arange(size) % len(mixture.weights)
    weights = (mixture.weights.astype(np.float64) / np.bincount(copied))[copied]
    return Mixture(weights / weights.sum(), *(part[copied].astype(np.float64) for part in mixture[1:]))


def _merged(mixture: Mixture) -> Mixture:
    used = mixture.weights > 1e-30
    shapes, which = np.unique(np.hstack(mixture[1:])[used], axis=0, return_inverse=True)
    return Mixture(np.bincount(which.ravel(), mixture.weights[used]) / mixture.weights.sum(), *np.hsplit(shapes, 2))

"""Whether the parts of a model that was opened fit one another."""

import math
from functools import cache

import numpy as np

from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.emissions.gmm import GmmEmissions
from hmmocr.features.extraction import FEATURE_SETS, extract
from hmmocr.image.normalization import FRAME_COLUMNS, HEIGHT
from hmmocr.model import Model
from hmmocr.nn.geometry import POINTWISE, patches_shape, reach_columns
from hmmocr.nn.network import Network
from hmmocr.search.confidence import USUAL
from hmmocr.soundness import are_logs, are_starts, is_array, is_finite, lie_within

MOST_INSTANCES, MOST_WINDOW, MOST_STATES = 100_000, 64, 4000


def unsound_part(model: Model) -> str | None:
    parts = {
        "alphabet": _has_alphabet,
        "HMMs": _has_topology,
        "emissions": _has_emissions,
        "LM": _has_lms,
        "widths": _has_widths,
        "weights": _has_weights,
    }
    return next((name for name, is_sound in parts.items() if not is_sound(model)), None)


def _has_alphabet(model: Model) -> bool:
    counts, names = model.alphabet.values(), (*model.alphabet, *model.script.forms, *model.script.classes)
    is_text = all(names) and not any("\ud800" <= own <= "\udfff" for own in "".join(names))
    return is_text and all(type(own) is int and 0 <= own < 2**53 for own in counts) and sum(counts) > 0


def _has_topology(model: Model) -> bool:
    first, moves = model.topology
    is_whole = are_logs(moves, None, 3) and are_starts(first, len(model.units), len(moves))
    return is_whole and first[1] == 1 and np.isfinite(moves[0, :2]).all() and lie_within(np.diff(first), 1, MOST_STATES)


def _has_emissions(model: Model) -> bool:
    own, n_states = model.emissions, model.topology.n_states
    if isinstance(own, CnnEmissions):
        n_rows = HEIGHT if not own.features else own.features in FEATURE_SETS and _n_features(own.features, None)
        is_whole = own.network.head is not None and model.settings.frames == "window"
        fits = is_whole and _n_outputs(own.network, n_rows, 1 if own.features else FRAME_COLUMNS) == n_states
        return fits and is_finite(own.log_prior, np.float32, n_states)
    if not (isinstance(own, GmmEmissions) and own.frames == model.settings.frames):
        return False
    if isinstance(own.features, Network):
        n_features = _n_outputs(own.features, HEIGHT, FRAME_COLUMNS)
    else:
        n_features = own.features in FEATURE_SETS and _n_features(own.features, own.frames)
    (weights, means, variances), n_dimensions = own.mixtures.gaussians, own.projection.offset.size
    return (
        is_finite(own.projection.matrix, np.float32, n_features, n_dimensions)
        and is_finite(own.projection.offset, np.float32, n_dimensions)
        and are_starts(own.mixtures.first_gaussian, n_states, weights.size)
        and is_finite(weights, np.float32, None)
        and all(is_finite(part, np.float32, weights.size, n_dimensions) for part in (means, variances))
        and bool((weights > 0).all() and (variances > 0).all())
    )


@cache
def _n_features(name: str, frames: str | None) -> int:
    """Of one column, or of a frame."""
    blank = np.zeros((HEIGHT, 8 * FRAME_COLUMNS), np.uint8)
    return (
        FEATURE_SETS[name].describe(blank, FRAME_COLUMNS) if frames is None else extract(blank, name, frames)
    ).shape[1]


def _n_outputs(network: Network, n_rows: int, stride: int) -> int:
    """0 if its layers do not fit."""
    shape = (1, 0, n_rows, 1)
    for layer in filter(None, (*network.layers, network.head)):
        if not all(1 <= own <= MOST_WINDOW for own in layer.window) or (
            layer is network.head and layer.window != POINTWISE
        ):
            return 0
        *_, n_rows, n_inputs = patches_shape(shape, layer.window)
        before, shape = shape, (1, 0, n_rows, layer.bias.size)
        is_whole = is_finite(layer.weights, np.float32, n_inputs, shape[3]) and is_finite(layer.bias, np.float32, None)
        if not is_whole or (layer.residual and (shape != before or layer.window.column_stride > 1)):
            return 0
    return math.prod(shape[2:]) * (reach_columns([own.window for own in network.layers])[1] == stride)


def _has_lms(model: Model) -> bool:
    are_alike = all(own.lm.vocabulary == model.lm.vocabulary and own.lm.is_sound() for own in model.languages)
    return are_alike and model.lm.is_sound() and (model.lexicon is None or model.lexicon.is_sound())


def _has_widths(model: Model) -> bool:
    own = model.widths
    is_whole = is_finite(own.unit_columns, np.float32, len(model.units)) and bool((own.unit_columns > 0).all())
    return is_whole and abs(own.log_aspect) < 10 and abs(own.log_stroke_period) < 10 and 0 <= own.stroke_exponent <= 1


def _has_weights(model: Model) -> bool:
    own = model.weights
    return (
        1e-3 <= own.lm_weight <= 1e4
        and abs(own.bonus) <= 1e3
        and 0 < own.beam <= 1e4
        and 0 <= own.unlisted_share <= 1
        and 1 <= own.max_instances <= MOST_INSTANCES
        and all(is_finite(part, np.float64, len(usual)) for part, usual in zip(model.calibration, USUAL, strict=True))
        and all(is_array(part, np.uint32, None) for part in model.seen)
    )

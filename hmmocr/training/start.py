"""The model that training starts from: which one, which settings it fixes, and what the new one inherits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.errors import UsageError
from hmmocr.files import PathLike
from hmmocr.hmm.topology import MARGIN_UNIT, Topology, left_to_right
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.nn.geometry import LayerShape
from hmmocr.settings import Settings
from hmmocr.text.joining import JOINER
from hmmocr.text.script import Script
from hmmocr.text.terms import plain
from hmmocr.text.tokens import SPACE, tokenize
from hmmocr.text.units import NO_UNIT, Units
from hmmocr.training.plan import NETWORKS

SCRATCH = "scratch"
FIXED = "normalize", "columns_per_character", "frames"
FAMILIAR_SHARE = 0.8  # of a text's letters
NEW_STATES = 3
TELLING_LINES = 300  # of a text, to tell its language
# For a hand in a script that the start knows. It needs no first stage of cross-entropy.
FINE_TUNING = {"mmi_share": 1.0, "learning_rate": 0.003}


def starting_model(start: Model | PathLike | None, choices: Mapping[str, Any]) -> Model | None:
    """By default the shipped model, unless the choices ask for a kind of system that is always new."""
    is_classical = choices.get("emissions") in ("gmm", "mlp") or choices.get("units") == "words"
    return None if start == SCRATCH or (start is None and is_classical) else load(start)


def inherited_settings(model: Model, choices: Mapping[str, Any]) -> Settings:
    advice = "Give --from scratch to train a new model."
    if not isinstance(model.emissions, CnnEmissions) or model.script.classes:
        raise UsageError(f"Only a cnn or an mlp of letters can be trained further. {advice}")
    own: dict[str, Any] = {name: getattr(model.settings, name) for name in (*FIXED, "emissions")}
    if model.emissions.features:
        own |= {"features": model.emissions.features}
    else:
        shapes = [LayerShape(layer.window, len(layer.bias)) for layer in model.emissions.network.layers]
        own["network"] = next(
            name for name, size in NETWORKS.items() if shapes == [LayerShape(*own[:2]) for own in size]
        )
    settings = Settings(
        **own | {name: value for name, value in choices.items() if (name, value) != ("network", "auto")}
    )
    for name, value in own.items():
        if getattr(settings, name) != value and (value, getattr(settings, name)) != ("cnn", "tandem"):
            shown = ",".join(value) if isinstance(value, tuple) else value
            raise UsageError(f"--{name.replace('_', '-')} contradicts the starting model, which has {shown}. {advice}")
    return settings


def in_language_of(model: Model, language: str, texts: Iterable[str]) -> Model:
    if language != "auto" or not model.languages:
        return model.in_language(language)
    return model.in_likeliest_language(map(tokenize, islice(texts, TELLING_LINES)))


@dataclass(frozen=True, eq=False)
class Start:
    model: Model
    is_familiar: bool
    """Whether it can draw most of the new text. If not, only its hidden layers are of use."""
    alphabet: dict[str, int]
    """The new model's. It keeps the letters of a familiar start, which few lines would lack."""
    old_units: np.ndarray
    """For each new unit, the one that it starts as, or `NO_UNIT`."""

    @classmethod
    def of(cls, model: Model, counts: dict[str, int], script: Script) -> "Start":
        model = _with_marks_of(model, counts)
        letters = {token: count for token, count in counts.items() if token != SPACE}
        is_familiar = script.right_to_left == model.script.right_to_left and (
            sum(count for token, count in letters.items() if model.draws(token))
            >= FAMILIAR_SHARE * sum(letters.values())
        )
        # A letter that is kept counts as rare, but keeps its rank.
        kept = {token: 1 + count * 10 // max(model.alphabet.values()) for token, count in model.alphabet.items()}
        alphabet = dict(sorted(((kept if is_familiar else {}) | counts).items()))
        units, old = Units(alphabet, script.forms), model.units
        forms = (old.of_form.get(own) or old.unit(own.strip(JOINER)) for own in units.of_form)
        return cls(model, is_familiar, alphabet, np.array([MARGIN_UNIT, *map(old.unit, alphabet), *forms]))

    @property
    def is_new(self) -> np.ndarray:
        """For each unit: whether its letter had no HMM of its own."""
        is_new = self.old_units == NO_UNIT
        is_new[1 : 1 + len(self.alphabet)] = [token not in self.model.alphabet for token in self.alphabet]
        return is_new

    def tuned(self, settings: Settings, choices: Mapping[str, Any]) -> Settings:
        defaults: dict[str, Any] = {name: own for name, own in FINE_TUNING.items() if name not in choices}
        return replace(settings, **defaults) if self.is_familiar else settings

    def inherited(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """From a value for each old unit."""
        return np.where(self.old_units == NO_UNIT, otherwise, values[self.old_units])

    def topology(self, settings: Settings) -> Topology:
        """With the old lengths."""
        lengths = self.inherited(self.model.topology.lengths, NEW_STATES).astype(np.int32)
        return left_to_right(lengths, log_skip=-settings.skip_cost, stay=1 - min(0.9, settings.bakis_fraction))

    def emissions(self, topology: Topology) -> CnnEmissions:
        """Each state gets the output of the one at its place in the old unit. A new letter's get the mean of all."""
        old, emissions, unit = self.model.topology, self.model.emissions, topology.unit_of_state
        assert isinstance(emissions, CnnEmissions) and emissions.network.head is not None
        place = (np.arange(topology.n_states) - topology.first_state[unit] + 0.5) / topology.lengths[unit]
        source, head = self.old_units[unit], emissions.network.head
        states = np.where(source == NO_UNIT, -1, old.first_state[source] + (place * old.lengths[source]).astype(int))
        weights, bias, log_prior = (
            np.append(own, own.mean(-1, keepdims=True), axis=-1).take(states, axis=-1)
            for own in (head.weights, head.bias, emissions.log_prior)
        )
        network = emissions.network._replace(head=head._replace(weights=weights, bias=bias))
        return replace(emissions, network=network, log_prior=log_prior)


def _with_marks_of(model: Model, counts: dict[str, int]) -> Model:
    """If the new text mostly writes ’ where the model has only ', say, the model's is renamed."""
    commonest = {plain(token): token for token in sorted(counts, key=counts.__getitem__)}
    names = {old: new for old, new in commonest.items() if old in model.alphabet and new not in model.lm.ids}
    if not names or model.uses_words:
        return model
    lm = replace(model.lm, vocabulary=tuple(names.get(own, own) for own in model.lm.vocabulary))
    alphabet = {names.get(own, own): count for own, count in model.alphabet.items()}
    return replace(model, alphabet=alphabet, lm=lm, languages=())

"""What a model holds, and its file."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from hmmocr.emissions.cnn import CnnEmissions
from hmmocr.emissions.gmm import GmmEmissions
from hmmocr.emissions.scorer import Scorer
from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.model_file import FORMAT_VERSION, load_record, save_record
from hmmocr.hmm.topology import MARGIN_UNIT, Topology
from hmmocr.image.width import WidthModel
from hmmocr.lm.arpa import read_arpa, write_arpa
from hmmocr.lm.ngram import END_ID, RESERVED, START_ID, NGram
from hmmocr.search.beam import NO_UNIT, SearchWeights
from hmmocr.settings import Settings
from hmmocr.text.tokens import look_alikes, tokenize

Emissions = GmmEmissions | CnnEmissions
"""Each kind has `scorer(device)` and `summary()`."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Everything that reading needs."""

    settings: Settings
    alphabet: tuple[str, ...]
    """The token that each HMM unit draws. The first, for the margin, is empty."""
    widths: WidthModel
    topology: Topology
    emissions: Emissions
    lm: NGram
    weights: SearchWeights
    provenance: dict[str, Any]

    @cached_property
    def unit_of_token(self) -> np.ndarray:
        """For each of the LM's tokens: its own unit, or that of its base letter or other case, or none."""
        known = {token: unit for unit, token in enumerate(self.alphabet) if token}
        units = np.full(len(self.lm.vocabulary), NO_UNIT, np.int32)
        units[[START_ID, END_ID]] = MARGIN_UNIT
        for index, token in enumerate(self.lm.vocabulary[len(RESERVED) :], len(RESERVED)):
            units[index] = next((known[like] for like in look_alikes(token) if like in known), NO_UNIT)
        return units

    def scorer(self, device: str) -> Scorer:
        """The emissions, set up once on each device."""
        if device not in self._scorers:
            self._scorers[device] = self.emissions.scorer(device)
        return self._scorers[device]

    @cached_property
    def _scorers(self) -> dict[str, Scorer]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def with_lm(self, path: PathLike) -> "Model":
        """The same model with the character n-gram of an ARPA file."""
        return replace(self, lm=character_lm(path, self.alphabet))

    def save(self, path: PathLike) -> None:
        save_record(self, path)

    def save_arpa(self, path: PathLike) -> None:
        write_arpa(self.lm, path)


def character_lm(path: PathLike, alphabet: tuple[str, ...]) -> NGram:
    """Read an ARPA file, and see that it suits this alphabet."""
    lm = read_arpa(path)
    tokens = lm.vocabulary[len(RESERVED) :]
    words = [token for token in tokens if len(tokenize(token)) > 1]
    if len(words) > len(tokens) / 2:
        raise InputError(f'{path} is a model of words, such as "{words[0]}". Give a character n-gram.')
    if not any(token.strip() and token in alphabet for token in tokens):
        raise InputError(f"{path} has none of the model's characters.")
    return lm.covering(alphabet[1:])


def load(model: Model | PathLike) -> Model:
    """Open a model file. A model is returned as it is."""
    return model if isinstance(model, Model) else load_record(Model, model)


def info(model: Model | PathLike) -> dict[str, Any]:
    """Describe a model in plain values, ready for JSON."""
    model = load(model)
    description = {
        "format_version": FORMAT_VERSION,
        "emissions": {"kind": model.settings.emissions, **model.emissions.summary()},
        "alphabet": model.alphabet[1:],
        "states": dict(zip(model.alphabet[1:], model.topology.lengths[1:].tolist(), strict=True)),
        "lm": {"order": model.lm.order, "ngrams": len(model.lm.token) - 1},
        "search": vars(model.weights),
        "settings": vars(model.settings),
        "training": model.provenance,
    }
    return json.loads(json.dumps(description), parse_constant=lambda _: "inf")

"""Opening whatever the user names as a model, and describing it."""

import json
import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hmmocr.ctc_model import load_posteriors
from hmmocr.errors import HmmocrError, InputError, UsageError
from hmmocr.files import PathLike, Paths, Version, paths_of
from hmmocr.formats.lm_file import is_kenlm_binary
from hmmocr.formats.model_file import FORMAT_VERSION, load_record
from hmmocr.formats.posteriors import are_posteriors
from hmmocr.language import Entries
from hmmocr.model import Model
from hmmocr.model_check import unsound_part
from hmmocr.search.rescoring import KenlmRescorer
from hmmocr.settings import Settings

SHIPPED = "latin.hmmocr"

Models = Model | PathLike | Sequence[Model | PathLike] | None
"""None is the shipped model."""


def load(model: Model | PathLike | None = None) -> Model:
    """Open a model file, or CTC posteriors as `load_posteriors` does, or else the shipped model."""
    if model is None:
        return _shipped()
    if isinstance(model, Model):
        return model
    return load_posteriors(model) if are_posteriors(model) else _opened(Version.of(model))


def load_all(models: Models) -> list[Model]:
    return list(map(load, models or [None])) if isinstance(models, list | tuple) else [load(models)]  # type: ignore[arg-type]


def reading_model(
    model: Model,
    language: str = "auto",
    lm: Paths = (),
    lexicon: Entries | None = None,
    reject: bool = True,
    lm_weight: float | None = None,
    insertion_bonus: float | None = None,
) -> tuple[Model, KenlmRescorer | None]:
    """With the options of `recognize`, and what rescores its lattices."""
    entries = (
        None if lexicon is None else Version.of(lexicon) if isinstance(lexicon, str | os.PathLike) else tuple(lexicon)
    )
    return _adapted(model, language, tuple(map(Version.of, paths_of(lm))), entries, reject, lm_weight, insertion_bonus)


@lru_cache(2)
def _adapted(
    model: Model,
    language: str,
    lms: tuple[Version, ...],
    lexicon: Version | tuple[str, ...] | None,
    reject: bool,
    lm_weight: float | None,
    bonus: float | None,
) -> tuple[Model, KenlmRescorer | None]:
    Settings(lm_weight=lm_weight, insertion_bonus=bonus)  # checks their ranges
    model, paths, rescorer = model.in_language(language), [own.path for own in lms], None
    if binary := next(filter(is_kenlm_binary, paths), None):
        if len(paths) > 1 or lexicon is not None:
            raise UsageError(f"{binary} is a KenLM binary model, which goes with no other LM or lexicon. Use its ARPA.")
        model, rescorer = model.with_weights(unlisted_share=1.0), KenlmRescorer(binary, model.lm)
    elif paths:
        model = model.with_lm(paths)
    if lexicon is not None:
        model = model.with_lexicon(lexicon.path if isinstance(lexicon, Version) else lexicon)
    weights = {name: own for name, own in (("lm_weight", lm_weight), ("bonus", bonus)) if own is not None}
    if not reject and model.grammar.is_closed:
        weights["unlisted_share"] = 0
    return model.with_weights(**weights) if weights else model, rescorer


def info(model: Model | PathLike | None = None) -> dict[str, Any]:
    """Describe a model in plain values, ready for JSON."""
    model = load(model)
    alphabet = list(map(model.script.label, model.alphabet))
    description = {
        "format_version": FORMAT_VERSION,
        "emissions": {"kind": model.settings.emissions, **model.emissions.summary()},
        "task": "classification" if model.classifies else "transcription",
        "direction": "right-to-left" if model.script.right_to_left else "left-to-right",
        "alphabet": alphabet,
        "joining_forms": len(model.script.forms),
        "states": dict(zip(alphabet, model.topology.lengths[1:].tolist(), strict=False)),
        "lm": {"order": model.lm.order, "ngrams": len(model.lm.token) - 1},
        "languages": [own.code for own in model.languages],
        "words": model.lexicon
        and {
            "order": model.lexicon.lm.order,
            "ngrams": len(model.lexicon.lm.token) - 1,
            "entries": len(model.lexicon.entries),
            "vocabulary": "closed" if model.lexicon.is_closed else "open" if model.uses_words else "unused",
        },
        "search": vars(model.weights),
        "settings": vars(model.settings),
        "training": model.provenance,
    }
    return json.loads(json.dumps(description), parse_constant=lambda _: "inf")


@lru_cache(2)  # for a caller who names the file with each line
def _opened(file: Version) -> Model:
    if part := unsound_part(model := load_record(Model, file.path)):
        raise InputError(f"{file.path} is damaged: what it holds as its {part} does not fit the rest.")
    return model


@cache
def _shipped() -> Model:
    package = Path(__file__).parent
    for folder in package / "shipped", package.parent / "models":  # as installed, and in a checkout
        if (folder / SHIPPED).exists():
            return load_record(Model, folder / SHIPPED)
    raise HmmocrError(f"The shipped model {SHIPPED} is missing. Install hmmocr again, or give a model with -m.")

"""Opening whatever the user names as a model, and describing it."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from hmmocr.ctc_model import load_posteriors
from hmmocr.errors import HmmocrError
from hmmocr.files import PathLike
from hmmocr.formats.model_file import FORMAT_VERSION, load_record
from hmmocr.formats.posteriors import are_posteriors
from hmmocr.model import Model

SHIPPED = "latin.hmmocr"


def load(model: Model | PathLike | None = None) -> Model:
    """Open a model file, or CTC posteriors as `load_posteriors` does, or else the shipped model."""
    if model is None:
        return _shipped()
    if isinstance(model, Model):
        return model
    return load_posteriors(model) if are_posteriors(model) else load_record(Model, model)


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


@cache
def _shipped() -> Model:
    package = Path(__file__).parent
    for folder in package / "shipped", package.parent / "models":  # as installed, and in a checkout
        if (folder / SHIPPED).exists():
            return load_record(Model, folder / SHIPPED)
    raise HmmocrError(f"The shipped model {SHIPPED} is missing. Install hmmocr again, or give a model with -m.")

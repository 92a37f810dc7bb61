"""What `hmmocr info` tells of a model."""

import json
from typing import Any

from hmmocr.files import PathLike
from hmmocr.formats.model_file import FORMAT_VERSION
from hmmocr.loading import load
from hmmocr.model import Model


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

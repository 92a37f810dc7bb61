"""Opening whatever the user names as a model."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from hmmocr.ctc_model import load_posteriors
from hmmocr.errors import HmmocrError, InputError
from hmmocr.files import PathLike, Version
from hmmocr.formats.model_file import load_record
from hmmocr.formats.posteriors import are_posteriors
from hmmocr.model import Model
from hmmocr.model_check import unsound_part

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

"""A model with the language, LMs, lexicon and weights that a reading asks for."""

import os
from functools import lru_cache

from hmmocr.errors import UsageError
from hmmocr.files import Paths, Version, paths_of
from hmmocr.formats.lm_file import is_kenlm_binary
from hmmocr.language import Entries
from hmmocr.model import Model
from hmmocr.search.rescoring import KenlmRescorer
from hmmocr.settings import Settings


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


@lru_cache(2)  # for a caller who gives them with each line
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

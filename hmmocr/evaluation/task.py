"""Scoring models, and the readings of any engine, against transcripts."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.evaluation.comparison import Comparison, System
from hmmocr.evaluation.error_rates import ErrorRates, Normalization
from hmmocr.evaluation.hypotheses import readings_for
from hmmocr.evaluation.pairing import Pair, pairs_of
from hmmocr.formats.inputs import Data, read
from hmmocr.formats.texts import text_lines
from hmmocr.progress import Progress, log, part, silent
from hmmocr.text.words import split_words

if TYPE_CHECKING:
    from hmmocr.loading import Models

READING_OPTIONS = {
    *("language", "lm", "lexicon", "lm_weight", "insertion_bonus", "reject", "n_best", "lattices"),
    *("kind", "device", "jobs"),
}


def evaluate(data: Data, *, model: "Models" = None, hypotheses: Data | None = None, **options: Any) -> ErrorRates:
    """Score one system: `hypotheses`, or else `model`'s readings of `data`. The options are those of `compare`."""
    if model is not None and hypotheses is not None:
        raise UsageError("Give either a model or hypotheses to evaluate. To score both, use compare.")
    system = {"models": {"model": model}} if hypotheses is None else {"hypotheses": {"hypotheses": hypotheses}}
    return compare(data, **system, **options).systems[0].rates


def compare(
    data: Data,
    *,
    models: "Sequence[Models] | Mapping[str, Models]" = (),
    hypotheses: Sequence[Data] | Mapping[str, Data] = (),
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    unicode: str = "NFC",
    vocabulary: Data = (),
    seed: int = 0,
    regions: Collection[str] = (),
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
    **reading: Any,
) -> Comparison:
    """Score several systems on the same lines. A mapping gives them names, and a list of models is one vote.

    `hypotheses` are pages, TSV or CSV tables, ALTO or PAGE, text files, or PyLaia's tables. Words count as known
    if they are in the text `vocabulary`, or else in the first model's. `reading` are options of `recognize`.
    """
    normalization, named, given = (
        Normalization(ignore_case, ignore_punctuation, unicode),
        _named(models),
        _named(hypotheses),
    )
    if not (named or given):
        raise UsageError("Give a model or hypotheses to evaluate.")
    if unknown := sorted(reading.keys() - READING_OPTIONS):
        raise UsageError(f"{unknown[0]} is no option of evaluate or compare.")
    if not named and (reading.get("lm") or reading.get("lexicon") is not None):
        raise UsageError("An LM or a lexicon needs a model to read with.")
    pages, words = (
        references(data, regions, on_error),
        {word for line in text_lines(vocabulary) for word in split_words(line)},
    )
    others = [
        System(name, paired(pages, readings_for(pages, own, on_error), on_error), normalization)
        for name, own in given.items()
    ]
    systems = []
    for place, (name, own) in enumerate(named.items()):
        shown = part(progress, place / len(named), (place + 1) / len(named))
        guesses, warnings, known = _read_with(own, pages, reading, on_error, shown)
        systems.append(System(name, paired(pages, guesses, on_error), normalization, warnings))
        words = words or set(known)
        for warning in warnings:
            log.warning(f"{name}: {warning}")
    knows: Callable[[str], bool] = set(map(normalization, words)).__contains__
    return Comparison(systems + others, knows if words else None, seed)


def references(data: Data, regions: Collection[str] = (), on_error: ErrorHandler = stop) -> list[Page]:
    """Lines with no transcript, or an empty one, are named here, and never scored."""
    pages = [own.unreviewed() for page in read(data, regions=regions, on_error=on_error) if (own := page.reviewed())]
    if not any(page.text for page in pages):
        raise InputError("The data has no transcripts to compare with.")
    for page in pages:
        for label in [page.label_of(own) for own in page.lines if not own.text] if page.text else [page.label]:
            log.warning(f"{label} is not scored: it has no transcript.")
    return pages


def paired(pages: Sequence[Page], guesses: Sequence[Page | None], on_error: ErrorHandler = stop) -> list[Pair]:
    return [
        pair for page, own in zip(pages, guesses, strict=True) if page.text for pair in pairs_of(page, own, on_error)
    ]


def _named(systems: Any) -> dict[str, Any]:
    if isinstance(systems, Mapping):
        return dict(systems)
    listed = [systems] if isinstance(systems, str | os.PathLike) else systems
    return {str(own) if isinstance(own, str | os.PathLike) else f"system {at}": own for at, own in enumerate(listed, 1)}


def _read_with(
    system: "Models", pages: list[Page], options: dict[str, Any], on_error: ErrorHandler, progress: Progress
) -> tuple[list[Page | None], list[str], Sequence[str]]:
    """The readings, what the models have seen of the pages, and their words."""
    from hmmocr.evaluation.leaks import leaks  # scoring a file need not wait for Numba
    from hmmocr.loading import load_all
    from hmmocr.reading_options import reading_model
    from hmmocr.recognition import recognize_lazily

    models, found = load_all(system), {}
    for page in recognize_lazily(pages, models, on_error=on_error, **options):
        found[id(page.image)] = page
        progress("Reading", len(found) / len(pages))
    models = [reading_model(own, lm=options.get("lm"))[0] for own in models]
    warnings = list(dict.fromkeys(warning for own in models for warning in leaks(own, pages)))
    return [found.get(id(page.image)) for page in pages], warnings, models[0].words.tokens if models[0].words else ()

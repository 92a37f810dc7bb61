"""Training with no line transcripts: a model labels the lines, learns from the surest, and labels them again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from hmmocr.alignment.task import align
from hmmocr.document import Line, Page
from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.editions import edition_lines
from hmmocr.lm.mixing import interpolate
from hmmocr.model import Model
from hmmocr.progress import Progress, log, part
from hmmocr.recognition import recognize, recognize_lazily
from hmmocr.training.fitting import Fitting
from hmmocr.training.language import estimate_lms
from hmmocr.training.punctuation import is_editorial, without_marks
from hmmocr.training.start import in_language_of

# For each round: the share of the lines that may be kept, and of the usual passes.
EDITION_ROUNDS = (0.6, 0.08), (0.8, 0.15), (0.9, 0.3)
OWN_ROUNDS = (0.5, 0.1), (0.7, 0.2)
LEAST_SURENESS = 0.25
EDITION_SHARE = 0.7  # of the first round's LM


def self_train(
    model: Model, pages: Sequence[Page], edition: PathLike | None, fitting: Fitting, progress: Progress
) -> Model:
    """Pages that have transcripts are learnt from as they are."""
    given, bare, check = [own for own in pages if own.text], [own for own in pages if not own.text], fitting.check
    if not bare:
        check.finish()
        raise InputError("Every image has a transcript, so train without --text and --adapt.")
    unprompted = model.in_language(fitting.language)
    model = unprompted if edition is None else _expecting(model, edition, fitting)
    efforts = [effort for _, effort in OWN_ROUNDS if edition is None] or [effort for _, effort in EDITION_ROUNDS]
    options: dict[str, Any] = {"kind": check.kind, "device": fitting.device, "jobs": check.workers.jobs}
    drops_marks, options["on_error"] = False, check.bad_lines.append
    for number, (kept_share, effort) in enumerate(OWN_ROUNDS if edition is None else EDITION_ROUNDS):
        shown = part(progress, *(sum(efforts[:end]) / sum(efforts) for end in (number, number + 1)))
        shown("Labelling the lines", 0)
        labelled = recognize(bare, model, **options) if edition is None else align(bare, model, text=edition, **options)
        check.finish()
        check.bad_lines.clear()
        bare = [replace(page, lines=tuple(own.with_reading(Line()) for own in page.lines)) for page in labelled]
        if edition and not (number or given) and is_editorial(labelled, recognize_lazily(bare, unprompted, **options)):
            drops_marks = True
            log.warning("The edition's punctuation is not the pages', so the model will read none.")
        sure = _surest(list(map(without_marks, labelled)) if drops_marks else labelled, kept_share)
        n_sure, n_lines = (sum(len(page.lines) for page in own) for own in (sure, labelled))
        if not n_sure:
            raise InputError("The model is sure of no line. Transcribe a page, train on it, and give that to --from.")
        log.info(f"Round {number + 1} of {len(efforts)} learns from {n_sure} of {n_lines} lines, model-labelled.")
        limit = fitting.limit and fitting.limit.share_of_rest(effort / sum(efforts[number:]))
        own = replace(fitting, language="auto", limit=limit, checkpoint=None, effort=effort, are_model_labelled=True)
        model = own.fit(model, [*given, *sure], shown)
    return replace(model, provenance=model.provenance | {"model_labelled_lines": n_sure})


def _expecting(model: Model, edition: PathLike, fitting: Fitting) -> Model:
    """With the edition in its LM."""
    lines = list(map(model.script.scanned, edition_lines(Path(edition))))
    model = in_language_of(model, fitting.language, lines)
    own = estimate_lms(lambda: lines, replace(model.settings, word_order=0)).characters
    assert own is not None
    return model.with_language(interpolate([model.lm, own], [1 - EDITION_SHARE, EDITION_SHARE]), model.lexicon)


def _surest(pages: Sequence[Page], share: float) -> list[Page]:
    values = sorted((_sureness(line) for page in pages for line in page.lines), reverse=True)
    least = max([LEAST_SURENESS, *values[int(share * len(values)) :][:1]])
    kept = (replace(page, lines=tuple(own for own in page.lines if _sureness(own) >= least)) for page in pages)
    return [page for page in kept if page.lines]


def _sureness(line: Line) -> float:
    """The mean confidence of its words, by their lengths."""
    return (
        fmean([own.confidence or 0 for own in line.words], [len(own.text) for own in line.words]) if line.words else 0
    )

"""Scoring a model, or a file of readings, against transcripts."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.evaluation.error_rates import ErrorRates, error_rates
from hmmocr.files import PathLike, Paths
from hmmocr.formats.inputs import Data, read
from hmmocr.progress import Progress, log, silent

if TYPE_CHECKING:
    from hmmocr.language import Entries
    from hmmocr.model import Model


def evaluate(
    data: Data,
    *,
    model: "Model | PathLike | None" = None,
    hypotheses: Data | None = None,
    lm: Paths = (),
    lexicon: "Entries | None" = None,
    reject: bool = True,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> ErrorRates:
    """Score `model`'s readings of `data`, or `hypotheses`: readings as TSV, CSV, ALTO or PAGE, or as pages.

    Lines with no transcript, or an empty one, are named and left out. A page whose lines are not the
    reference's is scored as one text.
    """
    if (model is None) == (hypotheses is None):
        raise UsageError("Give either a model or hypotheses to evaluate.")
    if model is None and (lm or lexicon is not None):
        raise UsageError("An LM or a lexicon needs a model to read with.")
    pages = [own.unreviewed() for page in read(data, regions=regions, on_error=on_error) if (own := page.reviewed())]
    if not any(page.text for page in pages):
        raise InputError("The data has no transcripts to compare with.")
    if hypotheses is not None:
        guesses = _match(pages, read(hypotheses))
    else:
        from hmmocr.recognition import recognize_lazily  # scoring a file need not wait for Numba

        assert model is not None
        found = {}
        readings = recognize_lazily(
            pages, model, lm=lm, lexicon=lexicon, reject=reject, kind=kind, device=device, jobs=jobs, on_error=on_error
        )
        for page in readings:
            found[id(page.image)] = page
            progress("Reading", len(found) / len(pages))
        guesses = [found.get(id(page.image)) for page in pages]
    for page, guess in zip(pages, guesses, strict=True):
        if not page.text:
            log.warning(f"{page.label} is not scored: it has no transcript.")
        elif guess is None:
            log.warning(f"{page.label} has no reading, so all of its text counts as wrong.")
    return error_rates(
        pair for page, guess in zip(pages, guesses, strict=True) if page.text for pair in _pairs(page, guess)
    )


def _pairs(page: Page, guess: Page | None) -> Iterator[tuple[str, str | None]]:
    texts = {} if guess is None else {line.id: line.text or "" for line in guess.lines}
    if guess is not None and not any(line.id in texts for line in page.lines):
        yield page.text or "", guess.text or ""
        return
    for line in page.lines:
        if not line.text:
            log.warning(f"{page.label_of(line)} is not scored: it has no transcript.")
            continue
        if guess is not None and line.id not in texts:
            log.warning(f"{page.label_of(line)} has no reading, so all of its text counts as wrong.")
        yield line.text, texts.get(line.id)


def _match(pages: Sequence[Page], hypotheses: Sequence[Page]) -> list[Page | None]:
    """Each page's reading. A reading belongs to the one image whose path ends most like its name."""
    by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, page in enumerate(pages):
        for ending in _endings(os.path.abspath(page.image) if isinstance(page.image, Path) else page.name):
            by_ending[ending].append(index)
        by_ending["", page.name].append(index)
        by_ending["stem", page.stem].append(index)
    guesses: list[Page | None] = [None] * len(pages)
    strays = []
    for hypothesis in hypotheses:
        if hypothesis.text is None and not hypothesis.has_layout:
            raise InputError(f'{hypothesis.label} has no text. Hypotheses are a table with "image" and "text".')
        endings = _endings(hypothesis.name)
        # Many corpora reuse file names from folder to folder, so a name that has a folder must match in it.
        keys = [("", hypothesis.name), *endings[: max(1, len(endings) - 1)]]
        keys += [("stem", hypothesis.stem), endings[-1]] * (hypothesis.source is not None)
        matches = next((by_ending[key] for key in keys if key in by_ending), [])
        if len({pages[index].name for index in matches}) > 1:
            raise InputError(f"{hypothesis.label} matches several images. Give more of its path.")
        free = [index for index in matches if guesses[index] is None]
        if free:
            guesses[free[0]] = hypothesis
        elif matches:
            raise InputError(f"{hypothesis.label} is a second reading of the same image.")
        else:
            strays.append(hypothesis)
    if strays:
        message = f"{len(strays)} of {len(hypotheses)} readings match no image, such as {strays[0].label}."
        if len(strays) == len(hypotheses):
            raise InputError(message)
        log.warning(message)
    return guesses


def _endings(name: str) -> list[tuple[str, ...]]:
    """The tails of a path, longest first."""
    parts = Path(unicodedata.normalize("NFC", name).replace("\\", "/")).parts
    return [parts[start:] for start in range(len(parts))]

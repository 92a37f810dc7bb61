"""Looking at a corpus as training would, without training."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

import numpy as np

from hmmocr.checking.alphabet import look_alike_groups, rare
from hmmocr.checking.suspects import Suspect, rank_lines
from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data, read
from hmmocr.image.width import MAX_STRETCH
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.parallel import Workers
from hmmocr.progress import Progress, log, silent
from hmmocr.settings import Settings
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.text.script import Script
from hmmocr.text.tokens import tokenize
from hmmocr.training.corpus import CheckedLine
from hmmocr.training.items import are_items
from hmmocr.training.line_check import Finding, LineCheck, Unused

MIN_JUDGED_TOKENS = 8
_GARBLED = re.compile("\ufffd|Ã[\x80-\xbf]|â€")  # UTF-8 that was read as another encoding


@dataclass(frozen=True)
class CorpusReport:
    pages: int
    lines: int
    transcribed_lines: int
    words: int
    characters: int
    direction: str
    classes: int | None
    """If training would take the corpus for single items."""
    regions: dict[str, int]
    """The lines in each type of zone."""
    alphabet: dict[str, int]
    rare: list[str]
    look_alikes: list[list[str]]
    errors: list[str]
    """What would stop training."""
    warnings: list[str]
    suspects: list[Suspect]
    """With a model: every transcribed line, those first whose text is likeliest to be wrong."""


def check(
    data: Data,
    *,
    model: Model | PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    jobs: int | None = None,
    progress: Progress = silent,
) -> CorpusReport:
    """Describe `data`, which is anything that `hmmocr.read` takes, and list its problems. Every image is opened."""
    errors: list[InputError] = []
    model = None if model is None else load(model)
    with _collected_warnings() as warnings:
        pages = read(data, regions=regions, on_error=errors.append)
    line_check = LineCheck(Settings(), Script(), LineFinder(kind).kind, keeps=_fingerprint)
    usable: list[CheckedLine] = []
    with Workers(jobs) as workers:
        for done, findings in enumerate(workers.each(lambda page: _findings(page, line_check), pages)):
            progress("Checking", done / len(pages))
            errors += [own for own in findings if isinstance(own, InputError)]
            warnings += [f"{own.label} teaches nothing: {own.reason}." for own in findings if isinstance(own, Unused)]
            usable += [own for own in findings if isinstance(own, CheckedLine)]
    with _collected_warnings():  # they would repeat those above
        suspects = [] if model is None else rank_lines(pages, model, kind, jobs, progress)
    texts = [line.text for page in pages for line in page.lines if line.text]
    alphabet, classifies = (
        dict(Counter(token for text in texts for token in tokenize(text)).most_common()),
        are_items(texts),
    )
    kinds = ({own.id: own.kind for own in page.regions} for page in pages)
    return CorpusReport(
        pages=len(pages),
        lines=sum(len(page.lines) for page in pages),
        transcribed_lines=len(texts),
        words=sum(len(text.split()) for text in texts),
        characters=sum(alphabet.values()),
        direction="right-to-left" if runs_right_to_left(texts) else "left-to-right",
        classes=len(set(texts)) if classifies else None,
        regions=dict(
            Counter(
                own[line.region]
                for page, own in zip(pages, kinds, strict=True)
                for line in page.lines
                if own.get(line.region)
            )
        ),
        alphabet=alphabet,
        rare=rare(alphabet),
        look_alikes=look_alike_groups(alphabet),
        errors=list(map(str, errors)),
        warnings=[*warnings, *_repeats(usable), *(() if classifies else _misfits(usable)), *_garbled(pages)],
        suspects=suspects,
    )


def _findings(page: Page, line_check: LineCheck) -> list[Finding]:
    findings = line_check(page)
    if page.has_layout and not any(isinstance(own, CheckedLine) for own in findings) and len(findings) == 1:
        # The image is missing or was not needed, and the file's own faults still deserve a name.
        findings += [
            Unused(page.label_of(own), "it has no polygon, baseline or box") for own in page.lines if not own.polygon
        ]
        findings += [
            Unused(page.label_of(own), "its text is empty") for own in page.lines if page.text and not own.text
        ]
    return findings


def _repeats(lines: list[CheckedLine]) -> Iterator[str]:
    seen: dict[bytes, CheckedLine] = {}
    for line in lines:
        if (first := seen.setdefault(line.grey().tobytes(), line)) is not line:
            differs = "" if first.text == line.text else ", but another text"
            yield f"{line.label} has the same image as {first.label}{differs}."


def _misfits(lines: list[CheckedLine]) -> Iterator[str]:
    def density(line: CheckedLine) -> float:
        return len(line.tokens) * line.cues.px_per_row / line.cues.inked_px

    usual = median(map(density, lines)) if lines else 0
    for line in lines:
        ratio = density(line) / usual
        if (
            max(len(line.tokens), len(line.tokens) / ratio) >= MIN_JUDGED_TOKENS
            and not 1 / MAX_STRETCH < ratio < MAX_STRETCH
        ):
            yield f"{line.label} has a text that seems far too {'long' if ratio > 1 else 'short'} for its image."


def _garbled(pages: list[Page]) -> Iterator[str]:
    for page in pages:
        for line in page.lines:
            if _GARBLED.search(line.text or ""):
                yield f"{page.label_of(line)} has a text that seems to have been saved in the wrong encoding."


def _fingerprint(grey: np.ndarray) -> Callable[[], np.ndarray]:
    """Stands in for a line's image, where only its identity matters."""
    digest = np.frombuffer(hashlib.blake2b(grey.tobytes(), digest_size=16).digest(), np.uint8)
    return lambda: digest


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        warnings.append(record.getMessage())
        return False

    log.addFilter(collect)
    try:
        yield warnings
    finally:
        log.removeFilter(collect)

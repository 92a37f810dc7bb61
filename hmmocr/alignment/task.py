"""Aligning pages with their lines' own texts, or with an edition."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hmmocr.alignment.lines import LineAligner
from hmmocr.alignment.tolerant import Editions
from hmmocr.alignment.volumes import with_editions
from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError, stop
from hmmocr.files import PathLike
from hmmocr.formats.inputs import Data, iter_pages, kinds_of
from hmmocr.hmm.trellis import MAX_TOKENS
from hmmocr.line_writing import MeasuredPage, measure_page
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LONG_TEXT, LineFinder
from hmmocr.page_map import PageMap
from hmmocr.progress import Progress, log, silent


def align(
    data: Data,
    model: Model | PathLike | None = None,
    *,
    text: PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> list[Page]:
    """Give words and glyphs their boxes, from each line's own text or from the edition `text`: a file or a folder.

    With `text`, a word's `text` is the page's spelling and its `edition` the edition's, and a page lists what is
    `unplaced`. Lines that were accepted in review stay as they are.
    """
    pages = align_lazily(
        data, model, text=text, kind=kind, regions=regions, device=device, jobs=jobs, scheduler=scheduler,
        on_error=on_error, progress=progress,
    )  # fmt: skip
    return list(pages)


def align_lazily(
    data: Data,
    model: Model | PathLike | None = None,
    *,
    text: PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    device: str = "cpu",
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> Iterator[Page]:
    """Like `align`, but yields each page in turn. With an edition, the first comes only when all are done."""
    model = load(model)
    finder = LineFinder(kind, kinds_of(regions), model.script.right_to_left)
    model.check_device(device, is_here=scheduler is None)
    aligner, page_map = LineAligner(model, device), PageMap(jobs, on_error, scheduler, device)
    if text is None:
        return (own for _, own in page_map(partial(_with_own_texts, aligner, finder), iter_pages(data, on_error)))
    editions = Editions(Path(text), model.script)
    return with_editions(list(iter_pages(data, on_error)), editions, aligner, finder, page_map, progress)


def align_measured(aligner: LineAligner, pages: Sequence[MeasuredPage]) -> list[Page]:
    """Each line with its own text."""
    tokenize = aligner.model.script.tokens
    tokens = [[tokenize((line.text or "")[: 10 * MAX_TOKENS]) for line in own.page.lines] for own in pages]
    aligned = []
    for (page, _), texts, scored in zip(pages, tokens, aligner.score_pages(pages, tokens), strict=True):
        lines = []
        for line, own, scores in zip(page.lines, texts, scored, strict=True):
            found = aligner.with_text(scores, own) if scores and own else None
            if found is None and not line.is_accepted:
                reason = (
                    "it has no text" if not own else "its text is too long for it" if scores else "it shows no writing"
                )
                log.warning(f"{page.label_of(line)} is not aligned: {reason}.")
            lines.append(line.with_reading(replace(found or Line(confidence=0.0), text=line.text)))
        aligned.append(replace(page, lines=tuple(lines), is_aligned=True))
    return aligned


def _with_own_texts(aligner: LineAligner, finder: LineFinder, pages: list[Page]) -> list[Page | InputError]:
    def measure(page: Page) -> MeasuredPage | InputError:
        is_line = finder.kind == "auto" and 0 < len(page.text or "") <= LONG_TEXT
        measured = measure_page(aligner.model, replace(finder, kind="line") if is_line else finder, page)
        if isinstance(measured, MeasuredPage) and measured.page.has_layout and not page.has_layout:
            return InputError(f"{page.label} is a page whose lines have no texts. Give its text with --text.")
        return measured

    measured = list(map(measure, pages))
    aligned = iter(align_measured(aligner, [own for own in measured if isinstance(own, MeasuredPage)]))
    return [own if isinstance(own, InputError) else next(aligned) for own in measured]

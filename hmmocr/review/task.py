"""Opening a review, which the first time aligns or reads its data."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from hmmocr.alignment.task import align, align_lazily
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, Paths, check_output, paths_of
from hmmocr.formats.inputs import read
from hmmocr.formats.review_file import SUFFIX, ReviewFile
from hmmocr.image.loading import read_header
from hmmocr.loading import load
from hmmocr.model import Model
from hmmocr.page_lines import LineFinder
from hmmocr.page_map import PageMap
from hmmocr.progress import Progress, log, silent
from hmmocr.recognition import recognize
from hmmocr.review.session import Session


def open_review(
    data: Paths,
    model: Model | PathLike | None = None,
    *,
    out: PathLike | None = None,
    text: PathLike | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
) -> Session:
    """`out` keeps the edits. If it is there already, or is itself the data, the review goes on where it was."""
    paths, loaded = [Path(own).absolute() for own in paths_of(data)], None if model is None else load(model)
    if out is None and len(paths) != 1:
        raise UsageError(f"Name the file for the edits, such as -o edits{SUFFIX}.")
    path = (
        Path(out)
        if out is not None
        else paths[0]
        if paths[0].suffix == SUFFIX
        else Path(f"{paths[0].resolve()}{SUFFIX}")
    )
    if path.suffix != SUFFIX:
        raise UsageError(f"The file for the edits must end in {SUFFIX}.")
    if path.exists() and text is not None:
        raise UsageError(f"{path} is under way. To align it with a text, give it as the data, and a new file with -o.")
    if path.exists():
        log.info(f"Going on with {path}. To start afresh, name another file with -o.")
        return Session(ReviewFile(path), loaded)
    if text is not None and loaded is None:
        raise UsageError("Aligning a text needs a model.")
    check_output(path)
    if not (given := read(paths, regions=regions, on_error=on_error)):
        raise InputError("There is no page to review.")
    if loaded is not None and text is not None:
        pages = align_lazily(given, loaded, text=text, kind=kind, jobs=jobs, on_error=on_error, progress=progress)
    else:
        pages = _prepared(given, loaded, kind, jobs, on_error, progress)
    return Session(ReviewFile.create(path, _at_least_one(pages)), loaded)


def _prepared(
    pages: list[Page], model: Model | None, kind: str, jobs: int | None, on_error: ErrorHandler, progress: Progress
) -> Iterator[Page]:
    def prepare(batch: list[Page]) -> Iterator[Page]:
        return (_unaligned(page, kind) if model is None else _aligned_or_read(page, model, kind) for page in batch)

    for done, (_, page) in enumerate(PageMap(jobs, on_error)(prepare, pages)):
        progress("Preparing", done / len(pages))
        yield page


def _aligned_or_read(page: Page, model: Model, kind: str) -> Page:
    if not page.text:
        return recognize(page, model, kind=kind, jobs=1)[0]
    given, lacking = (tuple(own for own in page.lines if bool(own.text) == wanted) for wanted in (True, False))
    (aligned,) = align(replace(page, lines=given), model, kind=kind, jobs=1)
    read = recognize(replace(page, lines=lacking), model, jobs=1)[0].lines if lacking else ()
    by_id = {own.id: own for own in (*aligned.lines, *read)}
    return replace(aligned, lines=tuple(by_id[own.id] for own in page.lines))


def _unaligned(page: Page, kind: str) -> Page:
    page = replace(page, size=read_header(page).size)
    return page if page.text else LineFinder(kind).cut(page, with_images=False).page


def _at_least_one(pages: Iterator[Page]) -> Iterator[Page]:
    if (first := next(pages, None)) is None:
        raise InputError("No page could be opened.")
    yield first
    yield from pages

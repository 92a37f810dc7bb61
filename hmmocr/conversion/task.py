"""Segmenting pages, and converting them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

from hmmocr.conversion.line_sets import LINE_SETS, write_line_set
from hmmocr.conversion.overlay import draw_overlay
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, replacing
from hmmocr.formats.destination import Destination, is_folder
from hmmocr.formats.inputs import Data, iter_pages, kinds_of, sources_of
from hmmocr.formats.outputs import SUFFIXES, choose_format, write
from hmmocr.page_lines import CutPage, LineFinder, page_batches
from hmmocr.parallel import Workers

BATCH_LINES = 8

Watcher = Callable[[Iterator[Page]], Iterator[Page]]
"""Sees the pages go by, as a progress display does."""


def segment(
    data: Data,
    *,
    kind: str = "auto",
    regions: Collection[str] = (),
    right_to_left: bool = False,
    foreground: str = "dog",
    overlay: PathLike | None = None,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Find the lines of each page: within its regions if it has any, and in place of any lines that it has.

    `overlay` is a folder that gets a picture of each result, or a .png or .jpg file for one page's.
    """
    pages = segment_lazily(
        data, kind=kind, regions=regions, right_to_left=right_to_left, foreground=foreground, overlay=overlay,
        jobs=jobs, on_error=on_error,
    )  # fmt: skip
    return list(pages)


def segment_lazily(
    data: Data,
    *,
    kind: str = "auto",
    regions: Collection[str] = (),
    right_to_left: bool = False,
    foreground: str = "dog",
    overlay: PathLike | None = None,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `segment`, but yields each page in turn."""
    finder, data = LineFinder(kind, kinds_of(regions), right_to_left, foreground, anew=True), list(sources_of(data))
    pages = (own.page for own in cut_pages(iter_pages(data, on_error), finder, jobs, on_error, with_images=False))
    return pages if overlay is None else _with_overlays(pages, overlay, Destination(data))


def convert(
    data: Data,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    kind: str = "auto",
    regions: Collection[str] = (),
    overwrite: bool = False,
    jobs: int | None = None,
    on_error: ErrorHandler = stop,
    watch: Watcher = iter,
) -> None:
    """Write `data` in any format of `write`, or as a line set for "pylaia" or "kraken". Bare pages are segmented."""
    finder, data = LineFinder(kind, kinds_of(regions)), list(sources_of(data))
    if format is not None and format not in (*SUFFIXES, *LINE_SETS):
        raise UsageError(f"format must be one of {', '.join([*SUFFIXES, *LINE_SETS])}, not {format!r}.")
    pages = watch(iter_pages(data, on_error))
    if format in LINE_SETS:
        write_cut_lines(pages, finder, out, format, Destination(data, overwrite=overwrite), jobs, on_error)
        return
    found = (own.page for own in cut_pages(pages, finder, jobs, on_error, with_images=False))
    write(found, out, format=choose_format(out, format, "xml"), overwrite=overwrite, inputs=data, on_error=on_error)


def write_cut_lines(
    pages: Iterable[Page],
    finder: LineFinder,
    out: PathLike | None,
    engine: str | None,
    destination: Destination,
    jobs: int | None,
    on_error: ErrorHandler,
) -> None:
    """Of a review, only the accepted lines."""
    if out is None or not is_folder(out):
        raise UsageError("A line set needs a folder as its output.")
    chosen = (own for page in pages if (own := page.reviewed()) is not None)
    write_line_set(cut_pages(chosen, finder, jobs, on_error, with_images=True), Path(out), str(engine), destination)


def cut_pages(
    pages: Iterable[Page], finder: LineFinder, jobs: int | None, on_error: ErrorHandler, *, with_images: bool
) -> Iterator[CutPage]:
    def cut(page: Page) -> CutPage | InputError:
        try:
            if page.text is not None and not page.has_layout and not finder.anew:  # finding lines would lose the text
                return LineFinder("line").cut(page) if with_images else CutPage(page, [])
            return finder.cut(page, with_images=with_images)
        except InputError as error:
            return error

    with Workers(jobs) as workers:
        results = workers.stream(lambda batch: list(map(cut, batch)), page_batches(pages, BATCH_LINES))
        for result in chain.from_iterable(results):
            if isinstance(result, InputError):
                on_error(result)
            else:
                yield result


def _with_overlays(pages: Iterable[Page], out: PathLike, destination: Destination) -> Iterator[Page]:
    if not is_folder(out) and Path(out).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"An overlay is a folder, or a .png or .jpg file; not {out}.")
    for number, page in enumerate(pages):
        if number and not is_folder(out):
            raise UsageError(f"{out} holds one overlay, and there are several pages. Give a folder.")
        path = Path(out, f"{destination.stem(page)}.overlay.png") if is_folder(out) else Path(out)
        with replacing(destination.checked(path, page), binary=True) as file:
            draw_overlay(page).save(file, "PNG" if path.suffix.lower() == ".png" else "JPEG", compress_level=1)
        yield page

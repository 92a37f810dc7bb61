"""Segmenting pages, and converting them."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from hmmocr.conversion.line_sets import LINE_SETS, write_line_set
from hmmocr.conversion.overlay import draw_overlay
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, UsageError, stop
from hmmocr.files import PathLike, replacing
from hmmocr.formats.destination import Destination, is_folder
from hmmocr.formats.inputs import Data, iter_pages, kinds_of, sources_of
from hmmocr.formats.outputs import SUFFIXES, choose_format, write
from hmmocr.page_lines import CutPage, LineFinder
from hmmocr.page_map import PageMap
from hmmocr.progress import Progress, silent
from hmmocr.tally import Tally


def segment(
    data: Data,
    *,
    kind: str = "auto",
    regions: Collection[str] = (),
    right_to_left: bool = False,
    foreground: str = "dog",
    overlay: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
) -> list[Page]:
    """Find the lines of each page: within its regions if it has any, and in place of any lines that it has.

    `overlay` is a folder that gets a picture of each result, or a .png or .jpg file for one page's.
    """
    pages = segment_lazily(
        data, kind=kind, regions=regions, right_to_left=right_to_left, foreground=foreground, overlay=overlay,
        jobs=jobs, scheduler=scheduler, on_error=on_error,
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
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
) -> Iterator[Page]:
    """Like `segment`, but yields each page in turn."""
    finder = LineFinder(kind, kinds_of(regions), right_to_left, foreground, anew=True)
    pages = _laid_out(iter_pages(data, on_error), finder, PageMap(jobs, on_error, scheduler))
    if overlay is None:
        return pages
    return _with_overlays(pages, overlay, Destination(data if isinstance(data, list | tuple) else [data]))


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
    progress: Progress = silent,
) -> None:
    """Write `data` in any format of `write`, or as a line set for "pylaia" or "kraken". Bare pages are segmented."""
    finder, data = LineFinder(kind, kinds_of(regions)), list(sources_of(data))
    if format is not None and format not in (*SUFFIXES, *LINE_SETS):
        raise UsageError(f"format must be one of {', '.join([*SUFFIXES, *LINE_SETS])}, not {format!r}.")
    pages = Tally("Converting", progress).counted(data, on_error)
    if format in LINE_SETS:
        write_cut_lines(pages, finder, out, format, Destination(data, overwrite=overwrite), jobs, on_error)
        return
    found = _laid_out(pages, finder, PageMap(jobs, on_error))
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
    cuts = PageMap(jobs, on_error)(partial(_cut, finder, with_images=True), chosen)
    write_line_set((own for _, own in cuts), Path(out), str(engine), destination)


def _laid_out(pages: Iterable[Page], finder: LineFinder, page_map: PageMap) -> Iterator[Page]:
    return (own.page for _, own in page_map(partial(_cut, finder, with_images=False), pages))


def _cut(finder: LineFinder, pages: list[Page], *, with_images: bool) -> Iterator[CutPage]:
    for page in pages:
        if page.text is not None and not page.has_layout and not finder.anew:  # finding lines would lose the text
            yield LineFinder("line").cut(page) if with_images else CutPage(page, [])
        else:
            yield finder.cut(page, with_images=with_images)


def _with_overlays(pages: Iterable[Page], out: PathLike, destination: Destination) -> Iterator[Page]:
    if not is_folder(out) and Path(out).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"An overlay is a folder, or a .png or .jpg file; not {out}.")
    for number, page in enumerate(pages):
        if number and not is_folder(out):
            raise UsageError(f"{out} holds one overlay, and there are several pages. Give a folder.")
        stem = destination.stem(page, posixpath.join(page.place.folder, page.stem))
        path = Path(out, f"{stem}.overlay.png") if is_folder(out) else Path(out)
        with replacing(destination.checked(path, page), binary=True) as file:
            draw_overlay(page).save(file, "PNG" if path.suffix.lower() == ".png" else "JPEG", compress_level=1)
        yield page

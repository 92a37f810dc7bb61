"""Hits, and the files that list them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmocr.document import Box, Page
from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, output_file
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.tables import json_line, tsv_cell
from hmmocr.image.loading import load_image
from hmmocr.progress import log

SUFFIXES = {".tsv": "tsv", ".jsonl": "jsonl", ".html": "html"}


class IndexedPage(NamedTuple):
    file: Path
    number: int

    def opened(self) -> Page:
        with IndexFile(self.file) as file:
            return file.page(self.number)


class Hit(NamedTuple):
    query: str
    image: str
    """As the data spelled it."""
    score: float
    box: Box
    line: str
    """The line's ID, or empty if the image is one line."""
    text: str
    """The best reading of that line."""
    line_box: Box
    page: Page | IndexedPage
    rest: Box | None = None
    """The part that lies in the next line."""
    shelfmark: str | None = None
    link: str | None = None
    """With a catalogue, both are strings, which are empty if it lacks the image."""

    def plain(self) -> dict[str, Any]:
        hidden = ("page",) if self.link is not None else ("page", "shelfmark", "link")
        return {name: value for name, value in self._asdict().items() if name not in hidden}


def hits_format(out: PathLike | None, name: str | None) -> str:
    form = name or ("tsv" if out is None else SUFFIXES.get(Path(out).suffix.lower(), ""))
    if form not in SUFFIXES.values() or (form == "html" and out is None):
        raise UsageError(f"Hits go to a file that ends in {', '.join(SUFFIXES)}, or to standard output as a table.")
    return form


def write_hits(hits: Iterable[Hit], out: PathLike | None = None, *, format: str | None = None) -> None:
    """As TSV, as JSON Lines, or as one HTML page that shows each hit in its line."""
    hits, form = list(hits), hits_format(out, format)
    if out is not None and form == "html":
        return _write_page(hits, out)
    with output_file(out) as file:
        file.writelines(_rows(hits) if form == "tsv" else (json_line(own.plain()) for own in hits))


def _rows(hits: Sequence[Hit]) -> Iterator[str]:
    more = ["line"] * any(hit.line for hit in hits) + ["shelfmark", "link"] * any(hit.link is not None for hit in hits)
    yield "\t".join(["query", "image", "score", "x0", "x1", "y0", "y1", *more]) + "\n"
    for hit in hits:
        row = (
            hit.query,
            hit.image,
            f"{hit.score:.6g}",
            *hit.box[::2],
            *hit.box[1::2],
            *(getattr(hit, own) for own in more),
        )
        yield "\t".join(tsv_cell(str(own)) for own in row) + "\n"


def _write_page(hits: Sequence[Hit], out: PathLike) -> None:
    from hmmocr.formats.reports import data_url, strip_of, write_report  # a table need not wait for Jinja

    on_page, strips, by_query = defaultdict(list), dict[tuple[object, Box], str](), defaultdict(list)
    for hit in hits:
        on_page[hit.page].append(hit.line_box)
    for page, boxes in on_page.items():
        try:
            scan = load_image(page if isinstance(page, Page) else page.opened())
            strips |= {(page, box): data_url(strip_of(scan, box)) for box in set(boxes)}
        except InputError as error:
            log.warning(f"{error} Its hits are listed without a picture.")
    for hit in hits:
        by_query[hit.query].append((hit, strips.get((hit.page, hit.line_box))))
    write_report(out, "hits.html", by_query=by_query)

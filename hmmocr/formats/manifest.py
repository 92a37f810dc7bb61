"""Tables of images and their texts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import beside
from hmmocr.formats.image_tables import find_layout, table_rows
from hmmocr.text.tokens import clean

MANIFEST_SUFFIXES = frozenset({".tsv", ".csv"})
COLUMNS = ("image", "text", "group")
NOT_OF_MANIFESTS = "shelfmark", "link", "canvas", "query"  # but of catalogues and hits


def read_manifest(path: FilePath, on_error: ErrorHandler) -> Iterator[Page]:
    """One page for each row, read lazily. In a table of readings, the lines of a page are gathered."""
    for _, rows in groupby(_row_pages(path, on_error), lambda page: page.name if page.has_layout else page.origin):
        first, *others = rows
        yield replace(first, lines=first.lines + tuple(own.lines[0] for own in others)) if others else first


def _row_pages(path: FilePath, on_error: ErrorHandler) -> Iterator[Page]:
    layout = find_layout(path, COLUMNS)
    for number, cells in table_rows(path, layout):
        origin = f"{path}, row {number}"
        named = dict(zip(layout.columns, cells, strict=False))
        name = named.get("image", "").strip()
        if cells == [*layout.columns, "line"]:  # a stream of readings that turns from lines to pages
            layout.columns.append("line")
        elif any(cell.strip() for cell in cells[len(layout.columns) :]):
            problem = f"has {len(cells)} cells, not {len(layout.columns)}. Is there a separator inside its text?"
            on_error(InputError(f"{origin} {problem}"))
        elif not name:
            on_error(InputError(f"{origin} names no image."))
        elif "confidence" in named and named.get("rank", "1").strip() != "1":
            continue  # an alternative from an n-best list
        elif name.lower() != "image":  # tables that were joined repeat their header
            text = clean(named.get("text", "")) if "text" in layout.columns else None
            line = Line(text, id=named.get("line", "").strip() if "confidence" in named else "")
            yield Page(name, beside(path, name), (line,), named.get("group", "").strip(), origin)


def is_ground_truth(path: FilePath) -> bool:
    """Whether a table that lies in a folder is a manifest, rather than results or something else."""
    try:
        columns = set(find_layout(path, COLUMNS).columns)
    except InputError:
        return False
    return "confidence" not in columns and ("text" in columns or columns.isdisjoint(NOT_OF_MANIFESTS))

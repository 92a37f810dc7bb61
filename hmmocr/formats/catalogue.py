"""An archive's table of shelfmarks and links, for images or for whole folders."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hmmocr.errors import InputError
from hmmocr.files import PathLike
from hmmocr.formats.image_tables import find_layout, table_rows
from hmmocr.text.tokens import clean

ADDRESSES = "link", "canvas", "manifest"
_ADDRESS = re.compile(r"https?://[^\x00-\x1f]+", re.IGNORECASE)


class Record(NamedTuple):
    shelfmark: str = ""
    link: str = ""
    canvas: str = ""
    """This and the rest are IIIF's."""
    manifest: str = ""
    width: str = ""
    """Of the canvas, if it differs from the image's."""


class Catalogue:
    def __init__(self, path: PathLike) -> None:
        self.path, self._records = Path(path), dict[tuple[str, ...], Record]()
        layout = find_layout(self.path, ("image", *Record._fields))
        if not set(layout.columns) & set(Record._fields[:3]):
            raise InputError(f"{path} has none of the columns shelfmark, link and canvas.")
        for number, cells in table_rows(self.path, layout):
            named, origin = dict(zip(layout.columns, map(str.strip, cells), strict=False)), f"{path}, row {number}"
            if any(map(str.strip, cells[len(layout.columns) :])):
                raise InputError(
                    f"{origin} has {len(cells)} cells, not {len(layout.columns)}. Quote a cell with commas."
                )
            if (key := _parts(named.get("image", ""))) != ("image",):  # tables that were joined repeat their header
                record = _checked(Record(*(named.get(name, "") for name in Record._fields)), origin)
                if not key or self._records.setdefault(key, record) != record:
                    problem = f'gives "{named["image"]}" a second time' if key else "names no image"
                    raise InputError(f"{origin} {problem}.")

    def of(self, path: str, group: str = "") -> Record:
        """Of an image by its whole path. Each field is from the closest row that has it: the page's, then folders'."""
        found = [self._records[key] for key in (*_keys(_parts(path)), _parts(group)) if key in self._records]
        return Record(*(next(filter(None, values), "") for values in zip(*found, strict=True)))


def _checked(record: Record, origin: str) -> Record:
    for name in ADDRESSES:
        if (address := getattr(record, name)) and not _ADDRESS.fullmatch(address):
            raise InputError(f'{origin}: the {name} "{address[:60]}" must begin with https:// or http://.')
    if record.width and not re.fullmatch(r"[1-9][0-9]{0,6}", record.width):
        raise InputError(f'{origin}: the width "{record.width[:20]}" must be a whole number, with only digits.')
    addresses = {name: getattr(record, name).replace(" ", "%20") for name in ADDRESSES}
    return record._replace(shelfmark=clean(record.shelfmark), **addresses)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(own for own in unicodedata.normalize("NFC", name).replace("\\", "/").split("/") if own.strip("."))


def _keys(parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """
    >>> ["/".join(key) for key in _keys(("a", "b.pdf#page=2"))]
    ['a/b.pdf#page=2', 'b.pdf#page=2', 'a/b.pdf', 'b.pdf', 'a/b', 'b', 'a']
    """
    file = re.sub(r"#page=\d+$", "", parts[-1]) if parts else ""
    names = dict.fromkeys([*parts[-1:], file, PurePosixPath(file).stem])
    for path in (*((*parts[:-1], name) for name in names), *(parts[:end] for end in range(len(parts) - 1, 0, -1))):
        yield from (path[start:] for start in range(len(path)))

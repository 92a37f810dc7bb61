"""Telling whether an index has a page as it now is."""

import hashlib
import os
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from hmmocr.document import Frame, Page
from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS
from hmmocr.formats.database import storable
from hmmocr.formats.index_file import IndexFile, Source
from hmmocr.image.loading import load_grey


def source_of(page: Page, file: IndexFile, options: str) -> tuple[Source, Source | None]:
    """A page's as it is, and as the index has it. An image is hashed only if its size or date is new."""
    outlines = f"{options} {[(line.id, line.polygon, line.baseline) for line in page.lines]} {page.regions}"
    if (stored := file.names.stored_image(page.image)) is None:
        with suppress(InputError):  # reading will say what is wrong
            place = f"{hashlib.sha256(load_grey(page).tobytes()).hexdigest()}/"
            return Source(place, "", _digest(outlines)), file.source(place)
        return Source("", "", ""), None
    image = page.image.file if isinstance(page.image, Frame) else page.image
    assert isinstance(image, Path | zipfile.Path)
    place = storable("/".join([*stored["image"], str(stored["frame"][0] or "") if stored["frame"] else ""]))
    before = file.source(place)
    try:
        state = os.stat(image if isinstance(image, Path) else str(image.root.filename))
        stamp = _digest(f"{state.st_size} {state.st_mtime_ns} {page.name} {page.group} {outlines}")
        if before is not None and before.stamp == stamp:
            return before, before
        content = (
            _file_digest(image, state.st_mtime_ns) if isinstance(image, Path) else image.root.getinfo(image.at).CRC
        )
    except (*READ_ERRORS, KeyError, ValueError):  # reading will say what is wrong
        return Source(place, "", ""), None
    return Source(place, stamp, _digest(f"{content} {outlines}")), before


@lru_cache(1)  # the pages of one PDF come in a row
def _file_digest(path: Path, modified_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(storable(text).encode()).hexdigest()[:20]

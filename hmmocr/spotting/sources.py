"""Telling whether an index has a page as it now is."""

import hashlib
from contextlib import suppress

from hmmocr.document import Page
from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS
from hmmocr.formats.database import storable
from hmmocr.formats.folders import content_digest, on_disk
from hmmocr.formats.index_writer import IndexWriter, Source, place_of
from hmmocr.image.loading import load_grey


def source_of(page: Page, file: IndexWriter, options: str) -> tuple[Source, Source | None]:
    """A page's as it is, and as the index has it.

    Its image is hashed here only if the index has it with another size or date. A new one is left to its worker.
    """
    if page.file is None:
        with suppress(InputError):  # reading will say what is wrong
            place = f"{hashlib.sha256(load_grey(page).tobytes()).hexdigest()}/"
            return Source(place, "", _digest(_outlines(page, options))), file.source(place)
        return Source("", "", ""), None
    before = file.source(place := place_of(file.names.stored_image(page.image) or {}))
    try:
        state = on_disk(page.file).stat()
    except (OSError, ValueError):
        return Source(place, "", ""), None
    stamp = _digest(f"{state.st_size} {state.st_mtime_ns} {page.name} {page.group} {_outlines(page, options)}")
    if before is None:
        return Source(place, stamp, ""), None
    return before if before.stamp == stamp else with_digest(Source(place, stamp, ""), page, options), before


def with_digest(source: Source, page: Page, options: str) -> Source:
    with suppress(*READ_ERRORS, KeyError, ValueError):  # reading will say what is wrong
        if not source.digest and page.file is not None:
            return source._replace(digest=_digest(f"{content_digest(page.file)} {_outlines(page, options)}"))
    return source


def _outlines(page: Page, options: str) -> str:
    return f"{options} {[(line.id, line.polygon, line.baseline) for line in page.lines]} {page.regions}"


def _digest(text: str) -> str:
    return hashlib.sha256(storable(text).encode()).hexdigest()[:20]

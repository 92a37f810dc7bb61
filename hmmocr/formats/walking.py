"""What a folder holds, and which of its files speak for which images."""

from collections.abc import Iterator
from typing import NamedTuple

from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.class_folders import are_classes
from hmmocr.formats.corpora.fki import Corpus
from hmmocr.formats.corpora.pylaia import PylaiaTable
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX, transcript_names
from hmmocr.formats.folders import Listing, identity, is_image, listing
from hmmocr.formats.image_finder import ImageFinder
from hmmocr.formats.manifest import MANIFEST_SUFFIXES, is_ground_truth
from hmmocr.progress import log

MAX_TEXT_TABLES = 20  # a folder with more text files has one for each page


class Item(NamedTuple):
    path: FilePath
    label: str | None = None
    """The name of an image's class."""


def items_under(top: FilePath, finder: ImageFinder, on_error: ErrorHandler) -> list[Item]:
    """Tables, corpora, layout files, images, and PDF and ZIP files. A table speaks for all that lies below it."""
    items = list(_walk(top, finder, on_error, set()))
    suffixes = {item.path.suffix.lower() for item in items}
    # Exports come with a PDF of their pages, and folders keep the ZIP file that they were unpacked from.
    doubles = {".pdf"} if suffixes & {".xml"} else set()
    doubles |= {".zip"} if suffixes - {".zip"} else set()
    for item in items:
        if item.path.suffix.lower() in doubles:
            log.warning(f"{item.path} is not read, as it may repeat the other files. Name it if you mean it.")
    return [item for item in items if item.path.suffix.lower() not in doubles]


def _walk(folder: FilePath, finder: ImageFinder, on_error: ErrorHandler, visited: set[str]) -> Iterator[Item]:
    if identity(folder) in visited:
        return
    visited.add(identity(folder))
    try:
        folders, files = listing(folder)
        tables = [own for own in files if own.suffix.lower() in MANIFEST_SUFFIXES and is_ground_truth(own)]
        if len(tables) != 1 and Corpus.at(folder):
            yield Item(folder)
            return
        tables = tables or _text_tables(Listing(folders, files), finder)
        if len(tables) > 1:  # they may well be the training and the test split
            listed = ", ".join(own.name for own in tables)
            raise InputError(f"{folder} holds several manifests ({listed}). Name those that you mean.")
    except InputError as error:
        on_error(error)
        return
    if tables:
        yield Item(tables[0])
        return
    paired = {name for image in filter(is_image, files) for name in transcript_names(image)}
    for path in files:
        if is_image(path) or path.suffix.lower() in (".xml", ".pdf", ".zip"):
            yield Item(path)
        elif path.name.lower().endswith(TRANSCRIPT_SUFFIX) and path.name not in paired:
            on_error(InputError(f"{path} has no image beside it."))
    is_labelled = not any(own.suffix.lower() == ".xml" for own in files) and are_classes(
        list(map(finder.listing, folders))
    )
    for own in folders:
        for item in _walk(own, finder, on_error, visited):
            yield item._replace(label=own.name) if is_labelled else item


def _text_tables(own: Listing, finder: ImageFinder) -> list[FilePath]:
    texts = [path for path in own.files if path.suffix.lower() == ".txt"]
    if len(texts) > MAX_TEXT_TABLES or any(
        path.name.lower().endswith((TRANSCRIPT_SUFFIX, ".xml")) for path in own.files
    ):
        return []
    stems = {
        path.stem for folder in (own, *map(finder.listing, own.folders)) for path in folder.files if is_image(path)
    }
    return [path for path in texts if path.stem not in stems and PylaiaTable(path, finder).is_one()]

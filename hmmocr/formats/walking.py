"""What a folder holds, lazily, and which of its files must be looked at together."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from hmmocr.document import Place
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.class_folders import are_classes
from hmmocr.formats.corpora.fki import Corpus
from hmmocr.formats.corpora.pylaia import PylaiaTable
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX, transcript_names
from hmmocr.formats.folders import IMAGE_SUFFIXES, Listing, entries, identity, is_image, listing
from hmmocr.formats.image_finder import ImageFinder, loose
from hmmocr.formats.manifest import MANIFEST_SUFFIXES, is_ground_truth
from hmmocr.progress import log

MAX_TEXT_TABLES = 20  # a folder with more text files has one for each page
MAX_DEPTH = 100

Avoids = Callable[[FilePath], bool] | None
"""Tells what a folder holds that is no input, such as the output."""


class Item(NamedTuple):
    path: FilePath
    folder: str = ""
    """Of the file, from the top of the input."""
    label: str | None = None
    """The name of an image's class."""

    @property
    def place(self) -> Place:
        return Place(self.path, folder=self.folder)


class Walk:
    """Yields tables, corpora, layout files, images, and PDF and ZIP files. A table speaks for all below it.

    None marks a point that no layout file reaches across, so that what came before can be read.
    """

    def __init__(self, top: Item, finder: ImageFinder, on_error: ErrorHandler, avoids: Avoids) -> None:
        self.top, self.finder, self.on_error, self.avoids = top, finder, on_error, avoids or (lambda path: False)
        self._visited: set[str] = set()

    def __iter__(self) -> Iterator[Item | None]:
        for item in self._under(self.top, 0):
            if item is not None and self._may_repeat(item.path):
                log.warning(f"{item.path} is not read, as it may repeat the other files. Name it if you mean it.")
            else:
                yield item

    def _under(self, home: Item, depth: int) -> Iterator[Item | None]:
        try:
            listed = self._listing(home.path, depth)
            table = self._table(home.path, listed)
        except InputError as error:
            self.on_error(error.at(home.place))
            return
        if table is not None:
            yield home._replace(path=table)
            return
        folders, files = listed
        is_labelled = not any(map(is_xml, files)) and are_classes(folders, self.finder.listing)
        is_tied = not _has_only_pairs(files) or any(map(_has_only_layouts, folders))
        for _, alike in groupby(self._data_files(home, files), _first_name):
            yield from (home._replace(path=own) for own in alike)
            yield from [None] * (not is_tied)
        for own in folders:
            below = Item(own, posixpath.join(home.folder, own.name), own.name if is_labelled else None)
            yield from (item for item in self._under(below, depth + 1) if item or not is_tied)
        yield None

    def _listing(self, folder: FilePath, depth: int) -> Listing:
        if depth > MAX_DEPTH:
            raise InputError(f"{folder} lies over {MAX_DEPTH} folders deep.")
        if identity(folder) in self._visited:
            log.warning(f"{folder} is not read, as a link has already led to that folder.")
            return Listing([], [])
        self._visited.add(identity(folder))
        return Listing(*([own for own in paths if not self.avoids(own)] for paths in listing(folder)))

    def _table(self, folder: FilePath, listed: Listing) -> FilePath | None:
        tables = [own for own in listed.files if own.suffix.lower() in MANIFEST_SUFFIXES and is_ground_truth(own)]
        if len(tables) != 1 and Corpus.at(folder):
            return folder
        if len(tables := tables or _text_tables(listed, self.finder)) > 1:  # they may be a training and a test split
            names = ", ".join(own.name for own in tables)
            raise InputError(f"{folder} holds several manifests ({names}). Name those that you mean.")
        return next(iter(tables), None)

    def _data_files(self, home: Item, files: list[FilePath]) -> Iterator[FilePath]:
        if unpaired := {own.name for own in files if own.name.lower().endswith(TRANSCRIPT_SUFFIX)}:
            unpaired.difference_update(name for image in filter(is_image, files) for name in transcript_names(image))
        for path in files:
            if is_image(path) or path.suffix.lower() in (".xml", ".pdf", ".zip"):
                yield path
            elif path.name in unpaired:
                self.on_error(InputError(f"{path} has no image beside it."))

    def _may_repeat(self, path: FilePath) -> bool:
        """Exports come with a PDF of their pages, and folders keep the ZIP file that they were unpacked from."""
        suffix = path.suffix.lower()
        return (suffix == ".pdf" and self._has_layouts) or (suffix == ".zip" and self._has_unpacked_data)

    @cached_property
    def _has_layouts(self) -> bool:
        return any(map(_is_layout, self._all_files(self.top.path, {".xml"}, set())))

    @cached_property
    def _has_unpacked_data(self) -> bool:
        return any(self._all_files(self.top.path, IMAGE_SUFFIXES | {".xml", ".pdf"}, set()))

    def _all_files(
        self, folder: FilePath, suffixes: frozenset[str] | set[str], visited: set[str], depth: int = 0
    ) -> Iterator[FilePath]:
        if identity(folder) not in visited and depth <= MAX_DEPTH:
            visited.add(identity(folder))
            with suppress(InputError):  # the walk names it
                for name, has_more in entries(folder):
                    if (has_more or posixpath.splitext(name)[1].lower() in suffixes) and not self.avoids(folder / name):
                        own = folder / name
                        yield from self._all_files(own, suffixes, visited, depth + 1) if has_more else [own]


def is_xml(path: FilePath) -> bool:
    return path.suffix.lower() == ".xml"


def _is_layout(path: FilePath) -> bool:
    if not is_xml(path):
        return False
    from hmmocr.formats.layout.reading import is_layout  # lines and manifests need not wait for it

    return is_layout(path)


def _first_name(path: FilePath) -> str:
    """
    >>> from pathlib import Path
    >>> _first_name(Path("F 12.alto.xml"))
    'f12'
    """
    return loose(path.name.partition(".")[0])


def _has_only_pairs(files: list[FilePath]) -> bool:
    """Whether each layout file has an image of its name beside it."""
    layouts = list(filter(is_xml, files))
    names = {_first_name(own) for own in files if is_image(own)} if layouts else set()
    return not any(_is_layout(own) for own in layouts if _first_name(own) not in names)


def _has_only_layouts(folder: FilePath) -> bool:
    """As the folder `page` of an export has, whose images lie one folder up or in a folder beside it."""
    layouts: list[str] = []
    with suppress(InputError):
        for name, has_more in entries(folder):
            if has_more or is_image(folder / name):
                return False
            layouts += [name] * (len(layouts) < 5 and name.lower().endswith(".xml"))
    return any(_is_layout(folder / name) for name in layouts)


def _text_tables(own: Listing, finder: ImageFinder) -> list[FilePath]:
    texts = [path for path in own.files if path.suffix.lower() == ".txt"]
    has_other_texts = any(path.name.lower().endswith((TRANSCRIPT_SUFFIX, ".xml")) for path in own.files)
    if not 0 < len(texts) <= MAX_TEXT_TABLES or has_other_texts:
        return []
    tables = [path for path in texts if PylaiaTable(path, finder).is_one()]
    near = (own, *map(finder.listing, own.folders)) if tables else ()
    stems = {path.stem for folder in near for path in folder.files if is_image(path)}
    return [path for path in tables if path.stem not in stems]

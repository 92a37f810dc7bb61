"""The pages of files and folders, lazily."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hmmocr.document import Frame, Line, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.fki import CorpusFinder
from hmmocr.formats.corpora.pylaia import PylaiaTable
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX, find_transcript, transcribed
from hmmocr.formats.failure_list import SUFFIX as FAILURES_SUFFIX
from hmmocr.formats.failure_list import failed_parts
from hmmocr.formats.folders import identity, is_folder, is_image, open_zip, parent_of
from hmmocr.formats.image_finder import ImageFinder
from hmmocr.formats.manifest import MANIFEST_SUFFIXES, read_manifest
from hmmocr.formats.review_file import SUFFIX as REVIEW_SUFFIX
from hmmocr.formats.review_file import ReviewFile
from hmmocr.formats.walking import Avoids, Item, Walk, is_xml
from hmmocr.image.loading import PAGED_SUFFIXES, frames_of
from hmmocr.text.tokens import clean

LOOK_AHEAD = 300  # files, at least, among which doubles are looked for


class FileReader:
    def __init__(self, on_error: ErrorHandler, avoids: Avoids) -> None:
        self.on_error, self.avoids, self.images, self.corpora = on_error, avoids, ImageFinder(), CorpusFinder()
        self.used_truths: set[str] = set()

    def pages(self, paths: Sequence[Path]) -> Iterator[Page]:
        return (page for item in self._all_items(paths) for page in self._pages(item))

    def unopened(self, paths: Sequence[Path]) -> Iterator[Callable[[], list[Page]]]:
        """For each page, what gets it. That is enough to count them, or to pick a few."""
        for item in self._all_items(paths):
            if is_xml(item.path) or (is_image(item.path) and item.path.suffix.lower() not in PAGED_SUFFIXES):
                yield lambda item=item: list(self._pages(item))  # type: ignore[misc]
            else:
                yield from ([page].copy for page in self._pages(item))

    def _all_items(self, paths: Sequence[Path]) -> Iterator[Item]:
        waiting: list[Item] = []
        for item in (own for top in _tops(paths) for own in self._items(top)):
            if item is not None:
                waiting.append(item)
            elif len(waiting) >= LOOK_AHEAD:
                yield from self._without_doubles(waiting, paths)
                waiting = []
                self.images.forget_unused()
        yield from self._without_doubles(waiting, paths)

    def _without_doubles(self, items: list[Item], named: Sequence[FilePath]) -> list[Item]:
        if not any(is_xml(item.path) for item in items) or (len(items) == 1 and items[0].path in named):
            return items
        from hmmocr.formats.doubles import without_doubles  # lines and manifests need not wait for it

        return without_doubles(items, self.images, set(named))

    def _items(self, top: Item) -> Iterator[Item | None]:
        try:
            if _is_zip(top.path):
                top = top._replace(path=open_zip(Path(str(top.path))))
            corpus = self.corpora.around(parent_of(top.path), 3) if is_folder(top.path) and top.path.name else None
            if not is_folder(top.path) or (corpus is not None and corpus.pages(top.path) is not None):
                yield top
                return
        except InputError as error:
            self.on_error(error.at(top.place))
            return
        is_empty = True

        def report(error: InputError) -> None:
            nonlocal is_empty
            is_empty = False
            self.on_error(error)

        for item in Walk(top, self.images, report, self.avoids):
            is_empty &= item is None
            if item is not None and _is_zip(item.path):
                yield from self._items(item._replace(folder=posixpath.join(item.folder, item.path.stem)))
            else:
                yield item
        if is_empty and corpus is not None:
            outlines = [top._replace(path=own) for own in self.images.listing(top.path).files if own.suffix == ".svg"]
            is_empty = not outlines
            yield from outlines
        if is_empty:
            self.on_error(InputError(f"{top.path} holds no image, no layout file and no manifest."))

    def _pages(self, item: Item) -> Iterator[Page]:
        try:
            if item.path.suffix.lower() == FAILURES_SUFFIX and isinstance(item.path, Path):
                yield from self._failed_pages(item.path)
            else:
                yield from (_placed(page, item) for page in self._read(item))
        except InputError as error:
            self.on_error(error.at(item.place))

    def _failed_pages(self, path: Path) -> Iterator[Page]:
        for (file, folder), parts in failed_parts(path).items():
            items = list(filter(None, self._items(Item(file, folder))))
            for item in self._without_doubles(items, [file]):
                if item.path.suffix.lower() != FAILURES_SUFFIX:
                    yield from (page for page in self._pages(item) if parts & {"", page.place.part})

    def _read(self, item: Item) -> Iterator[Page]:
        path, suffix = item.path, item.path.suffix.lower()
        if is_folder(path):
            corpus = self.corpora.around(path)
            yield from (corpus and corpus.pages(path)) or ()
        elif suffix in MANIFEST_SUFFIXES:
            yield from read_manifest(path, lambda error: self.on_error(error.at(item.place)))
        elif suffix == REVIEW_SUFFIX and isinstance(path, Path):
            yield from ReviewFile(path).pages()
        elif suffix == ".xml":
            from hmmocr.formats.layout.reading import LayoutFile  # lines and manifests need not wait for it

            yield LayoutFile(path, self.images).page()
        elif suffix == ".svg":
            from hmmocr.formats.corpora.svg_outlines import read_outlines

            corpus = self.corpora.around(parent_of(path))
            yield read_outlines(path, self.images, corpus.text_of if corpus else lambda id: None)
        elif path.name.lower().endswith(TRANSCRIPT_SUFFIX):
            raise InputError(f"{path} is a transcript. Name its image or its folder instead.")
        elif suffix == ".txt":
            corpus = self.corpora.around(parent_of(path))
            yield from (corpus and corpus.pages(path)) or PylaiaTable(path, self.images).pages()
        else:
            yield from self._image_pages(item)

    def _image_pages(self, item: Item) -> Iterator[Page]:
        path = item.path
        if (frames := frames_of(path) if not isinstance(path, Path) or os.path.exists(path) else [path]) != [path]:
            yield from (Page(f"{path}#page={own.number + 1}", own) for own in frames if isinstance(own, Frame))
        elif (transcript := find_transcript(path)) is not None:
            if transcript.suffix == ".tru":  # its image comes in several formats
                if identity(transcript) in self.used_truths:
                    return
                self.used_truths.add(identity(transcript))
            yield transcribed(path, transcript)
        else:
            corpus = self.corpora.around(parent_of(path)) if is_image(path) else None
            yield from (corpus and corpus.pages(path)) or [
                Page(str(path), path, (Line(item.label and clean(item.label)),))
            ]


def _tops(paths: Sequence[Path]) -> list[Item]:
    """Of several folders, each keeps its name in the output, or as much of its path as tells them apart."""
    trees = {own: Path(os.path.abspath(own)) for own in paths if is_folder(own) or _is_zip(own)}
    trees = {own: whole.with_suffix("") if _is_zip(own) else whole for own, whole in trees.items()}
    if len(set(trees.values())) < 2:
        return list(map(Item, paths))
    for depth in range(1, max(len(own.parts) for own in trees.values())):
        names = {own: "/".join(whole.parts[1:][-depth:]) for own, whole in trees.items()}
        if len(set(names.values())) == len(set(trees.values())):
            break
    return [Item(own, names.get(own, "")) for own in paths]


def _placed(page: Page, item: Item) -> Page:
    folder, image = item.folder, page.file
    if page.source is not None and image is not None and parent_of(image) != (home := parent_of(item.path)):
        is_above = parent_of(home) in (parent_of(image), parent_of(parent_of(image)))
        folder = posixpath.dirname(folder) if is_above else folder  # so that the folder `page` of an export goes
    if page.source is not None and page.source.file == item.path:
        part = ""
    elif image == item.path:
        part = str(page.image.number + 1) if isinstance(page.image, Frame) else ""
    else:
        part = page.name if item.path.suffix.lower() in MANIFEST_SUFFIXES else page.stem
    return replace(page, place=item.place._replace(part=part, folder=folder))


def _is_zip(path: FilePath) -> bool:
    return isinstance(path, Path) and path.suffix.lower() == ".zip" and not os.path.isdir(path)

"""The pages of files and folders. A page that several files describe is read once."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hmmocr.document import Frame, Line, Page
from hmmocr.errors import ErrorHandler, InputError
from hmmocr.files import FilePath
from hmmocr.formats.corpora.fki import CorpusFinder
from hmmocr.formats.corpora.pylaia import PylaiaTable
from hmmocr.formats.corpora.transcripts import TRANSCRIPT_SUFFIX, find_transcript, transcribed
from hmmocr.formats.folders import identity, is_image, open_zip, parent_of
from hmmocr.formats.image_finder import ImageFinder, loose
from hmmocr.formats.manifest import MANIFEST_SUFFIXES, read_manifest
from hmmocr.formats.review_file import SUFFIX as REVIEW_SUFFIX
from hmmocr.formats.review_file import ReviewFile
from hmmocr.formats.walking import Item, items_under
from hmmocr.image.loading import frames_of
from hmmocr.progress import log
from hmmocr.text.tokens import clean

SIDE_FILES = "mets", "metadata", "doc"  # of an export


class _Claim(NamedTuple):
    """Of two layout files for one image, the one with more text wins, and then PAGE, which holds more."""

    n_characters: int
    n_lines: int
    is_page_xml: bool


class FileReader:
    def __init__(self, on_error: ErrorHandler) -> None:
        self.on_error, self.images, self.corpora = on_error, ImageFinder(), CorpusFinder()
        self.used_truths: set[str] = set()

    def pages(self, paths: Sequence[Path]) -> Iterator[Page]:
        items = [item for path in paths for item in self._items(path)]
        for item in self._without_doubles(items, named=set(map(str, paths))):
            try:
                yield from self._read(item)
            except InputError as error:
                self.on_error(error)

    def _items(self, path: FilePath) -> list[Item]:
        try:
            if _is_zip(path):
                path = open_zip(Path(str(path)))
            if not _is_folder(path):
                return [Item(path)]
            corpus = self.corpora.around(parent_of(path), 3) if path.name else None
            if corpus is not None and corpus.pages(path) is not None:
                return [Item(path)]
            errors: list[InputError] = []
            items = items_under(path, self.images, errors.append)
            if not items and corpus is not None:
                items = [Item(own) for own in self.images.listing(path).files if own.suffix == ".svg"]
            if not items and not errors:
                raise InputError(f"{path} holds no image, no layout file and no manifest.")
        except InputError as error:
            items, errors = [], [error]
        for own in errors:
            self.on_error(own)
        return [inner for item in items for inner in (self._items(item.path) if _is_zip(item.path) else [item])]

    def _without_doubles(self, items: list[Item], named: set[str]) -> list[Item]:
        """Drop the images that a layout file speaks for, and all but one layout file for each image."""
        layouts = [item.path for item in items if item.path.suffix.lower() == ".xml" and not _is_folder(item.path)]
        if not layouts or len(items) == 1:
            return items
        from hmmocr.formats.layout.reading import LayoutFile, NoLayout

        by_image: dict[str, list[FilePath]] = {}
        skipped: set[str] = set()
        for path in layouts:
            try:
                file = LayoutFile(path, self.images)
                found, key = (
                    file.found,
                    loose(file.document.image_name) + identity(parent_of(parent_of(path))) + loose(path.stem),
                )
                by_image.setdefault(key if found.image is None else identity(found.image), []).append(path)
            except InputError as error:  # it is named in its turn
                if path.stem.lower() in SIDE_FILES or (isinstance(error, NoLayout) and str(path) not in named):
                    skipped.add(identity(path))
                    continue
                found = self.images.find(path)
            skipped |= {identity(image) for image in (found.image, *found.copies) if image is not None}
        for paths in by_image.values():
            if len(rivals := list({identity(path): path for path in paths}.values())) > 1:
                best = max(rivals, key=self._claim)
                others = [path for path in rivals if path is not best]
                log.warning(f"{best} is used, and not {' or '.join(map(str, others))}, which describes the same page.")
                skipped |= set(map(identity, others))
        kept = {
            (identity(item.path) if item.path.suffix.lower() == ".xml" else place): item
            for place, item in enumerate(items)
        }
        return [item for item in kept.values() if identity(item.path) not in skipped]

    def _claim(self, path: FilePath) -> _Claim:
        from hmmocr.formats.layout.reading import LayoutFile

        try:
            page = LayoutFile(path, self.images).page()
        except InputError:
            return _Claim(-1, 0, False)
        n_characters = len("".join((page.text or "").split()))
        return _Claim(n_characters, len(page.lines), page.source is not None and page.source.dialect == "page")

    def _read(self, item: Item) -> Iterator[Page]:
        path, suffix = item.path, item.path.suffix.lower()
        if _is_folder(path):
            corpus = self.corpora.around(path)
            yield from (corpus and corpus.pages(path)) or ()
        elif suffix in MANIFEST_SUFFIXES:
            yield from read_manifest(path, self.on_error)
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


def _is_folder(path: FilePath) -> bool:
    return os.path.isdir(path) if isinstance(path, Path) else path.is_dir()


def _is_zip(path: FilePath) -> bool:
    return isinstance(path, Path) and path.suffix.lower() == ".zip" and not os.path.isdir(path)

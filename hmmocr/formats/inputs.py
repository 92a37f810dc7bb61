"""From whatever the user names as data to pages."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL.Image import Image

from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, stop
from hmmocr.files import PathLike
from hmmocr.formats.file_reader import FileReader
from hmmocr.formats.folders import IMAGE_SUFFIXES
from hmmocr.formats.manifest import MANIFEST_SUFFIXES
from hmmocr.formats.walking import Avoids
from hmmocr.text.tokens import clean

Source = PathLike | Page | Image | np.ndarray
Data = Source | Iterable[Source | tuple[Source, str]]


def read(data: Data, *, regions: Collection[str] = (), on_error: ErrorHandler = stop) -> list[Page]:
    """The pages of manifests, images, layout files, corpora, folders, PIL images, arrays and `(image, text)` pairs.

    `regions` keeps only the zones of these types. No image is decoded yet.
    """
    return [page.only(kinds_of(regions)) for page in iter_pages(data, on_error)]


def kinds_of(regions: Collection[str] | None) -> list[str]:
    """
    >>> kinds_of("MainZone, heading"), kinds_of(["a,b", "c"])
    (['MainZone', 'heading'], ['a', 'b', 'c'])
    """
    given = [regions] if isinstance(regions, str) else regions or ()
    return [kind.strip() for own in given for kind in own.split(",") if kind.strip()]


def sources_of(data: Data) -> Iterable[Source | tuple[Source, str]]:
    return [data] if isinstance(data, str | os.PathLike | Page | Image | np.ndarray) else data


def iter_pages(data: Data, on_error: ErrorHandler, avoids: Avoids = None) -> Iterator[Page]:
    reader = FileReader(on_error, avoids)
    for own in _paths_and_pages(data):
        yield from [own] if isinstance(own, Page) else reader.pages(own)


def unopened_pages(data: Data, on_error: ErrorHandler, avoids: Avoids = None) -> Iterator[Callable[[], list[Page]]]:
    """For each page, what gets it. Layout files are not parsed."""
    reader = FileReader(on_error, avoids)
    for own in _paths_and_pages(data):
        yield from [[own].copy] if isinstance(own, Page) else reader.unopened(own)


def _paths_and_pages(data: Data) -> Iterator[list[Path] | Page]:
    for are_paths, group in groupby(enumerate(sources_of(data), 1), lambda own: isinstance(own[1], str | os.PathLike)):
        if are_paths:
            yield [Path(path) for _, path in group]  # type: ignore[arg-type]
        else:
            yield from (_given_page(item, number) for number, item in group)


def is_transcribed_data(path: Path) -> bool:
    """Whether a path is an image, a manifest, a layout file or a ZIP file, or a folder that holds one."""
    paths = path.rglob("[!.]*") if path.is_dir() else [path]
    return any(own.suffix.lower() in IMAGE_SUFFIXES | MANIFEST_SUFFIXES | {".xml", ".zip", ".review"} for own in paths)


def _given_page(item: Source | tuple[Source, str], number: int) -> Page:
    source, text = item if isinstance(item, tuple) else (item, None)
    if isinstance(source, Page):
        return source if text is None else replace(source, lines=(Line(clean(text)),))
    line = Line(text and clean(text))
    if isinstance(source, Image | np.ndarray):
        return Page(f"image {number}", source, (line,))
    return Page(str(source), Path(source), (line,))

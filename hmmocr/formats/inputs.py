"""From whatever the user names as data to pages."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL.Image import Image

from hmmocr.document import Line, Page
from hmmocr.errors import ErrorHandler, InputError, stop
from hmmocr.files import PathLike, open_text
from hmmocr.formats.manifest import IMAGE_SUFFIXES, MANIFEST_SUFFIXES, is_ground_truth, read_manifest
from hmmocr.text.tokens import clean

TRANSCRIPT_SUFFIX = ".gt.txt"

Source = PathLike | Page | Image | np.ndarray
Data = Source | Iterable[Source | tuple[Source, str]]


def read(data: Data, *, on_error: ErrorHandler = stop) -> list[Page]:
    """The pages of manifests, images, folders, PIL images, arrays and `(image, text)` pairs.

    An image file's text is taken from the `.gt.txt` file beside it. No image is opened yet.
    """
    return list(iter_pages(data, on_error))


def sources_of(data: Data) -> Iterable[Source | tuple[Source, str]]:
    return [data] if isinstance(data, str | os.PathLike | Page | Image | np.ndarray) else data


def iter_pages(data: Data, on_error: ErrorHandler) -> Iterator[Page]:
    for number, item in enumerate(sources_of(data), 1):
        source, text = item if isinstance(item, tuple) else (item, None)
        if isinstance(source, Page):
            yield source if text is None else replace(source, lines=(Line(clean(text)),))
        elif isinstance(source, Image | np.ndarray):
            yield Page(f"image {number}", source, (Line(text and clean(text)),))
        elif text is not None:
            yield Page(str(source), Path(source), (Line(clean(text)),))
        elif os.path.isdir(source):
            yield from _read_folder(Path(source), on_error)
        else:
            yield from _read_file(Path(source), on_error)


def is_transcribed_data(path: Path) -> bool:
    """Whether a path is an image or a manifest, or a folder that holds one."""
    paths = path.rglob("[!.]*") if path.is_dir() else [path]
    return any(own.suffix.lower() in IMAGE_SUFFIXES | MANIFEST_SUFFIXES for own in paths)


def _read_file(path: Path, on_error: ErrorHandler) -> Iterator[Page]:
    try:
        if path.suffix.lower() in MANIFEST_SUFFIXES:
            yield from read_manifest(path, on_error)
        elif path.name.lower().endswith(TRANSCRIPT_SUFFIX):
            raise InputError(f"{path} is a transcript. Name its image or its folder instead.")
        else:
            yield Page(str(path), path, (Line(_read_transcript(path)),))
    except InputError as error:
        on_error(error)


def _read_folder(top: Path, on_error: ErrorHandler) -> Iterator[Page]:
    """The pages of all images under `top`, or of the manifest that speaks for them."""

    def unreadable(error: OSError) -> None:
        on_error(InputError(f"{error.filename} cannot be read: {error.strerror}."))

    is_empty, visited = True, set()
    for folder, subfolders, names in os.walk(top, onerror=unreadable, followlinks=True):
        visited.add(os.path.realpath(folder))
        subfolders[:] = [name for name in visible(subfolders) if os.path.realpath(Path(folder, name)) not in visited]
        paths = [Path(folder, name) for name in visible(names)]
        files = [path for path in paths if path.suffix.lower() in MANIFEST_SUFFIXES and is_ground_truth(path)]
        if len(files) > 1:  # they may well be the training and the test split
            listed = ", ".join(path.name for path in files)
            on_error(InputError(f"{folder} holds several manifests ({listed}). Name those that you mean."))
            is_empty, files = False, []
            subfolders.clear()
        elif files:
            subfolders.clear()
        else:
            files = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
            paired = {transcript for image in files for transcript in _transcript_paths(image)}
            for path in paths:
                if path.name.lower().endswith(TRANSCRIPT_SUFFIX) and path not in paired:
                    on_error(InputError(f"{path} has no image beside it."))
        for path in files:
            is_empty = False
            yield from _read_file(path, on_error)
    if is_empty:
        on_error(InputError(f"{top} holds no image and no manifest."))


def visible(names: list[str]) -> list[str]:
    """In natural order, so that line 2 comes before line 10."""

    def natural(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name

    return sorted((name for name in names if not name.startswith((".", "__MACOSX"))), key=natural)


def _transcript_paths(image: Path) -> list[Path]:
    """Where the text of `0001.bin.png` may be: `0001.bin.png.gt.txt`, `0001.bin.gt.txt` or `0001.gt.txt`."""
    stems = [image.name, image.stem, re.sub(r"\.(bin|nrm|raw)$", "", image.stem)]
    suffixes = TRANSCRIPT_SUFFIX, ".gt.TXT", ".GT.TXT"
    return [image.parent / (stem + suffix) for stem in dict.fromkeys(stems) for suffix in suffixes]


def _read_transcript(image: Path) -> str | None:
    for path in filter(os.path.exists, _transcript_paths(image)):
        with open_text(path) as file:
            return clean(file.read())
    return None

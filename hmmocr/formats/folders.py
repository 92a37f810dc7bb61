"""Listing folders, on disk or inside a ZIP file."""

import hashlib
import os
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS, FilePath, Version, cause_of

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".j2k", ".jpx", ".jpf"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
HIDDEN = ".", "__MACOSX"


class Listing(NamedTuple):
    folders: list[FilePath]
    files: list[FilePath]


def is_image(path: FilePath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def listing(folder: FilePath) -> Listing:
    """What is not hidden, in natural order."""
    has_more = dict(entries(folder))
    names = visible(list(has_more))
    return Listing(
        [folder / name for name in names if has_more[name]], [folder / name for name in names if not has_more[name]]
    )


def entries(folder: FilePath) -> Iterator[tuple[str, bool]]:
    """Lazily and in no order: each name that is not hidden, and whether it is a folder."""
    if isinstance(folder, zipfile.Path):
        yield from (own for own in _zip_index(folder.root)[folder.at].items() if not own[0].startswith(HIDDEN))
        return
    try:
        with os.scandir(folder) as found:
            for entry in found:
                if not entry.name.startswith(HIDDEN):
                    yield entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} cannot be read: {cause_of(error)}.") from None


def visible(names: list[str]) -> list[str]:
    """In natural order, so that line 2 comes before line 10."""

    def natural(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name

    return sorted((name for name in names if not name.startswith(HIDDEN)), key=natural)


def is_folder(path: FilePath) -> bool:
    return os.path.isdir(path) if isinstance(path, Path) else path.is_dir()


def present(folder: FilePath, names: Iterable[str]) -> list[str]:
    """Those that it holds. Making a `Path` of each would take longer than asking."""
    if isinstance(folder, zipfile.Path):
        return [name for name in names if (folder / name).exists()]
    return [name for name in names if os.path.exists(f"{folder}/{name}")]


def on_disk(file: FilePath) -> Path:
    """The file itself, or the ZIP file that holds it."""
    return file if isinstance(file, Path) else Path(str(file.root.filename))


def open_zip(path: Path) -> zipfile.Path:
    try:
        return zipfile.Path(path)
    except READ_ERRORS as error:
        raise InputError(f"{path} cannot be read: {cause_of(error)}.") from None


def beside(path: FilePath, relative: str) -> FilePath:
    """A path as a file spells it, from that file's folder."""
    relative = relative.replace("\\", "/")
    if isinstance(path, zipfile.Path):
        return zipfile.Path(path.root, posixpath.normpath(posixpath.join(posixpath.dirname(path.at), relative)))
    return path.parent / relative


def parent_of(path: FilePath) -> FilePath:
    """Also above where a relative path begins."""
    if isinstance(path, Path):
        return Path(os.path.abspath(path)).parent if path.name in ("", "..") else path.parent
    return cast(FilePath, path.parent)


def identity(path: FilePath) -> str:
    """The same however a path is spelled. A link to a file is a file of its own."""
    if not isinstance(path, Path):
        return str(path)
    return os.path.realpath(path) if os.path.isdir(path) else os.path.join(os.path.realpath(path.parent), path.name)


def content_digest(file: FilePath) -> str:
    return _digest(Version.of(file)) if isinstance(file, Path) else str(file.root.getinfo(file.at).CRC)


@lru_cache(1)  # the pages of one PDF come in a row
def _digest(file: Version) -> str:
    with open(file.path, "rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


@lru_cache(4)
def _zip_index(archive: zipfile.ZipFile) -> dict[str, dict[str, bool]]:
    index: dict[str, dict[str, bool]] = defaultdict(dict)
    for name in archive.namelist():
        folder, _, last = name.rstrip("/").rpartition("/")
        index[folder and f"{folder}/"][last] = name.endswith("/")
    return index

"""Listing folders, on disk or inside a ZIP file."""

import os
import posixpath
import re
import zipfile
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS, FilePath, cause_of

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".j2k", ".jpx", ".jpf"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)


class Listing(NamedTuple):
    folders: list[FilePath]
    files: list[FilePath]


def is_image(path: FilePath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def listing(folder: FilePath) -> Listing:
    """What is not hidden, in natural order."""
    if isinstance(folder, zipfile.Path):
        is_folder = _zip_index(folder.root)[folder.at]
    else:
        try:
            with os.scandir(folder) as entries:
                is_folder = {
                    entry.name: os.path.isdir(entry) if entry.is_symlink() else entry.is_dir() for entry in entries
                }
        except OSError as error:
            raise InputError(f"{folder} cannot be read: {cause_of(error)}.") from None
    names = visible(list(is_folder))
    return Listing(
        [folder / name for name in names if is_folder[name]], [folder / name for name in names if not is_folder[name]]
    )


def visible(names: list[str]) -> list[str]:
    """In natural order, so that line 2 comes before line 10."""

    def natural(name: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name

    return sorted((name for name in names if not name.startswith((".", "__MACOSX"))), key=natural)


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
    return os.path.realpath(path) if isinstance(path, Path) else str(path)


@lru_cache(4)
def _zip_index(archive: zipfile.ZipFile) -> dict[str, dict[str, bool]]:
    index: dict[str, dict[str, bool]] = defaultdict(dict)
    for name in archive.namelist():
        folder, _, last = name.rstrip("/").rpartition("/")
        index[folder and f"{folder}/"][last] = name.endswith("/")
    return index

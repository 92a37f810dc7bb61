"""What reviews and indexes share: an SQLite file that knows its format, and names files from its own folder."""

import os
import sqlite3
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from hmmocr.document import Frame, ImageSource
from hmmocr.errors import InputError
from hmmocr.files import FilePath
from hmmocr.formats.folders import on_disk, open_zip

DAMAGE = sqlite3.Error, zlib.error, ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError
"""SQLite keeps no checksums, so a damaged row may hold anything."""


def cause_of_damage(error: BaseException) -> str:
    return str(error) if isinstance(error, sqlite3.Error) else f"it is damaged ({error!r:.100})"


class Format(NamedTuple):
    name: str
    application_id: int
    version: int

    @property
    def pragmas(self) -> str:
        return f"PRAGMA application_id = {self.application_id}; PRAGMA user_version = {self.version};"

    def check(self, database: sqlite3.Connection, path: Path) -> None:
        kind, version = (database.execute(f"PRAGMA {own}").fetchone()[0] for own in ("application_id", "user_version"))
        has_code = database.execute("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')").fetchone()
        if kind != self.application_id or has_code:
            raise InputError(f"{path} is not an hmmocr {self.name}.")
        if version > self.version:
            raise InputError(f"{path} was written by a newer hmmocr, so upgrade hmmocr to open it.")


def storable(text: str) -> str:
    """A file's name may have bytes that are no UTF-8, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()


class FileNames:
    """Relative to a database, so that it and the collection can move together."""

    def __init__(self, database: Path) -> None:
        self.folder, self._archives, self._folders = database.resolve().parent, dict[Path, Any](), dict[Path, str]()

    def stored(self, file: FilePath) -> list[str]:
        """A path, and then the member if that is a ZIP file."""
        if isinstance(file, zipfile.Path):
            return [*self.stored(on_disk(file)), file.at]
        if file.parent not in self._folders:
            self._folders[file.parent] = os.path.relpath(file.parent.resolve(), self.folder)
        return [Path(self._folders[file.parent], file.name).as_posix()]

    def file(self, stored: list[str]) -> FilePath:
        path = Path(os.path.normpath(self.folder / stored[0]))
        if len(stored) > 1 and path not in self._archives:
            self._archives[path] = open_zip(path)
        return self._archives[path] / stored[1] if len(stored) > 1 else path

    def stored_image(self, image: ImageSource) -> dict[str, Any] | None:
        """None for an image that is no file."""
        file, frame = (image.file, image[1:]) if isinstance(image, Frame) else (image, None)
        return {"image": self.stored(file), "frame": frame} if isinstance(file, Path | zipfile.Path) else None

    def image(self, stored: dict[str, Any]) -> FilePath | Frame:
        file = self.file(stored["image"])
        return Frame(file, *stored["frame"]) if stored["frame"] else file

"""Reading text files and replacing files safely."""

import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from hmmocr.errors import HmmocrError, InputError, UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike] | None
FilePath = Path | zipfile.Path

READ_ERRORS = OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError  # the last, if a ZIP has a password


def cause_of(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it does not exist"
    return getattr(error, "strerror", None) or str(error).rstrip(".")


def paths_of(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


@contextmanager
def open_text(path: FilePath, encoding: str = "utf-8-sig") -> Iterator[IO[str]]:
    """Open UTF-8 text, and turn a failure to read it into a message that names the file."""
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except READ_ERRORS as error:
        raise InputError(f"{path} cannot be read: {cause_of(error)}.") from None


def check_output(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that would destroy an input."""
    path = Path(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists():
        for source in inputs:
            if isinstance(source, str | os.PathLike) and os.path.exists(source) and path.samefile(source):
                raise UsageError(f"{path} is also an input. Choose another name for the output.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not _is_stream(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise HmmocrError(f"{path} cannot be written: {folder} is not a writable folder.")


@contextmanager
def replacing(path: PathLike, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Write a file that takes the place of `path` only once it is whole and on the disk."""
    as_text = {"mode": "w", "encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    options: dict[str, Any] = {"mode": "wb"} if binary else as_text
    try:
        if _is_stream(Path(path)):
            with open(path, **options) as file:
                yield file
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with open(draft, **options) as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HmmocrError(f"{path} cannot be written: {error.strerror}.") from None


def _is_stream(path: Path) -> bool:
    """Devices and pipes, such as /dev/stdout, are written to and never replaced."""
    return path.is_char_device() or path.is_fifo()

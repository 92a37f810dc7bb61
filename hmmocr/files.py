"""Reading text files and replacing files safely."""

import hashlib
import os
import stat
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from hmmocr.errors import HmmocrError, InputError, UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike] | None
FilePath = Path | zipfile.Path

READ_ERRORS = OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError  # the last, if a ZIP has a password
_AS_TEXT = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


def cause_of(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it does not exist"
    return getattr(error, "strerror", None) or str(error).rstrip(".")


class Version(NamedTuple):
    """Of a file, as the key of what was made from it. One that is no plain file equals no other."""

    path: PathLike
    state: object

    @classmethod
    def of(cls, path: PathLike) -> "Version":
        with suppress(OSError, ValueError):
            if stat.S_ISREG((state := os.stat(path)).st_mode):
                return cls(path, (state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
        return cls(path, object())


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
    if not is_stream(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise HmmocrError(f"{path} cannot be written: {folder} is not a writable folder.")


@contextmanager
def replacing(path: PathLike, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Write a file that takes the place of `path` only once it is whole and on the disk."""
    options: dict[str, Any] = {} if binary else _AS_TEXT
    with _writing(path):
        if is_stream(Path(path)):
            with open(path, "wb" if binary else "w", **options) as file:
                yield file
            return
        with drafting(path) as draft, open(draft, "wb" if binary else "w", **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


def output_file(path: PathLike | None, *, binary: bool = False) -> AbstractContextManager[IO[Any]]:
    """As `replacing`, or else standard output."""
    return nullcontext(sys.stdout.buffer if binary else sys.stdout) if path is None else replacing(path, binary=binary)


@contextmanager
def drafting(path: PathLike) -> Iterator[Path]:
    """An empty file that replaces `path` if the block ends well. The next attempt removes one that a kill left."""
    target = Path(path).resolve()
    draft = target.with_name(f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}.part")
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.touch(target.stat().st_mode | 0o600 if target.exists() else 0o666, exist_ok=False)
        ours = draft.stat()
        try:
            yield draft
            if not _is_still(draft, ours):
                raise HmmocrError(f"{path} cannot be written: another run is writing it.")
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            if _is_still(draft, ours):
                draft.unlink()


def append_line(path: Path, line: str) -> None:
    """In one write, so that runs can share a file. A line that a kill cut short does not spoil the next."""
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_cut = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_cut + line.encode(errors="backslashreplace") + b"\n")


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HmmocrError(f"{path} cannot be written: {error.strerror or error}.") from None


def _is_still(path: Path, state: os.stat_result) -> bool:
    return path.exists() and os.path.samestat(path.stat(), state)


def is_stream(path: Path) -> bool:
    """Devices and pipes, such as /dev/stdout, are written to and never replaced."""
    return path.is_char_device() or path.is_fifo()

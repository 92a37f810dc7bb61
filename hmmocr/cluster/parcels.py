"""What travels between the command and its workers, as bytes that only hmmocr opens."""

import copyreg
import io
import logging
import math
import os
import pickle
import threading
import zipfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from hmmocr.formats.folders import on_disk, open_zip
from hmmocr.parallel import one_blas_thread
from hmmocr.progress import log


class _Parcel(io.BytesIO):
    most_bytes = math.inf

    def write(self, content: Any) -> int:
        if self.tell() + memoryview(content).nbytes > self.most_bytes:
            raise pickle.PicklingError("too large")
        return super().write(content)


class _Messages(logging.Handler):
    """Those of the thread that made it."""

    def __init__(self) -> None:
        super().__init__()
        self.thread, self.records = threading.get_ident(), list[tuple[int, str]]()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.records.append((record.levelno, record.getMessage()))


def packed(value: object, *, absolute: bool = False, most_bytes: float = math.inf) -> bytes:
    """Paths must become `absolute` for a worker that has a folder of its own."""
    pickler = pickle.Pickler(parcel := _Parcel(), pickle.HIGHEST_PROTOCOL)
    parcel.most_bytes = most_bytes
    pickler.dispatch_table = {
        **copyreg.dispatch_table,
        type(Path()): lambda path: (Path, (str(path.absolute() if absolute else path),)),
        zipfile.Path: lambda path: (_member, (on_disk(path), path.at)),
    }
    pickler.dump(value)
    return parcel.getvalue()


def packed_result(function: Callable[[Any], Any], item: bytes) -> bytes:
    """With the messages that the work gave."""
    log.addHandler(messages := _Messages())
    try:
        with one_blas_thread():
            return packed((function(pickle.loads(item)), messages.records))
    finally:
        log.removeHandler(messages)


def opened_result(parcel: bytes) -> Any:
    """Its messages are given here."""
    result, messages = pickle.loads(parcel)
    for level, message in messages:
        log.log(level, message)
    return result


def _member(archive: Path, name: str) -> zipfile.Path:
    return zipfile.Path(_opened(archive, os.stat(archive).st_mtime_ns), name)


@lru_cache(4)
def _opened(archive: Path, modified_ns: int) -> Any:
    return open_zip(archive).root

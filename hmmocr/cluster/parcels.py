"""What travels between the command and its workers, as bytes that only hmmocr opens."""

import copyreg
import io
import os
import pickle
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from hmmocr.formats.folders import on_disk, open_zip


def packed(value: object) -> bytes:
    """Paths become absolute, since a worker has a folder of its own."""
    pickler = pickle.Pickler(content := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {
        **copyreg.dispatch_table,
        type(Path()): lambda path: (Path, (str(path.absolute()),)),
        zipfile.Path: lambda path: (_member, (on_disk(path), path.at)),
    }
    pickler.dump(value)
    return content.getvalue()


def _member(archive: Path, name: str) -> zipfile.Path:
    return zipfile.Path(_opened(archive, os.stat(archive).st_mtime_ns), name)


@lru_cache(4)
def _opened(archive: Path, modified_ns: int) -> Any:
    return open_zip(archive).root

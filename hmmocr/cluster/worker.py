"""What runs on a Dask worker. Its arguments and results are plain values, so that any version can tell its own."""

import os
import pickle
import threading
from collections.abc import Callable
from typing import Any

from hmmocr import __version__
from hmmocr.cluster.memory import keep_freed_memory
from hmmocr.cluster.parcels import packed_result
from hmmocr.errors import HmmocrError

_opening = threading.Lock()


def work(version: str, plugin: str, sizes: dict[str, int], item: bytes) -> tuple[str, bytes]:
    """What is wrong with this worker, or else the result and the messages. `sizes` are of the files that it needs."""
    from distributed import get_worker

    worker = get_worker()
    try:
        if version != __version__:
            return f"The worker {worker.address} {version_problem(__version__, version)}", b""
        for path, size in sizes.items():
            if not (os.access(path, os.R_OK) and os.path.getsize(path) == size):
                return f"The worker {worker.address} cannot see {path}. All workers need it under that same path.", b""
        return "", packed_result(_function(worker.plugins[plugin]), item)
    except Exception as error:  # Dask's client would wait for ever if it could not rebuild the traceback
        return f"The worker {worker.address} failed: {error if isinstance(error, HmmocrError) else repr(error)}", b""


def version_problem(theirs: object, ours: str) -> str:
    has = f"has hmmocr {theirs}" if isinstance(theirs, str) else f"cannot import hmmocr ({theirs})"
    return f"{has}, and this command is of {ours}. Install the same version for both."


def _function(plugin: Any) -> Callable[[Any], Any]:
    with _opening:
        if isinstance(plugin.function, bytes):
            keep_freed_memory()
            plugin.function = pickle.loads(plugin.function)
        return plugin.function

"""The one executor. Work is a map over threads, since kernels, BLAS and image decoders release the GIL."""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple, Self, TypeVar

import numpy  # noqa: F401  (loads the BLAS that the controller must find)
from threadpoolctl import ThreadpoolController

from hmmocr.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

USEFUL_JOBS = 8  # more threads spend longer queueing for the GIL than they gain
ITEMS_A_JOB = 3

_limiting, _n_limiting = threading.RLock(), 0
_lifted: list[tuple[Any, int]] = []


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_module(name: str, pipes: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """A silent Python that finds the modules that this one does. Its own session keeps Ctrl-C from it."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    streams: dict[str, Any] = {"stdin": pipes, "stdout": pipes, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-P", "-m", name], env=environment, start_new_session=True, **streams)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads inside BLAS would compete with ours, and make its sums depend on the number of cores."""
    global _n_limiting
    with _limiting:  # the limit is the process's, so the last to leave lifts it
        if not _n_limiting:
            _lifted[:] = [(library, n_threads) for library in _blas() if (n_threads := library.num_threads) != 1]
            for library, _ in _lifted:
                library.set_num_threads(1)
        _n_limiting += 1
    try:
        yield
    finally:
        with _limiting:
            _n_limiting -= 1
            for library, n_threads in () if _n_limiting else _lifted:
                library.set_num_threads(n_threads)


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """
    >>> list(batched("abc", 2))
    [['a', 'b'], ['c']]
    """
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Lost(NamedTuple):
    """In place of the result of an item whose workers died."""

    is_to_blame: bool
    """False if it may have died of another item."""


class Workers:
    """A pool whose results come in order and do not depend on its size. Use it in a `with` block."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}.")
        self.jobs = jobs or min(available_cores(), USEFUL_JOBS)
        self._executor: Executor = ThreadPoolExecutor(self.jobs)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._exits.enter_context(one_blas_thread())
        self._exits.callback(self._executor.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Map lazily, with a bounded number of items in hand."""
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if self._stays_here(len(first)):
            yield from map(function, chain(first, remaining))
            return
        pending: deque[Future[Any]] = deque()
        for item in chain(first, remaining):
            pending.append(self._submit(function, item))
            while pending and (len(pending) > ITEMS_A_JOB * self.jobs or pending[0].done()):
                yield self._result(pending)
        while pending:
            yield self._result(pending)

    def _stays_here(self, n_items: int) -> bool:
        return self.jobs == 1 or n_items < 2

    def _submit(self, function: Callable[[Item], Any], item: Item) -> Future[Any]:
        return self._executor.submit(function, item)

    def _result(self, pending: deque[Future[Any]]) -> Any:
        return pending.popleft().result()

    def stream_batches(
        self, function: Callable[[list[Item]], list[Result]], items: Iterable[Item], size: int
    ) -> Iterator[Result]:
        """The same for a function that takes several items at a time."""
        return chain.from_iterable(self.stream(function, batched(items, size)))

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """The same for items so small that a task should take several."""
        size = max(1, min(16, len(items) // (8 * self.jobs)))
        return self.stream_batches(lambda batch: [function(item) for item in batch], items, size)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self.each(function, items))

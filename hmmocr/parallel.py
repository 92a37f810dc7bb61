"""The one executor. Work is a map over threads, since kernels, BLAS and image decoders release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice
from typing import Self, TypeVar

import numpy  # noqa: F401  (loads the BLAS that the controller must find)
from threadpoolctl import ThreadpoolController

from hmmocr.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

USEFUL_JOBS = 8  # more threads spend longer queueing for the GIL than they gain

_blas_controller = cache(ThreadpoolController)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """
    >>> list(batched("abc", 2))
    [['a', 'b'], ['c']]
    """
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Workers:
    """A pool whose results come in order and do not depend on its size. Use it in a `with` block."""

    def __init__(self, jobs: int | None = None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {jobs}.")
        self.jobs = jobs or min(available_cores(), USEFUL_JOBS)
        self._executor = ThreadPoolExecutor(self.jobs)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        # Threads inside BLAS would compete with ours, and make its sums depend on the number of cores.
        self._exits.enter_context(_blas_controller().limit(limits=1, user_api="blas"))
        self._exits.callback(self._executor.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Map lazily, with a bounded number of items in hand."""
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if self.jobs == 1 or len(first) < 2:
            yield from map(function, chain(first, remaining))
            return
        pending: deque[Future[Result]] = deque()
        for item in chain(first, remaining):
            pending.append(self._executor.submit(function, item))
            if len(pending) > 3 * self.jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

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

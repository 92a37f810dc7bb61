"""Workers on this machine that move a long job from their threads, which queue for the GIL, to a process each.

The standard pools would fork, which CUDA and threads do not survive, or would run the caller's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from hmmocr.cluster.memory import keep_freed_memory
from hmmocr.cluster.parcels import opened_result, packed, packed_result
from hmmocr.parallel import Item, Lost, Result, Workers, start_module

THREADED_SECONDS = 12.0  # of CPU time, divided by the jobs: by then the threads have lost what starting processes costs
LONGEST_COUNTED = 1.0  # seconds of an item, since the first may compile
MAX_FUNCTION_BYTES = 200 << 20  # each process holds a copy


class Processes(Workers):
    """Its `stream` may yield `Lost`. Whatever fails to travel, or fails there, is left to the threads."""

    def __init__(self, jobs: int | None, travels: Callable[[Any], bool]) -> None:
        super().__init__(jobs)
        self.travels, self._seconds_left = travels, THREADED_SECONDS / self.jobs
        self._parcels: dict[Callable[..., Any], bytes] = {}
        self._idle: list[_Child] = []
        self._lock, self._children, self._may_leave = threading.Lock(), ExitStack(), self.jobs > 1

    def __exit__(self, *exception: object) -> None:
        with self._children:
            super().__exit__(*exception)

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return super().stream(partial(self._done, function), items)

    def _done(self, function: Callable[[Item], Any], item: Item) -> Any:
        if self._may_leave and self._seconds_left <= 0 and self.travels(item):
            try:
                return self._done_away(function, item)
            except Exception:
                self._may_leave = False
        started = time.thread_time()
        try:
            return function(item)
        finally:
            self._seconds_left -= min(LONGEST_COUNTED, time.thread_time() - started)

    def _done_away(self, function: Callable[[Item], Any], item: Item) -> Any:
        with self._lock:
            if function not in self._parcels:
                self._parcels[function] = packed(function, most_bytes=MAX_FUNCTION_BYTES)
            child = self._idle.pop() if self._idle else self._children.enter_context(closing(_Child()))
        if child.function is not function:
            child.ask(is_function=True, parcel=self._parcels[function])
            child.function = function
        try:
            answer = child.ask(is_function=False, parcel=packed(item))
        except (EOFError, OSError, pickle.UnpicklingError):
            return Lost(is_to_blame=False)  # the system may have wanted its memory for another
        self._idle.append(child)
        return opened_result(answer)


class _Child:
    """It ends when its input does, however its parent ends."""

    def __init__(self) -> None:
        self.process = start_module(__name__, subprocess.PIPE)
        self.function: object = None

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def ask(self, *, is_function: bool, parcel: bytes) -> bytes:
        assert self.process.stdin and self.process.stdout
        pickle.dump((is_function, parcel), self.process.stdin)
        self.process.stdin.flush()
        if (answer := pickle.load(self.process.stdout)) is None:
            raise RuntimeError("The process could not do it.")
        return answer


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    keep_freed_memory()
    with open(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(2, 1)  # or a library that prints would spoil an answer
        while True:
            is_function, parcel = pickle.load(sys.stdin.buffer)
            try:
                if is_function:
                    function, answer = pickle.loads(parcel), b""
                else:
                    answer = packed_result(function, parcel)
            except Exception:
                answer = None
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()

"""How long tasks say where they are. Messages go to the `hmmocr` logger."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Receives the name of the current step, and the share of the whole task that is done, from 0 to 1."""

RESUMING = "Resuming"
"""The step whose share was done by an earlier run."""

log = logging.getLogger("hmmocr")


@contextmanager
def muted() -> Iterator[None]:
    """For work whose messages have been given once."""

    def refuse(record: logging.LogRecord) -> bool:
        return False

    log.addFilter(refuse)
    try:
        yield
    finally:
        log.removeFilter(refuse)


def silent(step: str, done: float) -> None:
    """The default progress handler."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The handler for a sub-task that takes the whole from `start` to `end`."""
    return lambda step, done: progress(step, start + done * (end - start))

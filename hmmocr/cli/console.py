"""Messages and progress on standard error."""

import logging
import sys
import time
from datetime import timedelta
from typing import Self

import typer

from hmmocr.errors import InputError
from hmmocr.progress import RESUMING, log

QUIET_SECONDS = 1.0  # a short job shows no progress
TERMINAL_INTERVAL, LOG_INTERVAL = 0.2, 10.0
MIN_GAIN = 0.02  # before this share is done, the time left would be mostly start-up, multiplied


class Console(logging.Handler):
    """In a terminal, one line that is redrawn; in a log, a line now and then. Use it in a `with` block."""

    def __init__(self, failures: str = "Items that could not be read") -> None:
        super().__init__()
        self.failures = failures
        self.is_terminal, self.n_errors = sys.stderr.isatty(), 0
        self.started = time.monotonic()
        self.next_update = self.started + QUIET_SECONDS
        self.head_start = 0.0

    def __enter__(self) -> Self:
        log.addHandler(self)
        log.setLevel(logging.INFO)
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        log.removeHandler(self)
        self._write("Interrupted.\n" if failure is KeyboardInterrupt else "")
        if failure is None and self.n_errors:
            self._write(f"{self.failures}: {self.n_errors}.\n")
            raise typer.Exit(1)

    def emit(self, record: logging.LogRecord) -> None:
        self._write(record.getMessage() + "\n")

    def report(self, error: InputError) -> None:
        """Name a bad item, and go on. The command then ends with status 1."""
        self.n_errors += 1
        log.error(str(error))

    def progress(self, step: str, done: float) -> None:
        now = time.monotonic()
        if step == RESUMING:  # work that an earlier run did says nothing about the pace
            self.started, self.head_start = now, done
        if now < self.next_update:
            return
        self.next_update = now + (TERMINAL_INTERVAL if self.is_terminal else LOG_INTERVAL)
        gained = done - self.head_start
        left = ""
        if gained > MIN_GAIN:
            left = f", about {timedelta(seconds=round((now - self.started) * (1 - done) / gained))} left"
        self._write(f"{done:4.0%} {step}{left}" + ("" if self.is_terminal else "\n"))

    def clear(self) -> None:
        self._write("")

    def _write(self, text: str) -> None:
        print("\r\x1b[K" * self.is_terminal + text, end="", file=sys.stderr, flush=True)

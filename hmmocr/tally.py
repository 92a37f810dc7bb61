"""Counting the pages of a run, and telling how far it is."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, HmmocrError, InputError
from hmmocr.formats.inputs import Data, iter_pages, unopened_pages
from hmmocr.formats.walking import Avoids
from hmmocr.progress import Progress, log, silent

SHORT_SECONDS = 1.0  # the input of a shorter run is never counted
COUNTER = "hmmocr-counter"


class Counts(NamedTuple):
    done: int = 0
    unchanged: int = 0
    """Since an earlier run did them."""
    failed: int = 0


class Tally:
    """The whole is counted beside the work, so that the first result need not wait for it."""

    def __init__(self, step: str, progress: Progress) -> None:
        self.step, self.progress, self.counts, self._total = step, progress, Counts(), 0
        self._counter: threading.Thread | None = None
        self._started = time.monotonic()

    def count(self, data: Data, avoids: Avoids = None) -> None:
        """Once the run has proved long."""
        self._counter = threading.Thread(target=self._count, name=COUNTER, args=(data, avoids), daemon=True)

    def add(self, kind: str) -> None:
        self.counts = self.counts._replace(**{kind: getattr(self.counts, kind) + 1})
        if self.progress is silent or self._counter is None:
            return
        n_tried = self.counts.done + self.counts.failed  # skipped pages say nothing about the pace
        if self._total:
            self.progress(self.step, n_tried / max(1, n_tried, self._total - self.counts.unchanged))
        elif self._counter.ident is not None:
            self.progress(f"{self.step}, page {sum(self.counts):,}", 0)
        elif time.monotonic() > self._started + SHORT_SECONDS:
            self._counter.start()

    def counted(self, data: Data, on_error: ErrorHandler) -> Iterator[Page]:
        self.count(data)
        for page in iter_pages(data, on_error):
            self.add("done")
            yield page
        self.check()

    def check(self) -> None:
        """Before an output replaces an earlier one."""
        if not (self.counts.done or self.counts.unchanged):
            raise InputError("No line was read.")

    def _count(self, data: Data, avoids: Avoids) -> None:
        with suppress(HmmocrError):
            self._total = sum(1 for _ in unopened_pages(data, lambda error: None, avoids))


def _is_not_from_counting(record: logging.LogRecord) -> bool:
    """What there is to say of the input is said when it is read."""
    return record.threadName != COUNTER


log.addFilter(_is_not_from_counting)

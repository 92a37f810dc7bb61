"""Trying a few random pages, to learn what a whole run will cost and how good it will be."""

import heapq
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from typing import Any

from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike
from hmmocr.formats.destination import is_folder
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.index_writer import IndexWriter
from hmmocr.formats.inputs import Data, unopened_pages
from hmmocr.formats.ledger import NAME as LEDGER
from hmmocr.formats.ledger import Ledger
from hmmocr.page_map import PageMap
from hmmocr.progress import Progress, muted, part, silent
from hmmocr.runs.plans import recognizing
from hmmocr.runs.task import PLANS, STEPS, run

BLOCK_BYTES = 4096  # the least that a file takes of most disks
WORST_PAGES = 3


@dataclass(frozen=True)
class Estimate:
    """For the whole collection, from `sampled` of its `pages`."""

    pages: int
    sampled: int
    failed: int
    """Of those that were sampled."""
    lines_a_page: float
    core_seconds: float
    cores: int
    seconds: float
    """With those cores."""
    bytes: int
    right_words: float | None
    """The share that the model expects to be right. None for `segment`."""
    margin: float | None
    """Of that share, at 95%. It covers the choice of pages, and not the model's self-knowledge."""
    worst: list[tuple[str, float, str]]
    """The least sure pages, each with that share and one of its lines."""

    def __str__(self) -> str:
        rows = [
            f"pages: {self.pages:,}; tried: {self.sampled}; failed: {self.failed}",
            f"lines a page: {self.lines_a_page:.1f}",
            f"time: {timedelta(seconds=round(self.seconds))} on {self.cores} cores"
            f" ({self.core_seconds / self.pages:.2f} CPU seconds a page)",
            f"disk: {self.bytes / 1e6:,.1f} MB",
        ]
        if self.right_words is not None:
            margin = "" if self.margin is None else f" ± {self.margin:.0%}"
            rows.append(f"words right, by the model's own confidence: {self.right_words:.0%}{margin}")
            rows += ["least sure pages:", *(f"  {share:.0%} {name}: {text}" for name, share, text in self.worst)]
        return "\n".join(rows)


def sample(
    command: str,
    data: Data,
    n_pages: int,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
    **options: Any,
) -> Estimate:
    """Try what `run` would do on random pages, on this machine. `out` only tells the format, and is not written.

    With a `scheduler`, the time is for as many cores as its workers now have.
    """
    if n_pages < 1 or command not in STEPS:
        raise UsageError(f"A sample has at least one page, and its command is one of {', '.join(STEPS)}.")
    if options.get("text") is not None and not Path(options["text"]).is_dir():
        raise UsageError("Random pages cannot be aligned with one text. Sample `recognize`, which takes half as long.")
    with PageMap(options.get("jobs"), stop, scheduler).workers() as workers:
        cores = workers.jobs
    options = {name: own for name, own in options.items() if name not in ("overlay", "overwrite", "inputs")}
    avoids = Ledger(Path(out), "", command).made if out is not None and is_folder(out) else None
    total, chosen = _drawn(unopened_pages(data, on_error, avoids), n_pages, seed)
    pages, errors = [page for own in chosen for page in own()], list[InputError]()
    if not pages:
        raise InputError("There is no page to sample.")
    if command == "index" and out is not None and Path(out).exists():
        options["model"] = _model_of_index(out, options.get("model"))
    plan = (
        PLANS[command](out, format, silent, **options)
        if command in PLANS
        else recognizing(None, None, silent, **options)
    )
    results = []
    for page in plan.results(pages, on_error=errors.append):  # which also warms the kernels up for the timing
        results.append(page)
        progress("Sampling", len(results) / len(pages) / 2)
    for error in errors:
        on_error(error)
    if not results:
        raise InputError("No page of the sample could be done.")
    with TemporaryDirectory() as folder:
        timed = _cost(command, pages, Path(folder), plan.form, part(progress, 0.5, 1), options)
    core_seconds, size = (own * total / len(chosen) for own in timed)
    seconds = core_seconds / min(cores, total)
    n_lines = fmean(len(own.lines) for own in results)
    failed = len(chosen) - len(results)
    return Estimate(
        total, len(chosen), failed, n_lines, core_seconds, cores, seconds, round(size), *_quality(results, total)
    )


def _drawn(
    pages: Iterator[Callable[[], list[Page]]], n_pages: int, seed: int
) -> tuple[int, list[Callable[[], list[Page]]]]:
    """How many there are, and so many of them in their order."""
    rng, kept, total = random.Random(seed), list[tuple[float, int, Callable[[], list[Page]]]](), 0
    for total, page in enumerate(pages, 1):
        (heapq.heappush if len(kept) < n_pages else heapq.heappushpop)(kept, (rng.random(), total, page))
    return total, [page for _, _, page in sorted(kept, key=lambda own: own[1])]


def _model_of_index(index: PathLike, model: Any) -> Any:
    from hmmocr.spotting.indexing import model_of

    with IndexFile(index) as file:
        return model_of(file, model)


def _cost(
    command: str, pages: list[Page], folder: Path, form: str, progress: Progress, options: dict[str, Any]
) -> tuple[float, int]:
    """CPU seconds, and bytes."""
    if command != "segment":
        from hmmocr.loading import load_all

        models = load_all(options.get("model"))
        options = options | {"model": models if command == "recognize" else models[0]}
    settings: dict[str, Any] = options | {
        "format": None if command == "index" else form,
        "on_error": lambda error: None,
        "jobs": 1,  # threads would add their queueing for the GIL, which a long run's processes are spared
    }
    with muted():
        with suppress(InputError):  # what each run pays once
            run(command, pages[:1], folder / "first", **settings)
        start = time.process_time()
        run(command, pages, folder / "all", progress=progress, **settings)
        cpu = time.process_time() - start
    if command == "index":
        IndexWriter.create(folder / "empty", {})
        return cpu, (folder / "all").stat().st_size - (folder / "empty").stat().st_size
    files = [own for own in (folder / "all").rglob("*") if own.is_file() and own.name != LEDGER]
    return cpu, sum(-(-own.stat().st_size // BLOCK_BYTES) * BLOCK_BYTES for own in files)


def _quality(pages: list[Page], total: int) -> tuple[float | None, float | None, list[tuple[str, float, str]]]:
    words = [[word.confidence or 0 for line in page.lines for word in line.words] for page in pages]
    if not any(words):
        return None, None, []
    share = sum(map(sum, words)) / sum(map(len, words))
    errors = [(sum(own) - share * len(own)) / fmean(map(len, words)) for own in words]  # of a ratio of two means
    margin = 1.96 * stdev(errors) * (1 / len(pages) - 1 / total) ** 0.5 if pages[1:] else None
    ranked = sorted((fmean(own), place) for place, own in enumerate(words) if own)[:WORST_PAGES]
    longest = [max((line.text or "" for line in pages[place].lines), key=len) for _, place in ranked]
    return share, margin, [(pages[place].name, own, text) for (own, place), text in zip(ranked, longest, strict=True)]

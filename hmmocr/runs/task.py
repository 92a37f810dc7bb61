"""A command over a collection, from its input to its output."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from hmmocr.conversion.line_sets import LINE_SETS
from hmmocr.conversion.task import write_cut_lines
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, InputError, UsageError, stop
from hmmocr.files import PathLike, is_stream
from hmmocr.formats.destination import Destination, is_folder
from hmmocr.formats.failure_list import NAME as FAILURES
from hmmocr.formats.failure_list import FailureList
from hmmocr.formats.inputs import Data, iter_pages, sources_of
from hmmocr.formats.ledger import Ledger
from hmmocr.formats.outputs import SUFFIXES, write, write_each
from hmmocr.formats.walking import Avoids
from hmmocr.page_lines import LineFinder, group_runs
from hmmocr.progress import Progress, silent
from hmmocr.runs.plans import Plan, aligning, recognizing, segmenting
from hmmocr.tally import Counts, Tally

STEPS = {"recognize": "Reading", "align": "Aligning", "segment": "Segmenting", "index": "Indexing"}
PLANS: dict[str, Callable[..., Plan]] = {"recognize": recognizing, "align": aligning, "segment": segmenting}


def run(
    command: str,
    data: Data,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    overwrite: bool = False,
    inputs: Sequence[object] = (),
    on_error: ErrorHandler = stop,
    progress: Progress = silent,
    **options: Any,
) -> Counts:
    """Do "recognize", "align", "segment" or "index" as the command does, with that function's `options`.

    In a folder or an index, pages that are done are skipped. Failures are listed in or beside `out`. No file
    that it reads is replaced, nor any of `inputs`.
    """
    if command not in STEPS or (command == "index" and (out is None or format)):
        raise UsageError(f"The command is one of {', '.join(STEPS)}. An index needs an output, and takes no format.")
    sources = sources_of(data)
    is_listed = isinstance(sources, Sequence)
    paths = [own for own in sources if isinstance(own, str | os.PathLike)] if is_listed else []
    listed = _failures_path(out, is_index=command == "index", paths=paths)
    with FailureList(listed) if listed else nullcontext() as failures:
        job = _Run(command, sources, failures, on_error, progress if is_listed else silent)
        if command == "index":
            return job.index(out or "", options)
        plan = PLANS[command](out, format, progress, **options)
        models = options.get("model") if isinstance(options.get("model"), list | tuple) else [options.get("model")]
        kept = [*paths, *inputs, *plan.files, *(models or ())]
        if is_listed and not sources:
            job.data = plan.models[0].own_pages() if plan.models else ()
        return job.write(plan, out, kept, overwrite, options.get("jobs"))


def _failures_path(out: PathLike | None, *, is_index: bool, paths: list[PathLike]) -> Path | None:
    if out is None or is_stream(Path(out)):
        return None
    if not is_index and is_folder(out):
        return Path(out, FAILURES)
    listed = Path(f"{out}.{FAILURES}")
    if not is_index and Path(out).exists() and listed.resolve() in [Path(own).resolve() for own in paths]:
        raise UsageError(f"The pages that failed would replace all the others in {out}. Give another output.")
    return listed


class _Run:
    def __init__(
        self, command: str, data: Data, failures: FailureList | None, on_error: ErrorHandler, progress: Progress
    ) -> None:
        self.command, self.data, self.failures, self.on_error = command, data, failures, on_error
        self.tally = Tally(STEPS[command], progress)

    def index(self, out: PathLike, options: dict[str, Any]) -> Counts:
        from hmmocr.spotting.indexing import index

        index(self._pages(None), out, on_error=self._fail, on_page=self._finish, **options)
        self.tally.check()
        return self.tally.counts

    def write(
        self, plan: Plan, out: PathLike | None, inputs: list[object], overwrite: bool, jobs: int | None
    ) -> Counts:
        destination = Destination(inputs, overwrite=overwrite)
        if plan.is_joint:  # it tells its own progress
            self.tally.progress = silent
        if out is not None and is_folder(out) and plan.form not in LINE_SETS:
            self._write_tree(plan, Path(out), destination)
            return self.tally.counts
        results = self._finished(plan.results(self._pages(None), on_error=self._fail))
        if plan.form in LINE_SETS:
            sure = (page.unreviewed() for page in results if page.lines)
            write_cut_lines(sure, LineFinder("line"), out, plan.form, destination, jobs, self._fail)
        else:
            write(results, out, format=plan.form, overwrite=overwrite, inputs=inputs, on_error=self._fail)
        return self.tally.counts

    def _write_tree(self, plan: Plan, out: Path, destination: Destination) -> None:
        new_ledger = partial(Ledger, out, SUFFIXES[plan.form], self.command, plan.recipe())
        ledger, counters = new_ledger(), new_ledger()  # the second is for the thread that counts
        if destination.overwrite and any(own.is_relative_to(out.resolve()) for own in destination.folders):
            pages = self._pages(None)  # earlier results are read again, in place
        else:
            pages = self._pages(ledger.made, counters.made)
        runs: Iterable[list[Page]] = group_runs(pages)  # whose lines are read together
        if plan.is_joint:
            runs = [together := list(pages)]
            ledger.recipe = hashlib.sha256(" ".join(map(ledger.stamp, together)).encode()).hexdigest()
        results = plan.results(self._unfinished(runs, ledger), on_error=self._fail)
        for _ in self._finished(write_each(results, ledger, plan.form, destination, self._fail)):
            pass

    def _pages(self, avoids: Avoids, counter_avoids: Avoids = None) -> Iterator[Page]:
        self.tally.count(self.data, counter_avoids)
        return iter_pages(self.data, self._fail, avoids)

    def _unfinished(self, runs: Iterable[list[Page]], ledger: Ledger) -> Iterator[Page]:
        for pages in runs:
            claims = list(map(ledger.claim, pages))
            is_done = all(map(ledger.is_done, claims))
            for page, claim in zip(pages, claims, strict=True):
                if is_done:
                    self._finish(page, False)
                else:
                    ledger.hold(claim, page)
                    yield page

    def _finished(self, pages: Iterable[Page]) -> Iterator[Page]:
        for page in pages:
            self._finish(page, True)
            yield page
        self.tally.check()

    def _finish(self, page: Page, is_new: bool) -> None:
        self.tally.add("done" if is_new else "unchanged")
        if self.failures:
            self.failures.mended(page.place)

    def _fail(self, error: InputError) -> None:
        self.tally.add("failed")
        if self.failures:
            self.failures.add(error)
        self.on_error(error)

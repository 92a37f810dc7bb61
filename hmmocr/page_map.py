"""Work on batches of pages, on this machine or on a cluster, in which a bad page fails alone."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hmmocr.cluster.processes import Processes
from hmmocr.document import Page
from hmmocr.errors import ErrorHandler, HmmocrError, InputError
from hmmocr.formats.folders import on_disk
from hmmocr.page_lines import page_batches
from hmmocr.parallel import Lost, Workers

Result = TypeVar("Result")

BATCH_LINES = {"cpu": 4, "cuda": 64}
CLUSTER_BATCH_LINES = 30  # a task costs the scheduler as much as a line costs a worker


@dataclass(frozen=True)
class PageMap:
    jobs: int | None
    on_error: ErrorHandler
    scheduler: str | None = None
    device: str = "cpu"

    def __call__(
        self,
        work: Callable[..., Iterable[Result | InputError]],
        pages: Iterable[Page],
        *,
        by_group: bool = False,
        beside: Callable[[Page], Any] | None = None,
    ) -> Iterator[tuple[Page, Result]]:
        """Each good page with its result. `work` takes a list of pages, and one of what goes `beside` each.

        To leave this process it must be picklable. `by_group` keeps the lines of a group in one batch.
        """
        n_lines = max(BATCH_LINES[self.device], CLUSTER_BATCH_LINES * bool(self.scheduler))
        in_hand: deque[list[tuple[Any, ...]]] = deque()
        guarded = partial(_guarded, work)

        def tasks() -> Iterator[list[tuple[Any, ...]]]:
            for batch in page_batches(pages, n_lines, by_group=by_group):
                in_hand.append([(page, beside(page)) if beside else (page,) for page in batch])
                yield in_hand[-1]

        with self.workers() as workers:
            for results in workers.stream(guarded, tasks()):
                task = in_hand.popleft()
                if isinstance(results, Lost):
                    is_known = results.is_to_blame and len(task) == 1
                    alone = [results] if is_known else [next(workers.stream(guarded, [[own]])) for own in task]
                    results = [
                        InputError(f"{page.label} kills its worker, as a lack of memory does.")
                        if isinstance(own, Lost)
                        else own[0]
                        for (page, *_), own in zip(task, alone, strict=True)
                    ]
                for (page, *_), result in zip(task, results, strict=True):
                    if isinstance(result, InputError):
                        self.on_error(result.at(page.place))
                    else:
                        yield page, result

    def workers(self) -> Workers:
        if self.scheduler is None and self.device != "cpu":  # each process would take its own share of the GPU's memory
            return Workers(2 if self.jobs == 1 else self.jobs)  # one thread searches while the other waits
        if self.scheduler is None:
            return Processes(self.jobs, _is_on_disk)
        from hmmocr.cluster.client import Cluster

        return Cluster(self.scheduler, _files_of)


def _is_on_disk(task: list[tuple[Any, ...]]) -> bool:
    """An image in memory would come back as a copy."""
    return all(page.file is not None for page, *_ in task)


def _files_of(task: list[tuple[Any, ...]]) -> set[Path]:
    return {on_disk(page.file) for page, *_ in task if page.file is not None}


def _guarded(work: Callable[..., Iterable[Any]], task: list[tuple[Any, ...]]) -> list[Any]:
    try:
        return list(work(*map(list, zip(*task, strict=True))))
    except Exception as error:
        if isinstance(error, HmmocrError) and not isinstance(error, InputError):
            raise
        if len(task) > 1:
            return [result for own in task for result in _guarded(work, [own])]
        if isinstance(error, InputError):
            return [error]
        cause = "there is too little memory" if isinstance(error, MemoryError) else f"a fault in hmmocr: {error!r}"
        failure = InputError(f"{task[0][0].label} was not done: {cause}.")
        failure.__cause__ = error
        return [failure]

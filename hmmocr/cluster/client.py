"""Workers on other machines. A function goes to each of them once, and its items follow one by one."""

import asyncio
import logging
import math
import os
import pkgutil
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from hmmocr import __version__
from hmmocr.cluster.parcels import opened_result, packed
from hmmocr.cluster.worker import version_problem, work
from hmmocr.errors import HmmocrError, UsageError
from hmmocr.parallel import Item, Lost, Workers
from hmmocr.progress import log

try:
    import distributed
except ImportError as missing:
    raise HmmocrError(f"A scheduler needs {missing.name}. Install hmmocr with the extra cluster.") from None

CONNECT_SECONDS = 5
COUNT_SECONDS = 5.0  # between looks at how many workers there are
PLUGIN = "hmmocr"


class Cluster(Workers):
    """Its `stream` may yield `Lost`. `files_of` tells the files that a worker must see to do an item."""

    def __init__(self, address: str, files_of: Callable[[Any], Iterable[Path]] = lambda item: ()) -> None:
        super().__init__(1)
        self.address, self.files_of = address, files_of
        self._plugins: dict[Callable[..., Any], str] = {}
        self._numbers, self._counted, self._has_workers = count(), -math.inf, True
        self._lost_together = WeakSet[Future[Any]]()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            exits.callback(self._executor.shutdown)
            self._client = self._connected(exits)
            self._check_versions()
            self._client.run_on_scheduler(_orphan_remover())
            self._count_workers()
            self._exits = exits.pop_all()
        return self

    def _connected(self, exits: ExitStack) -> Any:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):  # they would repeat our messages
            exits.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            self._executor.submit(asyncio.run, _greet(self.address)).result()  # the caller's thread may have a loop
            client = distributed.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, OverflowError) as error:
            raise UsageError(f"{self.address} is no scheduler's address, such as tcp://node1:8786: {error}.") from None
        except Exception as error:  # what answers at a wrong address may say anything
            cause = str(error.__cause__ or error).rpartition(": ")[2].rstrip(".") or "no scheduler answers there"
            raise HmmocrError(f"The scheduler {self.address} cannot be reached: {cause}.") from None
        exits.callback(self._close, client)
        return client

    def _close(self, client: Any) -> None:
        for name in self._plugins.values() if client.status == "running" else ():
            with suppress(Exception):  # the next run removes it
                client.unregister_worker_plugin(name)
        with suppress(Exception):
            client.close(timeout=CONNECT_SECONDS)

    def _check_versions(self) -> None:
        found = self._client.run(pkgutil.resolve_name, "hmmocr:__version__", on_error="return")
        for worker, version in found.items():
            if version != __version__ and not isinstance(version, OSError):  # that worker has just left
                raise HmmocrError(f"The worker {worker} {version_problem(version, __version__)}")

    def _count_workers(self) -> None:
        if time.monotonic() < self._counted + COUNT_SECONDS:
            return
        try:
            n_threads = sum(self._client.nthreads().values())
        except Exception:
            raise self._gone() from None
        if self._has_workers and not n_threads:
            log.warning(f"The scheduler {self.address} has no workers. Waiting for one.")
        self.jobs, self._has_workers, self._counted = max(1, n_threads), bool(n_threads), time.monotonic()

    def _gone(self) -> HmmocrError:
        return HmmocrError(f"The scheduler {self.address} no longer answers. Run the command again to go on.")

    def _stays_here(self, n_items: int) -> bool:
        return False

    def _submit(self, function: Callable[[Item], Any], item: Item) -> Future[Any]:
        self._count_workers()
        sizes = {str(own.absolute()): os.path.getsize(own) for own in self.files_of(item) if os.access(own, os.R_OK)}
        try:
            plugin = self._plugins.get(function) or self._send(function)
            key = plugin, next(self._numbers)
            parcel = packed(item, absolute=True)
            return _standard(self._client.submit(work, __version__, plugin, sizes, parcel, key=key))
        except Exception:
            if self._client.status == "running":
                raise
            raise self._gone() from None

    def _send(self, function: Callable[..., Any]) -> str:
        """A plugin also reaches the workers that come later, and those that restart."""

        class Holder(distributed.WorkerPlugin):  # local, so that it travels by value and needs no hmmocr
            function: Any

        holder, name = Holder(), f"{PLUGIN}{len(self._plugins)}/{self._client.id}"
        holder.function = packed(function, absolute=True)
        self._client.register_plugin(holder, name)
        return self._plugins.setdefault(function, name)

    def _result(self, pending: deque[Future[Any]]) -> Any:
        future = pending.popleft()
        self._wait([future])
        try:
            problem, content = future.result()
        except distributed.KilledWorker:
            self._wait(pending)  # Dask blames all that a dying worker held
            if others := list(filter(_is_lost, pending)):
                self._lost_together |= {future, *others}
            return Lost(is_to_blame=future not in self._lost_together)
        except (CancelledError, OSError):
            raise self._gone() from None
        except Exception as error:
            self._check_versions()
            raise HmmocrError(f"A worker of {self.address} failed: {error!r}.") from None
        if problem:
            raise HmmocrError(problem)
        return opened_result(content)

    def _wait(self, futures: Iterable[Future[Any]]) -> None:
        while wait(futures, COUNT_SECONDS).not_done:
            self._count_workers()


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that speaks another protocol, such as the dashboard's."""
    options = distributed.Security().get_connection_args("client")
    greeting = distributed.comm.connect(address, timeout=CONNECT_SECONDS - 1, **options)
    await (await asyncio.wait_for(greeting, CONNECT_SECONDS)).close()


def _standard(future: Any) -> Future[Any]:
    """Dask's own executor would name each task apart, and then the scheduler hands all of them out at once."""
    standard = Future[Any]()

    async def fetch() -> None:
        try:
            standard.set_result(await future)
        except BaseException as error:
            standard.set_exception(error if isinstance(error, Exception) else CancelledError())

    future.client.loop.add_callback(fetch)
    return standard


def _is_lost(future: Future[Any]) -> bool:
    return isinstance(future.exception(), distributed.KilledWorker)


def _orphan_remover() -> Callable[..., Any]:
    """For the models that killed runs have left. It is a local function, so the scheduler needs no hmmocr."""
    prefix = PLUGIN

    async def remove(dask_scheduler: Any) -> None:
        for name in list(dask_scheduler.worker_plugins):
            if name.startswith(prefix) and "/" in name and name.partition("/")[2] not in dask_scheduler.clients:
                await dask_scheduler.unregister_worker_plugin(None, name)

    return remove

"""The steps on a Dask cluster. Dask schedules them, and repeats those of a worker that dies."""

import logging
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.multiple.runs import Item, Result
from hyptool.pipelines.adjust.spill import uninterrupted
from hyptool.version import __version__

LOOPBACK = "127.0.0.1"
SILENT = logging.CRITICAL + 1  # Dask logs tracebacks for what hyptool explains in a line
PATIENCE = 10  # seconds to wait for a scheduler, and then for a first worker
LONG_PATIENCE = 300  # for a new worker, once all have died


@dataclass(frozen=True)
class Cluster:
    client: Any
    workers: int
    threads_each: int
    memory_each: int
    remote = True

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        pending: deque[Any] = deque()
        for item in items:
            with uninterrupted(), _explained():
                pending.append(self.client.submit(partial(step, item), pure=False))
            if len(pending) > 2 * self.workers:
                yield self._first(pending)
        while pending:
            yield self._first(pending)

    def _first(self, pending: deque[Any]) -> Any:
        with _explained():
            while not self._finished(pending[0]):
                if not self.client.nthreads():
                    self.client.wait_for_workers(1, timeout=LONG_PATIENCE)
            result = pending[0].result()
        with uninterrupted():  # a Ctrl-C inside the future's destructor would be lost
            pending.popleft()
        return result

    def _finished(self, future: Any) -> bool:
        with suppress(TimeoutError):
            future.exception(timeout=PATIENCE)
        return bool(future.done())


@contextmanager
def _explained() -> Iterator[None]:
    from distributed.client import ClosedClientError
    from distributed.scheduler import KilledWorker

    try:
        yield
    except KilledWorker:
        raise HyptoolError(
            worded("{}: one step killed several workers. Lower `max_memory`.", argument("cluster"))
        ) from None
    except (CancelledError, ClosedClientError, OSError):
        raise HyptoolError(
            worded("{}: lost the scheduler, or all its workers. Run again.", argument("cluster"))
        ) from None


@contextmanager
def connected(address: str, affordable: int, folder: Path) -> Iterator[Cluster]:
    """A local cluster has a worker for each core, as far as memory affords, but two at least."""
    if not find_spec("distributed"):
        raise HyptoolError(
            worded(
                "`cluster` needs Dask, the extra {}. Install it with: pip install 'dask[distributed]'",
                "`cluster`",
            )
        )
    import dask.config
    from dask.system import CPU_COUNT

    distributed: Any = import_module("distributed")
    local_workers = max(2, min(CPU_COUNT, affordable))
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}), ExitStack() as stack:
        stack.enter_context(distributed.utils.silence_logging_cmgr(SILENT))
        scheduler = (
            stack.enter_context(local_cluster(local_workers, folder)) if address == "local" else address
        )
        try:
            client = stack.enter_context(
                distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=PATIENCE)
        except (OSError, ValueError):
            raise HyptoolError(
                worded(
                    "{}: found no scheduler with workers at {}. Give its address, as in tcp://HOST:8786, or "
                    "local.",
                    argument("cluster"),
                    quoted(address),
                )
            ) from None
        _check_workers(client, folder)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        threads = [worker["nthreads"] for worker in workers]
        limit = min(worker["memory_limit"] or sys.maxsize for worker in workers)
        yield Cluster(client, sum(threads), max(threads), limit // 2)  # Dask pauses a worker near its limit


def _check_workers(client: Any, folder: Path) -> None:
    try:
        versions = {client.run_on_scheduler(version, "hyptool"), *client.run(version, "hyptool").values()}
    except PackageNotFoundError:
        versions = set()
    if versions != {__version__}:
        raise HyptoolError(
            worded(
                "{}: install hyptool {} on the scheduler and on every worker.",
                argument("cluster"),
                __version__,
            )
        )
    if not all(client.run(os.access, str(folder), os.W_OK).values()):
        raise HyptoolError(
            worded(
                "{}: a worker cannot write to {}. Give a shared `temp_dir`.",
                argument("cluster"),
                folder.parent,
            )
        )


@contextmanager
def local_cluster(workers: int, folder: Path) -> Iterator[Any]:
    import dask.config

    settings = {
        "temporary-directory": str(folder),
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.multiprocessing-method": "spawn",  # Polars may hang after a fork
        "distributed.worker.profile.enabled": False,
        # By default, workers hand back each freed array, and spend half their time on mapping fresh pages.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
        "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 16 << 20,
    }
    with dask.config.set(settings), ExitStack() as stack:
        with uninterrupted(), _deaf_children():
            cluster = import_module("distributed").LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
                memory_limit=0,  # the steps are sized to fit
                silence_logs=SILENT,
            )
            stack.enter_context(cluster)
        yield cluster


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches every process of a terminal. Workers started here leave it to this one."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its first start would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

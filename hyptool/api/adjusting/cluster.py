"""The steps on a Dask cluster. Dask schedules them, and repeats those of a worker that dies."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hyptool.errors import HyptoolError, quoted
from hyptool.multiple.runs import Item, Result

LOOPBACK = "127.0.0.1"
PATIENCE = 10  # seconds to wait for a scheduler, and then for a first worker


@dataclass(frozen=True)
class Cluster:
    client: Any
    workers: int
    threads_each: int
    remote = True

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        pending: deque[Any] = deque()
        for item in items:
            pending.append(self.client.submit(partial(step, item), pure=False))
            if len(pending) > 2 * self.workers:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())


def _result(future: Any) -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        raise HyptoolError(
            "--cluster: one step killed several workers in turn. Lower --max-memory."
        ) from None
    except CancelledError:
        raise HyptoolError("--cluster: lost the connection to the scheduler. Run again.") from None


@contextmanager
def connected(address: str, local_workers: int, folder: Path) -> Iterator[Cluster]:
    if not find_spec("distributed"):
        raise HyptoolError("--cluster needs Dask. Install it with: pip install 'dask[distributed]'")
    distributed: Any = import_module("distributed")

    with ExitStack() as stack:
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
                f"--cluster: found no scheduler with workers at {quoted(address)}. "
                "Give its address, as in tcp://HOST:8786, or local."
            ) from None
        threads = list(client.nthreads().values())
        yield Cluster(client, sum(threads), max(threads))


@contextmanager
def local_cluster(workers: int, folder: Path) -> Iterator[Any]:
    import dask.config

    distributed: Any = import_module("distributed")
    settings = {
        "temporary-directory": str(folder),
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            memory_limit=0,  # the steps are sized to fit
            silence_logs=logging.CRITICAL + 1,
        ) as cluster,
    ):
        yield cluster

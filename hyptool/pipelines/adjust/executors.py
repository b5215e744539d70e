"""Who runs the steps: this process's threads, or the workers of a Dask cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Protocol

from hyptool.multiple.runs import Item, Keep, Kept, Result
from hyptool.pipelines.adjust.spill import Held, Spilled
from hyptool.progress import progress
from hyptool.tables.parallel import THREADS, ordered_map

Advance = Callable[[float], None]


def unseen(amount: float) -> None:
    """Progress on a worker, where there is no bar."""


class Executor(Protocol):
    @property
    def remote(self) -> bool:
        """Whether steps run in other processes, and so exchange their arrays through files."""

    @property
    def workers(self) -> int:
        """How many steps run at once."""

    @property
    def threads_each(self) -> int:
        """How many of them share one process's memory."""

    @property
    def memory_each(self) -> int:
        """The most that such a process may use, whatever the budget."""

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        """The results in order. Only a few items are taken ahead of them."""


class Threads:
    remote, workers, threads_each, memory_each = False, THREADS, THREADS, sys.maxsize

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        return map(step, items) if isinstance(items, Sized) and len(items) < 2 else ordered_map(step, items)


class Inline:
    """One step at a time: where memory is short, or within a step that is itself running on a worker."""

    remote, workers, threads_each, memory_each = False, 1, 1, sys.maxsize

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        return map(step, items)


@dataclass(frozen=True)
class ExecutorWorkspace:
    """The workspace of the algorithm, with a progress bar for each step."""

    executor: Executor
    keep: Keep

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], title: str, /) -> Iterator[Result]:
        with progress(title, len(items) if isinstance(items, Sized) else None) as advance:
            for result in self.executor.map(step, items):
                advance(1)
                yield result

    def discard(self, arrays: Iterable[Kept], /) -> None:
        for array in arrays:
            if isinstance(array, Held | Spilled):
                array.discard()

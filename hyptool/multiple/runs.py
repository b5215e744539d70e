"""Sorted runs, and the partitions that are cut across them.

A run is a stretch of the input that fits in memory, sorted. A partition is a range of (family, p), and so
one slice of every run. Whether arrays wait in memory or on disk is the business of the `Workspace`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hyptool.multiple.ordering import Integers, Pairs
from hyptool.multiple.scales import Cell

Item = TypeVar("Item")
Result = TypeVar("Result")


class Kept(Protocol):
    """An array that is read by slices, wherever it is."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> NDArray[Any]: ...


Keep = Callable[[NDArray[Any]], Kept]


@dataclass(frozen=True)
class Slice:
    array: Kept
    start: int
    stop: int

    def read(self) -> Pairs:
        return self.array[self.start : self.stop]


class RunSource(Protocol):
    """The rows of one run."""

    def __len__(self) -> int: ...

    def pairs(self) -> Pairs: ...

    def decimals(self, rows: Integers) -> tuple[list[Cell], Integers]:
        """The exact cells of these ascending rows: a list of values, and each row's index into it."""


class Workspace(Protocol):
    @property
    def keep(self) -> Keep: ...

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], title: str, /) -> Iterator[Result]:
        """The results in order. A step may be run anywhere, and more than once."""

    def discard(self, arrays: Iterable[Kept], /) -> None: ...


class InMemory:
    """The workspace of a job that needs neither disk nor workers."""

    keep: Keep = staticmethod(lambda array: array)

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], title: str, /) -> Iterator[Result]:
        return map(step, items)

    def discard(self, arrays: Iterable[Kept], /) -> None:
        pass


@dataclass(frozen=True)
class Run:
    source: RunSource
    pairs: Kept  # in order, without the missing
    rows: Kept  # where each pair stands in the source


def cut(runs: Sequence[Run], rows: int, workspace: Workspace) -> Integers:
    """Positions [partition, run] at which each partition starts, and the last ends. None exceeds `rows`.

    The splitters are regular samples of the runs (Shi and Schaeffer, 1992). Equal pairs are ordered by run
    and position, so that a million equal p are split like any others.
    """
    ends = np.array([len(run.pairs) for run in runs], np.int64)
    if ends.sum() <= rows:
        return np.array([0 * ends, ends])
    stride = max(1, rows // (8 * len(runs)))  # each run may add up to one stride to a partition
    samples = list(workspace.map(_Sample(stride), runs, "Sampling"))
    pairs = np.concatenate(samples)
    owners = np.repeat(np.arange(len(runs)), [len(sample) for sample in samples])
    positions = np.concatenate([stride * np.arange(1, len(sample) + 1) for sample in samples])
    each = max(1, 7 * rows // (8 * stride))
    chosen = pairs.argsort(kind="stable")[each - 1 :: each]
    splitters = _Splitters(pairs[chosen], owners[chosen], positions[chosen])
    inner = np.column_stack(list(workspace.map(splitters, enumerate(runs), "Partitioning")))
    cuts = np.vstack([0 * ends, inner, ends])
    return cuts[:-1] if np.array_equal(inner[-1], ends) else cuts


@dataclass(frozen=True)
class _Sample:
    stride: int

    def __call__(self, run: Run) -> Pairs:
        return run.pairs[:][self.stride - 1 :: self.stride].copy()


@dataclass(frozen=True)
class _Splitters:
    pairs: Pairs
    owners: Integers
    positions: Integers

    def __call__(self, numbered: tuple[int, Run]) -> Integers:
        number, pairs = numbered[0], numbered[1].pairs[:]
        before, after = pairs.searchsorted(self.pairs, "left"), pairs.searchsorted(self.pairs, "right")
        return np.select([number < self.owners, number > self.owners], [after, before], self.positions)

"""Observations, from a table or from Python, fed in order to a rule for streams."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array
from hyptool.pipelines.observations import Observations
from hyptool.pipelines.observed_arrays import from_arrays
from hyptool.pipelines.observed_table import ObservedTable, open_observations
from hyptool.sequential.stream_rule import StreamRule
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.options import ReadOptions, Where

if TYPE_CHECKING:
    from hyptool.report.monitor import Summary
    from hyptool.tables.write.columns import ColumnLike

Read = TypeVar("Read")
Result = TypeVar("Result")
Trace = TypeVar("Trace")

CHUNK = 1 << 16  # observations at a time, few enough to stay in the processor's cache


class Follower(ABC, Generic[Result, Trace]):
    """One run of `monitor`. This class reads and counts the rows, and a subclass applies its `rule`.

    `Result` is what the run returns, and `Trace` holds the rule's state after some of the rows.
    """

    rule: StreamRule
    trace_names: Sequence[str]  # of the columns that are added to a row of the input

    def __init__(self, problem: Problem, where: Where) -> None:
        self.problem, self.model = problem, problem.model
        self.where = Filter.parse(where)
        self.rows = 0  # all that were reached, with the missing ones and those that `where` left out
        self.missing = 0
        self.left_out = 0
        self.column: str | None = None

    @abstractmethod
    def _steps(self, observations: Observations) -> Array:
        """Return what each observation gives the rule, or refuse one. It may run in any thread."""

    @abstractmethod
    def _take(self, observations: Observations, steps: Array) -> tuple[Array, Trace | None]:
        """Give the steps to the rule. Return the mask of the rows to write, and their trace, if any."""

    @abstractmethod
    def result(self, traces: Sequence[Trace] = ()) -> Result:
        """Return the outcome so far, with any traces that the caller has kept."""

    @abstractmethod
    def trace_columns(self, trace: Trace) -> Sequence["ColumnLike"]:
        """Return the columns of `trace_names`."""

    @abstractmethod
    def summary(self, result: Result) -> "Summary":
        """Return the outcome in words."""

    @abstractmethod
    def evidence(self) -> str:
        """Return the state so far, in one short line."""

    @abstractmethod
    def limits(self) -> str:
        """Return in a few words where the rule stops."""

    @abstractmethod
    def plot(self, result: Result, path: Path) -> None: ...

    @contextmanager
    def reading(
        self, path: str | os.PathLike[str], column: str | int | None, options: ReadOptions
    ) -> Iterator[ObservedTable]:
        """Open the table for `follow`."""
        options = replace(options, where=[condition.text for condition in self.where.conditions])
        with open_observations(path, self.model.columns, column, options=options) as source:
            self.column = ", ".join(source.table.names[index] for index in source.indices)
            yield source

    def follow(self, source: ObservedTable) -> Iterator[tuple[RowBatch, Array, Trace | None]]:
        """Yield each batch with the mask of its rows to write and their trace, up to the decision.

        A file is checked to its end. In a stream, a bad row is an error only once it is reached, so how the
        rows happened to arrive never matters.
        """

        def read(batch: RowBatch) -> tuple[RowBatch, Observations, Array]:
            observations = source.read(batch)
            return batch, observations, self._steps(observations)

        table = source.table
        if table.regular:
            for batch, observations, steps in table.map(read, "Watching"):
                if not self.rule.decided:
                    yield batch, *self._take(observations, steps)
            self._check_whole_input()
            return
        # Without a progress bar, since the evidence is shown instead.
        results = ordered_map(lambda part: _up_to_fault(part.load(), read), table.parts())
        with closing(results):  # type: ignore[type-var]
            for (batch, observations, steps), fault in results:
                if len(batch) or not fault:
                    yield batch, *self._take(observations, steps)
                if self.rule.decided:
                    return
                if fault:
                    raise fault
        self._check_whole_input()

    def follow_values(self, data: Any, column: str | None) -> Iterator[Trace | None]:
        """Test data from Python up to the decision, and yield the trace of each piece, if tracing."""
        for item in map(_with_nan_for_none, data) if isinstance(data, Iterator) else [data]:
            observations, shape = from_arrays(item, self.model.columns, column, self.where)
            if len(shape) > 1:
                raise HyptoolError(f"data: found the shape {shape}. Give the observations in one sequence.")
            for piece in _pieces(observations):
                steps = self._steps(piece)  # which checks them, also past the decision
                if not self.rule.decided:
                    yield self._take(piece, steps)[1]
            if self.rule.decided:
                return
        self._check_whole_input()

    def _check_whole_input(self) -> None:
        """Raise an error for what only the end of the input can show."""
        self.where.check_met(self.rows, self.left_out)

    def _count_rows(self, observations: Observations, taken: int) -> Array:
        """Count the rows reached, once the rule has taken so many observations, and return those taken."""
        tested = observations.present
        reached = len(tested)
        if self.rule.decided:
            reached = 1 + int(np.flatnonzero(tested)[taken - 1])
            tested = tested & (np.arange(len(tested)) < reached)
        missing = int(np.count_nonzero(observations.missing()[:reached]))
        self.rows += reached
        self.missing += missing
        self.left_out += reached - taken - missing
        return tested

    def _input_facts(self) -> dict[str, str]:
        facts = {}
        if self.column:
            facts["Column"] = f"{self.column}; each row is one observation"
        if self.where:
            facts["Where"] = self.where.describe(self.rows, self.left_out)
        return facts


def _pieces(whole: Observations) -> Iterator[Observations]:
    """Yield the observations in pieces of `CHUNK` rows, whose errors still name the row of the whole."""

    def fail(start: int, row: int, reason: str) -> NoReturn:
        whole.fail(start + row, reason)

    rows = slice(0, 0)
    for start in range(0, len(whole.present), CHUNK):
        present = whole.present[start : start + CHUNK]
        rows = slice(rows.stop, rows.stop + int(np.count_nonzero(present)))
        values = {name: x[rows] for name, x in whole.values.items()}
        left_out = None if whole.left_out is None else whole.left_out[start : start + CHUNK]
        yield Observations(values, present, partial(fail, start), left_out)


def _with_nan_for_none(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {name: _with_nan_for_none(value) for name, value in item.items()}
    return np.nan if item is None else item


def _up_to_fault(batch: RowBatch, read: Callable[[RowBatch], Read]) -> tuple[Read, HyptoolError | None]:
    """Return the longest start of the batch that can be read, by bisection, and any error after it."""
    try:
        return read(batch), None
    except HyptoolError as error:
        fault = error

    def start(length: int) -> Read:
        return read(batch.up_to(length))

    good, bad = 0, len(batch.block)
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            start(middle)
            good = middle
        except HyptoolError as error:
            bad, fault = middle, error
    return start(good), fault

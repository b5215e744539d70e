"""What `pvalue` and `decide` share: from rows, or samples of rows, to a statistic and its verdict."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.totals import Totals, sum_or_mean, sum_terms, totals_by_group
from hyptool.decision.vocabulary import Column
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.pipelines.extra_columns import NO_EXTRA, ExtraColumns
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.pipelines.observed_arrays import column_of, from_arrays, is_table
from hyptool.pipelines.observed_table import ObservedTable, open_observations
from hyptool.progress import progress
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import combined_items, group_cells, group_columns, group_labels, label_arrays
from hyptool.tables.read.labels import Labels, merge_labels
from hyptool.tables.read.options import ReadOptions

Results = dict[str, Array]  # a missing result is NaN, or -1 among the verdicts (1 rejects, 0 does not)
Places = Callable[[], Array]  # a number for each row, worked out only if a coin is flipped

ROWS_AT_ONCE = 1 << 16


class RowEvaluator(ABC):
    """`rows` says what a row is: `raw`, one observation of a sample, or a value of the `statistic`."""

    verdict: str | None  # what the rejected are called
    decisions: Sequence[str] = ("h0", "h1")  # what each verdict is called
    extra: ExtraColumns = NO_EXTRA

    def __init__(self, problem: Problem, rows: str | None, grouped: bool) -> None:
        self.problem = problem
        self.model = self.problem.model
        rows = rows and rows.lower()
        if rows not in (None, "raw", "statistic"):
            raise HyptoolError(worded("{}: found {}. Use raw or statistic.", argument("rows"), quoted(rows)))
        if grouped and rows == "statistic":
            raise HyptoolError(worded("`by` forms samples from raw rows. Use `rows='raw'`, or drop `by`."))
        self.rows = "raw" if grouped else rows
        self.raw = self.rows == "raw"

    @property
    @abstractmethod
    def statistic(self) -> str:
        """What the verdict rests on, at the spec's own number of samples."""

    @abstractmethod
    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        """Return the results for values of the statistic, or samples' totals. Each place has its own coin."""

    @abstractmethod
    def facts(self) -> list[tuple[str, str]]:
        """The conventions behind the results."""

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        return None

    def used_seed(self) -> int | None:
        """Return the seed of the coin, if one is flipped."""
        return None

    def faults(self, results: Results) -> Iterator[tuple[Array, str]]:
        """The results that cannot be given, with a reason that completes "found X, ..."."""
        yield from ()

    @property
    def reads_statistic(self) -> bool:
        return self.rows == "statistic" and self.statistic not in ("x", "score")

    def columns(self) -> tuple[Column, ...]:
        """What to read."""
        if self.rows is None and self.model.samples != 1:
            raise HyptoolError(
                worded(
                    "with {:,} samples, a row could be one observation or a whole sample's {}. "
                    "Add `rows='raw'` or `rows='statistic'`.",
                    int(self.model.samples),
                    self.statistic,
                )
            )
        if self.reads_statistic:
            return (Column(self.statistic, self.statistic == "sum" and self.model.columns[0].whole),)
        return self.model.columns

    def open(
        self, path: str | os.PathLike[str] | None, column: str | int | None, options: ReadOptions
    ) -> AbstractContextManager[ObservedTable]:
        return open_observations(path, self.columns(), column, not self.raw, options, self.extra)

    def _checked_llr(self, observations: Observations) -> Array | None:
        if (llr := self.llr(observations.values)) is not None:
            observations.refuse(np.isnan(llr), IMPOSSIBLE)
        return llr

    def evaluate_rows(self, observations: Observations, places: Places) -> Results:
        """Return the results for the rows that have all their values."""
        llr = self._checked_llr(observations)
        values = (
            llr if llr is not None and self.statistic == "llr" else next(iter(observations.values.values()))
        )
        return self.evaluate(self.problem, values, llr, lambda: places()[observations.present])

    def each_row(self, observations: Observations, places: Places) -> Results:
        results = self.evaluate_rows(observations, places)
        for bad, reason in self.faults(results):
            observations.refuse(bad, reason)
        return {name: observations.spread(result, _missing(result)) for name, result in results.items()}

    def totals(self, observations: Observations, groups: Array, count: int) -> Totals:
        llr = self._checked_llr(observations)
        first, *others = observations.values.values()
        terms = {"count": np.ones(first.shape)} if others else sum_terms(first)
        if llr is not None:
            terms["llr"] = llr
        missing = np.bincount(groups[observations.missing()], minlength=count)
        return {**totals_by_group(terms, groups[observations.present], count), "missing": missing}

    def table_totals(self, source: ObservedTable, by: Sequence[int]) -> tuple[list[list[str]], Totals]:
        """The groups' cells in each column, and their totals. Memory grows only with the groups."""

        def add_up(batch: RowBatch, observations: Observations) -> tuple[Array, Totals]:
            labels = group_labels(emptied(batch, by, observations.left_out), by)
            totals = self.totals(observations, labels.codes, len(labels.names))
            if observations.left_out is None:
                return labels.names, totals
            used = _in_order_of_appearance(labels.codes, observations.left_out)
            return labels.names[used], {name: total[used] for name, total in totals.items()}

        parts: list[tuple[Array, Totals]] = []
        for part in source.map(add_up, "Reading"):
            parts.append(part)
            if sum(len(names) for names, _ in parts) > 2 * len(parts[0][0]) + 4 * ROWS_AT_ONCE:
                parts = [_merged(parts)]
        names, totals = _merged(parts) if parts else (np.array([], bytes), {"count": np.zeros(0)})
        if not totals["count"].any():
            raise HyptoolError(f"{source.table.name} has no values to form a sample from.")
        return group_cells(names, len(by)) if by else [], totals

    def each_sample(self, totals: Totals, names: Sequence[object] | None) -> Results:
        """Return each sample's results, by the test or rule for its own size."""
        sizes = totals["count"].astype(np.int64)
        order = np.argsort(sizes, kind="stable")
        alike = [
            rows for rows in np.split(order, 1 + np.flatnonzero(np.diff(sizes[order]))) if sizes[rows[0]]
        ]
        results = {"samples": sizes}
        if "sum" in totals and not self.model.columns[0].labels:
            summary = "sum" if self.model.columns[0].whole else "mean"
            results[summary] = np.where(sizes > 0, sum_or_mean(summary, totals), np.nan)
        with progress("Testing samples", len(alike)) as advance:
            for rows in alike:
                own = {name: total[rows] for name, total in totals.items()}
                llr = own.get("llr")
                with located(f"a sample of {sizes[rows[0]]:,}"):
                    found = self.evaluate(self.with_samples(int(sizes[rows[0]])), own, llr, rows.copy)
                for bad, reason in self.faults(found):
                    for row in rows[bad]:
                        sample = "a sample" if names is None else f"the sample {quoted(names[row])}"
                        raise HyptoolError(f"found {sample}, {reason}")
                for name, result in found.items():
                    if name not in results:
                        results[name] = np.full(len(sizes), _missing(result), result.dtype)
                    results[name][rows] = result
                advance(1)
        return results

    def with_samples(self, samples: int) -> Problem:
        if samples == self.model.samples:
            return self.problem
        return replace(self.problem, model=self.model.with_samples(Fraction(samples)))

    def in_memory(
        self, data: Any, column: str | int | None, by: Any, options: ReadOptions
    ) -> tuple[list[Any] | None, Results]:
        """The groups, if any, and all the results for a file's path or for Python's own data."""
        label = isinstance(data, str) and data in self.model.columns[0].labels
        if isinstance(data, str | os.PathLike) and not label:
            return self._from_file(data, column, by, options)
        where = Filter.parse(options.where)
        observations, shape = from_arrays(
            data, self.columns(), None if column is None else str(column), where, self.extra
        )
        count = len(observations.present)
        where.check_met(count, observations.count_left_out())
        if not self.raw:
            return None, {
                name: result.reshape(shape) for name, result in self._in_steps(observations).items()
            }
        if not observations.present.any():
            raise HyptoolError("there are no values to form a sample from.")
        if by is None:
            return None, self.each_sample(self.totals(observations, np.zeros(count, np.intp), 1), None)
        names, codes = combined_items(label_arrays(_named_columns(data, by), count))
        used = _in_order_of_appearance(codes, observations.left_out)
        totals = self.totals(observations, codes, len(names))
        groups = [names[code] for code in used]
        return groups, self.each_sample({name: total[used] for name, total in totals.items()}, groups)

    def _in_steps(self, observations: Observations) -> Results:
        """Steps stay in the processor's cache, and run side by side."""
        count = len(next(iter(observations.values.values())))
        places = None if count == len(observations.present) else np.flatnonzero(observations.present)
        results: Results = {}

        def step(start: int) -> None:
            rows = slice(start, min(start + ROWS_AT_ONCE, count))
            own = np.arange(rows.start, rows.stop) if places is None else places[rows]
            values = {name: column[rows] for name, column in observations.values.items()}
            part = Observations(
                values, np.ones(len(own), bool), lambda at, why: observations.fail(int(own[at]), why)
            )
            for name, result in self.each_row(part, own.copy).items():
                if not start:
                    results[name] = np.empty(count, result.dtype)
                results[name][rows] = result

        step(0)  # alone, since it shows which results there are
        starts = range(ROWS_AT_ONCE, count, ROWS_AT_ONCE)
        list(ordered_map(step, starts) if len(starts) > 1 else map(step, starts))
        return {name: observations.spread(result, _missing(result)) for name, result in results.items()}

    def _from_file(
        self, path: Any, column: str | int | None, by: Any, options: ReadOptions
    ) -> tuple[list[Any] | None, Results]:
        with self.open(path, column, options) as source:
            if self.raw:
                cells, totals = self.table_totals(source, group_columns(source.table, by))
                groups = group_names(cells)
                return groups, self.each_sample(totals, groups)
            parts = list(source.map(lambda batch, rows: self.each_row(rows, source.places(batch)), "Reading"))
        return None, _stacked(parts or [self.of_no_rows()])

    def of_no_rows(self) -> Results:
        columns = self.columns()
        empty: dict[str, list[float]] = {name: [] for name in (*(c.name for c in columns), *self.extra.names)}
        asked = columns[0].name if self.extra.names and len(columns) == 1 else None
        observations, _ = from_arrays(empty, columns, asked, extra=self.extra)
        return self.each_row(observations, np.arange(0).copy)


def group_names(cells: Sequence[list[str]]) -> list[Any] | None:
    """Each group's label, or tuple of labels, from its cells in each column. None without groups."""
    if not cells:
        return None
    return cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))


def _named_columns(data: Any, by: Any) -> Any:
    """The table's columns, if `by` is a name or a list of different names. Otherwise it holds the labels."""
    if not is_table(data):
        return by
    if isinstance(by, str):
        return column_of(data, by)
    if isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by):
        names = set(getattr(data, "columns", data))
        if len(set(by)) == len(by) and names.issuperset(by):
            return [column_of(data, name) for name in by]
    return by


def _in_order_of_appearance(codes: Array, left_out: Array | None) -> Array:
    """The groups of the rows that count."""
    used, firsts = np.unique(codes if left_out is None else codes[~left_out], return_index=True)
    return np.asarray(used[np.argsort(firsts)])


def _missing(result: Array) -> float:
    return np.nan if result.dtype.kind == "f" else -1


def _stacked(parts: Sequence[Results]) -> Results:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _merged(parts: Sequence[tuple[Array, Totals]]) -> tuple[Array, Totals]:
    labels = merge_labels([Labels(np.arange(len(names)), names) for names, _ in parts])
    added = _stacked([dict(totals) for _, totals in parts])
    return labels.names, totals_by_group(added, labels.codes, len(labels.names))

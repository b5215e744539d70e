"""Reduces the rows of one or more tables to the moments of each stratum (an arm within a group).

Batches are summarised side by side and pooled as they come, so memory grows only with the strata. Ranks
and units need all the rows at once, so for those the rows are held instead.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import PROPORTION_TESTS
from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.pipelines.compare.labels import check_count
from hyptool.pipelines.compare.request import Request
from hyptool.pipelines.compare.rows import ArmRows, RowReader, Series
from hyptool.pipelines.compare.sources import opened
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import group_cells
from hyptool.tables.read.labels import Labels, merge_labels
from hyptool.tables.read.values import YES_AND_NO

MOST_COMPARISONS = 2_000_000  # each takes about 0.9 kB
MOST_UNPOOLED = 1 << 16  # strata of batches that wait to be pooled, unless more are pooled already
MOST_WAITING = 256  # batches, likewise


@dataclass(frozen=True)
class Strata:
    """The label of each stratum, and its moments in each series."""

    names: Array
    moments: dict[Series, Moments]

    @classmethod
    def of(cls, strata: Labels, series: dict[Series, Array], extremes: bool = False) -> "Strata":
        size = len(strata.names)
        moments = {
            key: Moments.of_groups(values, strata.codes, size, extremes) for key, values in series.items()
        }
        return cls(strata.names, moments)

    @classmethod
    def pooled(cls, parts: Sequence["Strata"]) -> "Strata":
        """Returns the strata of all the parts, with the moments pooled where a label recurs."""
        common = merge_labels([Labels(np.arange(len(part.names)), part.names) for part in parts])
        moments = {}
        for key in parts[0].moments:
            of_parts = Moments.concatenated([part.moments[key] for part in parts])
            moments[key] = of_parts.pooled(common.codes, len(common.names))
        return cls(common.names, moments)


@dataclass
class Reading:
    """All that was read. Call `read` once."""

    request: Request  # after reading, with its columns by name, and `against` a float unless it is a column
    layout: Layout = field(init=False)  # of the first table
    strata: Strata = field(init=False)
    held: tuple[Array, dict[Series, Array]] | None = None  # each row's or unit's stratum, and the series
    spellings: set[str] = field(default_factory=set)
    rows: int = 0
    left_out: int = 0  # by the filter
    counted: int = 0  # the other rows, but for those without an arm or a unit
    missing: Counter[str] = field(default_factory=Counter)  # of those, how many lack each column's value

    def cells(self, names: Array) -> list[list[str]]:
        """Returns, for each `by` column and then any arm column, its cell in the strata of these names."""
        width = len(self.request.by) + (self.request.arm is not None)
        return group_cells(names, width) if width else []

    def read(self, sources: Sequence[Any]) -> None:
        batches = self._batches(sources)
        if self.request.needs_all_rows:
            self._hold([rows for rows, _ in batches])
        else:
            self._pool(strata for _, strata in batches if strata)

    def _batches(self, sources: Sequence[Any]) -> Iterator[tuple[ArmRows, Strata | None]]:
        """Yields the rows of each batch, with their moments unless the rows are to be held."""
        request = self.request
        for index, source in enumerate(sources):
            wanted = [
                request.arm,
                request.unit,
                request.exposure,
                request.against,
                *request.columns,
                *request.by,
            ]
            with opened(source, wanted, request.options, YES_AND_NO) as table:
                reader = RowReader(table, request)
                if index == 0:
                    self.layout = table.layout
                    self.request = request = reader.by_name()
                for rows, strata in table.map(partial(self._summarised, reader)):
                    self.rows += rows.read
                    self.left_out += rows.left_out
                    self.counted += len(rows.strata.codes)
                    self.missing.update(rows.missing)
                    self.spellings |= rows.spellings
                    check_count(len(self.spellings))
                    yield rows, strata
        Filter.parse(request.options.where).check_met(self.rows, self.left_out)
        if not self.counted:
            problem = "no row with all the labels that it needs" if self.rows else "no rows"
            raise HyptoolError(f"{self.layout.name} has {problem}, so there is nothing to compare.")

    def _summarised(self, reader: RowReader, batch: RowBatch) -> tuple[ArmRows, Strata | None]:
        rows = reader.read(batch)
        if self.request.needs_all_rows:
            return rows, None
        return rows, Strata.of(
            rows.strata, self._with_products(rows.series), extremes=bool(self.request.planned)
        )

    def _with_products(self, series: dict[Series, Array]) -> dict[Series, Array]:
        """Adds what the guard on rates needs. For units, it must be the product of their totals."""
        if not self.request.guards_rates:
            return series
        return series | {
            Series(key.column, "products"): series[Series(key.column)] * exposures
            for key, exposures in series.items()
            if key.part == "partner"
        }

    def _pool(self, parts: Iterator[Strata]) -> None:
        waiting: list[Strata] = []
        for part in parts:
            waiting.append(part)
            unpooled = sum(len(each.names) for each in waiting[1:])
            if unpooled > max(MOST_UNPOOLED, len(waiting[0].names)) or len(waiting) > MOST_WAITING:
                waiting = [Strata.pooled(waiting)]
                # A group has at least half as many comparisons as arms.
                check_comparisons(len(waiting[0].names) // 2 * len(self.request.columns))
        self.strata = Strata.pooled(waiting)

    def _hold(self, batches: list[ArmRows]) -> None:
        strata = merge_labels([rows.strata for rows in batches])
        series = {key: np.concatenate([rows.series[key] for rows in batches]) for key in batches[0].series}
        units = [rows.units for rows in batches if rows.units]
        batches.clear()  # frees their copy of the values
        if units:
            strata, series = self._unit_totals(strata, merge_labels(units), series)
        self.strata = Strata.of(strata, self._with_products(series))
        self.held = strata.codes, series

    def _unit_totals(
        self, strata: Labels, units: Labels, series: dict[Series, Array]
    ) -> tuple[Labels, dict[Series, Array]]:
        """Returns the stratum of each unit within each group, and its total in each series."""
        cells = self.cells(strata.names)
        codes, size = units.codes, len(units.names)
        if self.request.by:
            _, group_of_stratum = numbered_groups(cells[: len(self.request.by)], len(strata.names))
            used, codes = np.unique(group_of_stratum[strata.codes] * size + codes, return_inverse=True)
            size = len(used)
        stratum_of_unit = np.zeros(size, np.intp)
        np.maximum.at(stratum_of_unit, codes, strata.codes)
        if (elsewhere := stratum_of_unit[codes] != strata.codes).any():
            row = int(elsewhere.argmax())
            unit = Labels(np.zeros(1, np.intp), units.names[[units.codes[row]]]).texts()[0]
            first, second = cells[-1][strata.codes[row]], cells[-1][stratum_of_unit[codes[row]]]
            raise HyptoolError(
                f"the unit {quoted(unit)} is in two arms, {quoted(first)} and {quoted(second)}. "
                "Each unit must stay in one, so check how they were assigned."
            )
        totals = {key: _totals(values, codes, size) for key, values in series.items()}
        if self.request.test in PROPORTION_TESTS and any((each > 1).any() for each in totals.values()):
            raise HyptoolError(
                worded(
                    "{} needs 0 or 1 for each unit, but the rows of some add up to more. Drop `test`.",
                    argument("test", self.request.test),
                )
            )
        return Labels(stratum_of_unit, strata.names), totals


def check_comparisons(count: int) -> None:
    if count > MOST_COMPARISONS:
        raise HyptoolError(worded("found over {:,} comparisons. Is `by` the right column?", MOST_COMPARISONS))


def _totals(values: Array, units: Array, size: int) -> Array:
    """Returns the sum of each unit's values, or NaN if all of them are missing."""
    present = ~np.isnan(values)
    totals = np.bincount(units[present], values[present], size)
    return np.where(np.bincount(units[present], minlength=size) > 0, totals, np.nan)


def numbered_groups(cells: Sequence[Sequence[str]], count: int) -> tuple[list[tuple[str, ...]], Array]:
    """Returns the distinct groups, as they first appear, and the index of each stratum's group.

    `cells` has, for each `by` column, its cell in each of the `count` strata.
    """
    rows = list(zip(*cells, strict=True)) or [()] * count
    index_of = {group: index for index, group in enumerate(dict.fromkeys(rows))}
    return list(index_of), np.array([index_of[row] for row in rows], np.intp)

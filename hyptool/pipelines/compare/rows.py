"""Reads a table with a row for each observation: its arm, its group, its unit and its values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, NoReturn

import numpy as np

from hyptool.comparison.moments import LARGEST_VALUE
from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_number
from hyptool.pipelines.compare.labels import read_arms
from hyptool.pipelines.compare.request import Name, Request
from hyptool.pipelines.compare.values import check_exposures, check_values
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import group_columns, group_labels
from hyptool.tables.read.labels import Labels
from hyptool.tables.read.table import Table
from hyptool.tables.read.values import YES_AND_NO


class Series(NamedTuple):
    """Names one series of numbers, with an entry for each row, that belongs to a compared column.

    The `partner` is the exposure, or the column that the values are against. The `differences` are values
    minus partner, and the `products` values times partner. Where a row lacks one, it lacks them all.
    """

    column: int  # its place among the request's columns
    part: Literal["values", "partner", "differences", "products"] = "values"


@dataclass(frozen=True)
class ArmRows:
    """The rows of a batch that count: those that meet the filter, and have an arm and any unit.

    A stratum is an arm within a group. Its label joins the cells of the `by` columns and of the arm.
    """

    strata: Labels
    units: Labels | None
    series: dict[Series, Array]  # with NaN for a missing value
    spellings: set[str]  # of the arms
    read: int  # all the rows of the batch
    left_out: int  # by the filter
    missing: dict[str, int]  # for each column, how many of the rows that count lack a value


class RowReader:
    """Knows where in one table each of a request's columns is."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.arm = self._find(request.arm, "arm")
        self.unit = self._find(request.unit, "unit")
        self.by = group_columns(table, request.by)
        self.where = Filter.parse(request.options.where).bound_to(table)
        self.number = _number_against(request.against, table)
        if request.against is None or self.number is not None:
            self.partner = self._find(request.exposure, "exposure")
        else:
            self.partner = self._find(str(request.against), "against")
        self.columns = list(dict.fromkeys(map(table.find, request.columns))) or [self._only_free_column()]
        self._refuse_two_roles()
        table.skip_annotations(self.columns)

    @property
    def column_names(self) -> list[str]:
        return [self.table.names[index] for index in self.columns]

    def by_name(self) -> Request:
        """Returns the request with the columns' names, which another file may have in another order."""

        def name(index: int | None) -> Name | None:
            return None if index is None else self.table.names[index]

        is_paired = self.request.against is not None and self.number is None
        return replace(
            self.request,
            arm=name(self.arm),
            unit=name(self.unit),
            by=tuple(self.table.names[index] for index in self.by),
            columns=tuple(self.column_names),
            exposure=None if is_paired else name(self.partner),
            against=name(self.partner) if is_paired else self.number,
        )

    def _find(self, wanted: Name | None, option: str) -> int | None:
        return None if wanted is None else self.table.find(wanted, argument(option))

    def _roles(self) -> Iterator[tuple[str, int]]:
        """Yields the argument and the index of each column that is used, but is not compared itself."""
        partner = "against" if self.request.exposure is None else "exposure"
        roles = [("arm", self.arm), ("unit", self.unit), (partner, self.partner)]
        yield from ((role, index) for role, index in roles if index is not None)
        yield from (("by", index) for index in self.by)

    def _only_free_column(self) -> int:
        taken = {index for _, index in self._roles()} | set(self.where.columns)
        free = [index for index in range(len(self.table.names)) if index not in taken]
        if len(free) != 1:
            raise self.table.undecided("found no single column to compare", free or sorted(taken))
        return free[0]

    def _refuse_two_roles(self) -> None:
        role_of: dict[int, str] = {}
        for role, index in [*(("column", index) for index in self.columns), *self._roles()]:
            if role_of.setdefault(index, role) != role:
                name = quoted(self.table.names[index])
                raise HyptoolError(
                    worded(
                        "{} and {} both name {}. Change one.", argument(role_of[index]), argument(role), name
                    )
                )
        for index in self.where.columns:
            if role_of.get(index) in ("column", "against"):
                raise filter_on_outcome(self.table.names[index])

    def read(self, batch: RowBatch) -> ArmRows:
        """Returns the batch's rows that count. Cells of rows that the filter leaves out are never checked."""
        left_out = self.where.left_out(batch)
        counted = np.ones(len(batch), bool) if left_out is None else ~left_out
        batch = emptied(batch, [*self.columns, *(index for _, index in self._roles())], left_out)
        units = None
        if self.unit is not None:
            units = batch.labels(self.unit)
            counted &= units.codes >= 0
        spellings: set[str] = set()
        if self.arm is None:
            strata = group_labels(batch, self.by)
        else:
            arms = read_arms(batch, self.arm, self.request)
            spellings = arms.all_spellings()
            counted &= arms.labels.codes >= 0
            strata = group_labels(batch, [*self.by, self.arm]) if self.by else arms.labels
        series = self._series(batch)
        if not counted.all():
            strata = _of_rows(strata, counted)
            units = units and _of_rows(units, counted)
            series = {key: values[counted] for key, values in series.items()}
        missing = {
            name: int(np.count_nonzero(np.isnan(series[Series(column)])))
            for column, name in enumerate(self.column_names)
        }
        filtered = 0 if left_out is None else int(np.count_nonzero(left_out))
        return ArmRows(strata, units, series, spellings, len(batch), filtered, missing)

    def _series(self, batch: RowBatch) -> dict[Series, Array]:
        columns = [checked_numbers(batch, index, self.request.test) for index in self.columns]
        if self.partner is None:
            return {Series(column): values for column, values in enumerate(columns)}
        partner = checked_numbers(batch, self.partner, None)
        if self.request.exposure is not None:
            check_exposures(partner, partial(fail_in_column, batch, self.partner))
        series = {}
        for column, values in enumerate(columns):
            incomplete = np.isnan(values) | np.isnan(partner)
            series[Series(column)] = np.where(incomplete, np.nan, values)
            series[Series(column, "partner")] = np.where(incomplete, np.nan, partner)
            if self.request.against is not None:
                series[Series(column, "differences")] = values - partner
        return series


def filter_on_outcome(name: str) -> HyptoolError:
    return HyptoolError(
        worded(
            "`where` names {}, which is compared. Picking rows by their outcome biases the test. "
            "Filter on another column.",
            quoted(name),
        )
    )


def fail_in_column(batch: RowBatch, column: int, row: int, reason: str) -> NoReturn:
    batch.fail(row, column, reason)


def checked_numbers(batch: RowBatch, column: int, test: str | None) -> Array:
    """Returns a column's values, with NaN for missing ones. One that the test cannot take is an error."""
    values = batch.numbers(column, YES_AND_NO)
    check_values(values, test, partial(fail_in_column, batch, column))
    return values


def _of_rows(labels: Labels, rows: Array) -> Labels:
    """Returns the labels of only these rows, without the names that they do not use."""
    codes = labels.codes[rows]
    first_rows = np.full(len(labels.names), len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    in_order = np.argsort(first_rows)  # of first appearance, with the unused names last
    used = np.count_nonzero(first_rows < len(codes))
    return Labels(np.argsort(in_order).take(codes), labels.names[in_order[:used]])


def _number_against(against: str | float | None, table: Table) -> float | None:
    """Returns the number to test against, or None if `against` is absent or names a column, such as 2024."""
    if against is None or against in table.names:
        return None
    number = None
    with suppress(HyptoolError):
        number = float(parse_number(against))
    if number is not None and abs(number) > LARGEST_VALUE:
        raise HyptoolError(worded("{}: found {}. Keep it within 1e90.", argument("against"), quoted(against)))
    return number

"""A model's observations, read from a table batch by batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, TypeVar

from hyptool.decision.vocabulary import Column
from hyptool.errors import HyptoolError, located, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number, parse_number
from hyptool.pipelines.extra_columns import NO_EXTRA, ExtraColumns
from hyptool.pipelines.observations import (
    Observations,
    candidate_columns,
    check_whole,
    complete_rows,
    label_places,
)
from hyptool.tables.read.arrays import is_missing
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.filters import NO_FILTER, Filter
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions
from hyptool.tables.read.reader import ListTable, open_table
from hyptool.tables.read.table import Table, plain_name
from hyptool.tables.read.values import YES_AND_NO

Result = TypeVar("Result")


class ObservedTable:
    """A table, and where in it each of the model's columns is."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[Column],
        asked: str | int | None = None,
        where: Filter = NO_FILTER,
        extra: ExtraColumns = NO_EXTRA,
    ) -> None:
        self.table, self.where = table, where.bound_to(table)
        self.extra = extra
        self.rows = self.left_out = 0  # so far, in `map`
        names = [column.name for column in columns]
        of_parameters = [table.find(name, extra.asked_by) for name in extra.names]
        if len(columns) == 1:
            others = [name for index, name in enumerate(table.names) if index not in of_parameters]
            known = others if len(others) == 1 else candidate_columns(names[0], others)
            self.indices = [table.pick(asked, known.__contains__)]
        elif asked is not None:
            raise HyptoolError(
                worded("`column` picks one column, but the spec reads {}. Drop it.", ", ".join(names))
            )
        elif not (table.layout.header or table.layout.parquet) and len(table.names) == len(columns):
            self.indices = list(range(len(columns)))
        else:
            self.indices = [table.find(name, "a feature of the spec") for name in names]
        self.columns = [*columns, *map(Column, extra.keys)]
        self.indices += of_parameters
        table.skip_annotations(self.indices)

    def map(self, function: Callable[[RowBatch, Observations], Result], description: str) -> Iterator[Result]:
        """The function of each batch, in order. At the end, a filter that no row met is an error."""

        def work(batch: RowBatch) -> tuple[int, int, Result]:
            observations = self.read(batch)
            return len(observations.present), observations.count_left_out(), function(batch, observations)

        for rows, left_out, result in self.table.map(work, description):
            self.rows += rows
            self.left_out += left_out
            yield result
        self.where.check_met(self.rows, self.left_out)

    def places(self, batch: RowBatch) -> Callable[[], Array]:
        """A number for each row that grows from 0, and does not depend on where the batches were cut."""
        return lambda: batch.lines() - self.table.first_line

    def read(self, batch: RowBatch) -> Observations:
        def fail(row: int, reason: str) -> NoReturn:
            batch.fail(row, self.indices, reason)

        left_out = self.where.left_out(batch)
        counted = emptied(batch, self.indices, left_out)
        pairs = zip(self.columns, self.indices, strict=True)
        values = {column.name: self._values(counted, column, index) for column, index in pairs}
        return complete_rows(values, self.extra, fail, left_out)

    def _values(self, batch: RowBatch, column: Column, index: int) -> Array:
        def fail(row: int, reason: str) -> NoReturn:
            batch.fail(row, index, reason)

        if column.labels:
            labels = batch.labels(index, missing=frozenset())
            return label_places(column, labels.texts(), labels.codes, fail)
        values = batch.numbers(index, YES_AND_NO if column.whole else {})
        if column.whole:
            check_whole(values, fail)
        else:
            batch.refuse_underflow(index, values)
        return values


@contextmanager
def open_observations(
    path: str | os.PathLike[str] | None,
    columns: Sequence[Column],
    asked: str | int | None = None,
    live: bool = True,
    options: ReadOptions = DEFAULT_OPTIONS,
    extra: ExtraColumns = NO_EXTRA,
) -> Iterator[ObservedTable]:
    """The table in a file, or on stdin for None or `-`."""
    names = {plain_name(name) for name in ("x", *extra.names, *(column.name for column in columns))}
    labels = [word for column in columns for word in column.labels or (YES_AND_NO if column.whole else ())]
    where = Filter.parse(options.where)
    with open_table(
        path,
        lambda name: plain_name(name) in names,
        asked if len(columns) == 1 else len(columns),
        bare=columns[0].name,
        live=live,
        labels=labels,
        options=options,
    ) as table:
        yield ObservedTable(table, columns, asked, where, extra)


def listed_observations(values: Sequence[str], columns: Sequence[Column]) -> ObservedTable:
    """A command's arguments, as a column x. Unlike cells, they may be fractions, and hold no commas."""
    (column,) = columns
    with located("the arguments"):
        spelt = [text for text in values if "/" in text or "," in text] if not column.labels else []
        fractions = {text: parse_number(text) for text in spelt if not is_missing(text)}
    cells = [format_number(fractions[text]) if text in fractions else text.strip() or "NA" for text in values]
    return ObservedTable(ListTable("the arguments", "x", cells), columns)

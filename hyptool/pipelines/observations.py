"""A model's observations, read from a table or taken from Python's arrays."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from numbers import Number
from typing import Any, NoReturn, TypeVar

import numpy as np

from hyptool.decision.model import Column
from hyptool.errors import HyptoolError, choose_from, located, quoted, worded
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import format_number, parse_number
from hyptool.pipelines.extra_columns import NO_EXTRA, ExtraColumns
from hyptool.tables.read.arrays import MISSING, as_array, distinct_items, is_missing, read_floats
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.filters import NO_FILTER, Filter
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions
from hyptool.tables.read.reader import ListTable, open_table
from hyptool.tables.read.table import Table, plain_name
from hyptool.tables.read.values import YES_AND_NO

Result = TypeVar("Result")

IMPOSSIBLE = "which neither hypothesis can produce. Correct the value, or the spec."


@dataclass(frozen=True)
class Observations:
    """The rows that have all their values. A label is its place in the column's labels."""

    values: dict[str, Array]
    present: Array  # of all the rows, which these are
    fail: Callable[[int, str], NoReturn]  # for a row among all, with a reason that completes "found X, ..."
    left_out: Array | None = None  # of all the rows, those that a filter leaves out

    def count_left_out(self) -> int:
        return 0 if self.left_out is None else int(np.count_nonzero(self.left_out))

    def missing(self) -> Array:
        """Of all the rows, those that would count but lack a value."""
        return ~self.present if self.left_out is None else ~(self.present | self.left_out)

    def refuse(self, bad: Array, reason: str) -> None:
        if bad.any():
            self.fail(int(np.flatnonzero(self.present)[bad.argmax()]), reason)

    def spread(self, results: Array, missing: object = np.nan) -> Array:
        """Results for these rows, in their places among all."""
        if len(results) == len(self.present):
            return results
        spread = np.full(len(self.present), missing, results.dtype)
        spread[self.present] = results
        return spread


def _complete(
    values: dict[str, Array],
    extra: ExtraColumns,
    fail: Callable[[int, str], NoReturn],
    left_out: Array | None,
) -> Observations:
    unchecked = extra.keys if extra.keep_missing else ()
    needed = (column for name, column in values.items() if name not in unchecked)
    present = reduce(np.logical_and, (column == column for column in needed))  # not NaN
    if left_out is not None:
        present &= ~left_out
    rows = slice(None) if present.all() else present
    return Observations({name: column[rows] for name, column in values.items()}, present, fail, left_out)


@ignore_float_errors
def _check_whole(values: Array, fail: Callable[[int, str], NoReturn]) -> None:
    if (broken := values - np.floor(values) > 0).any():
        fail(int(broken.argmax()), "but the law counts, so it must be a whole number.")


def _places(
    column: Column, words: Sequence[str], codes: Array, fail: Callable[[int, str], NoReturn]
) -> Array:
    """The spec's own labels come first, since `null` may be one of them."""
    known: dict[str, float] = dict.fromkeys(MISSING, np.nan)
    known |= {label.casefold(): place for place, label in enumerate(column.labels)}
    exact = {label: float(place) for place, label in enumerate(column.labels)}
    places = np.array([exact.get(word, known.get(word.strip().casefold(), -1)) for word in words], float)[
        codes
    ]
    if (unknown := places < 0).any():
        row = int(unknown.argmax())
        fail(row, f"which is no outcome of the spec. {choose_from(words[codes[row]], column.labels)}")
    return np.asarray(places)


def _candidates(own: str, header: Sequence[str]) -> list[str]:
    """The columns with the model's own name, or else x. But X in the first place is R's row number."""
    usable = [name for place, name in enumerate(header) if place or name != "X" or name == own]
    for wanted in (own, "x"):
        for same in (str, plain_name):
            if found := [name for name in usable if same(name) == same(wanted)]:
                return found
    return []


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
            known = others if len(others) == 1 else _candidates(names[0], others)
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
        return _complete(values, self.extra, fail, left_out)

    def _values(self, batch: RowBatch, column: Column, index: int) -> Array:
        def fail(row: int, reason: str) -> NoReturn:
            batch.fail(row, index, reason)

        if column.labels:
            labels = batch.labels(index, missing=frozenset())
            return _places(column, labels.texts(), labels.codes, fail)
        values = batch.numbers(index, YES_AND_NO if column.whole else {})
        if column.whole:
            _check_whole(values, fail)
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


def from_arrays(
    data: Any,
    columns: Sequence[Column],
    asked: str | None = None,
    where: Filter = NO_FILTER,
    extra: ExtraColumns = NO_EXTRA,
) -> tuple[Observations, tuple[int, ...]]:
    """The observations in a number, list, array, mapping or data frame, and the shape of their results."""
    if extra.names and not is_table(data):
        raise HyptoolError(
            worded(
                "{} takes {} from a column. Give a table that has it.", extra.asked_by, quoted(extra.names[0])
            )
        )
    arrays = _arrays(data, [column.name for column in columns], asked, extra.names)
    arrays += [column_of(data, name) for name in extra.names]
    columns = [*columns, *map(Column, extra.keys)]
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise HyptoolError("the columns differ in length. Give a value of each for every row.")
    items = {column.name: array.ravel() for column, array in zip(columns, arrays, strict=True)}
    left_out = _left_out(data, where, arrays[0].size) if where else None
    if left_out is not None:
        items = {name: _with_missing(column, left_out) for name, column in items.items()}

    def failing(*names: str) -> Callable[[int, str], NoReturn]:
        def fail(row: int, reason: str) -> NoReturn:
            found = ", ".join(str(items[name][row]) for name in names)
            raise HyptoolError(f"{', '.join(names)}[{row}]: found {quoted(found)}, {reason}")

        return fail

    values = {}
    for name, whole, labels in columns:
        if labels:
            words, codes = distinct_items(items[name])
            values[name] = _places(Column(name, whole, labels), list(map(str, words)), codes, failing(name))
        else:
            values[name] = read_floats(name, items[name])
        if whole and items[name].dtype.kind not in "biu":
            _check_whole(values[name], failing(name))
    return _complete(values, extra, failing(*items), left_out), shapes.pop()


def _left_out(data: Any, where: Filter, rows: int) -> Array:
    if not is_table(data):
        raise HyptoolError("where: a condition names a column. Give a file, a data frame or a mapping.")
    arrays = [column_of(data, condition.column).ravel() for condition in where.conditions]
    if any(len(array) != rows for array in arrays):
        raise HyptoolError("the columns differ in length. Give a value of each for every row.")
    return where.left_out_of(arrays)


def _with_missing(items: Array, rows: Array) -> Array:
    marked = items.astype(items.dtype if items.dtype.kind == "f" else object)
    marked[rows] = np.nan
    return marked


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def column_of(data: Any, name: str) -> Array:
    if name not in (names := list(getattr(data, "columns", data))):
        raise HyptoolError(f"the data have no column {quoted(name)}. {choose_from(name, map(str, names))}")
    return _array(name, data[name])


def _array(name: str, values: Any) -> Array:
    return np.array(values, object) if isinstance(values, Number | str) else as_array(name, values)


def _arrays(data: Any, names: list[str], asked: str | None, parameters: Sequence[str]) -> list[Array]:
    if is_table(data):
        if len(names) > 1 or asked is not None:
            return [column_of(data, name) for name in (names if asked is None or len(names) > 1 else [asked])]
        present = [name for name in getattr(data, "columns", data) if name not in parameters]
        found = _candidates(names[0], list(map(str, present))) or present
        if len(found) != 1:
            raise HyptoolError(f"choose a column with column=, from: {', '.join(map(str, found))}.")
        return [column_of(data, found[0])]
    array = _array(names[0] if len(names) == 1 else "data", data)
    if len(names) == 1:
        return [array]
    if array.shape[-1:] != (len(names),):
        raise HyptoolError(f"each row needs {len(names)} values: {', '.join(names)}. Give them by name.")
    return list(np.moveaxis(array, -1, 0))

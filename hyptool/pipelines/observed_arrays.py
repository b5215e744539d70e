"""A model's observations, taken from Python's numbers, arrays or data frames."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from hyptool.decision.vocabulary import Column
from hyptool.errors import HyptoolError, choose_from, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.pipelines.extra_columns import NO_EXTRA, ExtraColumns
from hyptool.pipelines.observations import (
    Observations,
    candidate_columns,
    check_whole,
    complete_rows,
    label_places,
)
from hyptool.tables.read.arrays import as_array, distinct_items, read_floats
from hyptool.tables.read.filters import NO_FILTER, Filter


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
            values[name] = label_places(
                Column(name, whole, labels), list(map(str, words)), codes, failing(name)
            )
        else:
            values[name] = read_floats(name, items[name])
        if whole and items[name].dtype.kind not in "biu":
            check_whole(values[name], failing(name))
    return complete_rows(values, extra, failing(*items), left_out), shapes.pop()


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
        found = candidate_columns(names[0], list(map(str, present))) or present
        if len(found) != 1:
            raise HyptoolError(f"choose a column with column=, from: {', '.join(map(str, found))}.")
        return [column_of(data, found[0])]
    array = _array(names[0] if len(names) == 1 else "data", data)
    if len(names) == 1:
        return [array]
    if array.shape[-1:] != (len(names),):
        raise HyptoolError(f"each row needs {len(names)} values: {', '.join(names)}. Give them by name.")
    return list(np.moveaxis(array, -1, 0))

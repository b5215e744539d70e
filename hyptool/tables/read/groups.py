"""`--by`: a group for each combination of some columns' cells."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, argument
from hyptool.tables.bytes.cells import Cells, joined
from hyptool.tables.read.arrays import as_array, distinct_items
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.labels import Labels, distinct, merge_labels
from hyptool.tables.read.table import Table

By = str | int | Sequence[str | int] | None
SEPARATOR = b"\0"  # which no cell of a text table holds
NAMES_AT_ONCE = 1 << 14  # split as Python objects, which take ten times the memory


def group_columns(table: Table, by: By) -> tuple[int, ...]:
    """Returns the columns with these names or numbers, each once."""
    if by is None:
        return ()
    asked = by if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    return tuple(dict.fromkeys(table.find(column, argument("by")) for column in asked))


def group_labels(batch: RowBatch, columns: Sequence[int]) -> Labels:
    """Returns each row's group, in order of first appearance. A group's name is its cells, joined."""
    if not columns:
        return Labels(np.zeros(len(batch), np.intp), np.array([b""]))
    first, *others = (batch.labels(column, missing=frozenset()) for column in columns)
    if not others:
        return first
    pieces: list[Cells | bytes] = [_cells(first)]
    for labels in others:
        pieces += [SEPARATOR, _cells(labels)]
    return distinct(joined(pieces))


def _cells(labels: Labels) -> Cells:
    return Cells.of(labels.names.tolist())[labels.codes]


def group_cells(names: NDArray[np.bytes_], width: int) -> list[list[str]]:
    """Returns, for each of `width` columns, its cell in each group that `group_labels` named."""
    if width == 1:
        return [Labels(np.arange(len(names)), names).texts()]
    blocks = [_split(names[at : at + NAMES_AT_ONCE], width) for at in range(0, len(names), NAMES_AT_ONCE)]
    return [_shared_texts(merge_labels(column)) for column in zip(*blocks, strict=True)]


def _split(names: NDArray[np.bytes_], width: int) -> list[Labels]:
    """Returns the cells of these groups in each of `width` columns."""
    # NumPy drops the separators at the end of a name.
    rows = [(name + SEPARATOR * width).split(SEPARATOR)[:width] for name in names.tolist()]
    return [Labels(np.arange(len(rows)), np.array(cells)) for cells in zip(*rows, strict=True)]


def _shared_texts(labels: Labels) -> list[str]:
    """Returns the text of each row. Equal ones are one object, which saves memory."""
    texts: list[str] = np.array(labels.texts(), object)[labels.codes].tolist()
    return texts


def label_arrays(by: Any, rows: int) -> list[NDArray[Any]]:
    """Returns the columns of labels in a data frame, in a list of columns, or in one column."""
    if hasattr(by, "columns"):
        columns = [as_array("by", by[name]) for name in by.columns]
    elif isinstance(by, list | tuple) and by and all(_holds_labels(column, rows) for column in by):
        columns = [as_array("by", column) for column in by]
    else:
        columns = [as_array("by", by)]
    for column in columns:
        if column.size != rows:
            raise HyptoolError(f"by: found {column.size:,} labels for {rows:,} values. Give one for each.")
    return [column.ravel() for column in columns]


def _holds_labels(column: Any, rows: int) -> bool:
    return isinstance(column, Iterable) and np.ndim(column) > 0 and np.size(column) == rows  # type: ignore[arg-type]


def combined_items(columns: Sequence[NDArray[Any]]) -> tuple[list[Any], NDArray[np.int64]]:
    """Returns the groups, as tuples if there are several columns, and each row's index among them."""
    if len(columns) == 1:
        return distinct_items(columns[0])
    groups: list[tuple[Any, ...]] = [()]
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        labels, own = distinct_items(column)
        used, codes = np.unique(codes * len(labels) + own, return_inverse=True)
        groups = [(*groups[code // len(labels)], labels[code % len(labels)]) for code in used.tolist()]
    return groups, codes

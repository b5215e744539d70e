"""Compares the arms in each row of a matrix, whose columns a sample sheet assigns to arms.

Each row is tested by itself, so batches are answered as they are read.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from hyptool.comparison.mann_whitney import Ranks
from hyptool.comparison.moments import Moments
from hyptool.comparison.results import Comparisons
from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.pipelines.compare.contrast import Contrast
from hyptool.pipelines.compare.labels import ordered_arms, read_arms
from hyptool.pipelines.compare.request import Request
from hyptool.pipelines.compare.rows import filter_on_outcome
from hyptool.pipelines.compare.sources import listed_sources, opened
from hyptool.pipelines.compare.values import check_values
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import group_columns
from hyptool.tables.read.matrix import numbers_of_columns
from hyptool.tables.read.options import DEFAULT_OPTIONS
from hyptool.tables.read.table import Table, plain_name
from hyptool.tables.read.values import YES_AND_NO


@dataclass(frozen=True)
class SampleSheet:
    name: str
    arms: list[str]  # the control first
    by: list[str]  # the names of its columns that form groups
    samples: dict[str, tuple[str, tuple[str, ...]]]  # the arm and the group of each that has an arm

    @classmethod
    def read(cls, source: Any, request: Request) -> "SampleSheet":
        assert request.arm is not None
        samples: dict[str, tuple[str, tuple[str, ...]]] = {}
        spellings: set[str] = set()
        with opened(source, [request.arm, *request.by], DEFAULT_OPTIONS) as table:
            arm, by = table.find(request.arm, argument("arm")), group_columns(table, request.by)
            sample = next((index for index in range(len(table.names)) if index not in (arm, *by)), None)
            if sample is None:
                raise HyptoolError(worded("{} has no column that names the samples. Add one.", table.name))
            table.skip_annotations([arm])
            for batch in table.map(lambda batch: batch):
                arms = read_arms(batch, arm, request)
                spellings |= arms.all_spellings()
                labels, codes = arms.labels.texts(), arms.labels.codes
                names, *groups = (cells_as_text(batch, column) for column in (sample, *by))
                for row in np.flatnonzero(codes >= 0).tolist():
                    if names[row] in samples:
                        batch.fail(row, sample, "which an earlier row names too. List each sample once.")
                    samples[names[row]] = labels[codes[row]], tuple(cells[row] for cells in groups)
        return cls(
            table.name, ordered_arms(spellings, request), [table.names[index] for index in by], samples
        )


def cells_as_text(batch: RowBatch, column: int) -> Array:
    labels = batch.labels(column, missing=frozenset())
    return np.array(labels.texts(), object)[labels.codes]


class Matrix:
    """An open matrix. Each of its rows has a comparison for each treatment and each group of samples."""

    def __init__(self, table: Table, sheet: SampleSheet, request: Request) -> None:
        self.table, self.sheet, self.request = table, sheet, request
        self.columns = _columns_of_samples(table, sheet)
        self.where = Filter.parse(request.options.where).bound_to(table)
        for index in set(self.where.columns).intersection(self.columns):
            raise filter_on_outcome(table.names[index])
        table.skip_annotations(self.columns)
        # For each arm and group, the places of its samples among `columns`.
        self._places: defaultdict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
        for place, stratum in enumerate(sheet.samples.values()):
            self._places[stratum].append(place)
        self._groups = list(dict.fromkeys(group for _, group in sheet.samples.values()))
        self.comparisons_per_row = (len(sheet.arms) - 1) * len(self._groups)

    def compared(self, batch: RowBatch) -> tuple[Comparisons, int]:
        """Returns the comparisons, row after row, and how many rows the filter left without results."""
        left_out = self.where.left_out(batch)
        values = numbers_of_columns(batch, self.columns, YES_AND_NO, left_out)

        def fail(cell: int, reason: str) -> NoReturn:
            row, place = divmod(cell, len(self.columns))
            batch.fail(row, self.columns[place], reason)

        check_values(values, self.request.test, fail)
        return self.of_values(values), 0 if left_out is None else int(left_out.sum())

    def of_values(self, values: Array) -> Comparisons:
        """Returns the comparisons for a matrix with a column for each sample of the sheet."""
        arms = self.sheet.arms
        binary = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=1)
        parts = []
        for treatment in range(1, len(arms)):
            for group in self._groups:
                pair = [
                    values.take(self._places.get((arms[arm], group), []), axis=1) for arm in (0, treatment)
                ]
                control, treated = (Moments.of_rows(arm, bool(self.request.planned)) for arm in pair)
                contrast = Contrast(control, treated, binary, ranks=partial(Ranks.of_rows, *pair))
                cells = {
                    name: np.full(len(values), cell, object)
                    for name, cell in zip(self.sheet.by, group, strict=True)
                }
                parts.append(replace(contrast.compared(self.request, None, arms, treatment), groups=cells))
        row_after_row = np.arange(len(parts) * len(values)).reshape(len(parts), len(values)).T.ravel()
        return Comparisons.concatenated(parts).take(row_after_row)

    def of_no_rows(self) -> Comparisons:
        return self.of_values(np.empty((0, len(self.columns))))

    def with_row_names(self, batch: RowBatch, results: Comparisons) -> Comparisons:
        """Returns the batch's comparisons, with the name of each one's row as its `column`.

        That is the row's first cell, or its place in the file if that cell is a sample's value.
        """
        if 0 in self.columns:
            word = self.table.layout.line_word or "row"
            names = np.array([f"{word} {line}" for line in batch.lines().tolist()], object)
        else:
            names = cells_as_text(batch, 0)
        return replace(results, column=np.repeat(names, self.comparisons_per_row))


def _columns_of_samples(table: Table, sheet: SampleSheet) -> list[int]:
    """Returns the matrix's column for each sample. A sample named 3 is never the third column."""
    exact, alike = defaultdict(list), defaultdict(list)
    for index, name in enumerate(table.names):
        exact[name].append(index)
        alike[plain_name(name)].append(index)
    sample_of: dict[int, str] = {}
    for sample in sheet.samples:
        found = exact.get(sample) or alike.get(plain_name(sample), [])
        if len(found) != 1:
            raise HyptoolError(
                f"{sheet.name} names the sample {quoted(sample)}, but {table.name} has "
                f"{'several such columns' if found else 'no such column'}. "
                f"Its columns are: {table.listed(range(len(table.names)))}."
            )
        if (other := sample_of.setdefault(found[0], sample)) != sample:
            raise HyptoolError(f"{sheet.name} has both {quoted(other)} and {quoted(sample)}. List each once.")
    return list(sample_of)


@contextmanager
def open_matrix(data: Any, arms: Any, request: Request) -> Iterator[Matrix]:
    """Yields the matrix in `data`, with the sample sheet in `arms`. Each is a path or a data frame."""
    source, *others = listed_sources(data)
    sheet_source, *other_sheets = listed_sources(arms)
    if others or other_sheets:
        raise HyptoolError(worded("`arms` takes one sheet and one matrix. Compare each matrix by itself."))
    sheet = SampleSheet.read(sheet_source, request)
    with opened(source, sheet.samples, request.options, required=sheet.samples) as table:
        yield Matrix(table, sheet, request)

"""One run of `compare`, for the command and the Python function alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hyptool.comparison.results import Comparisons
from hyptool.errors import HyptoolError, quoted, worded
from hyptool.pipelines.compare.counts import compare_counts
from hyptool.pipelines.compare.matrix import Matrix
from hyptool.pipelines.compare.request import Request
from hyptool.pipelines.compare.sources import listed_sources
from hyptool.pipelines.compare.summaries import Reading
from hyptool.pipelines.compare.table import compare_tables
from hyptool.report.compare_facts import Facts, Findings
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.filters import Filter

Result = TypeVar("Result")


@dataclass
class CompareJob:
    """Runs a request once, by `on_table` or `on_matrix`, and keeps what there is to say about it."""

    request: Request
    layout: Layout | None = None  # of the first table read
    findings: Findings = field(init=False)
    _input_facts: Facts = field(default_factory=list)

    def __post_init__(self) -> None:
        self.findings = Findings(self.request.level, self.request.planned)

    def on_table(self, data: Any, counts: Any) -> Comparisons:
        """Returns the comparisons in `data`, which has a row for each observation, or else in `counts`."""
        if counts is None:
            results, reading = compare_tables(listed_sources(data), self.request)
            self.request, self.layout = reading.request, reading.layout
            self._describe_filter(reading.rows, reading.left_out)
            self._describe_missing(reading)
        elif data is None:
            results = compare_counts(counts, self.request)
        else:
            raise HyptoolError(worded("`counts` stands in place of a table. Drop one of them."))
        self.findings.add(results)
        return results

    def on_matrix(
        self, matrix: Matrix, finish: Callable[[RowBatch, Comparisons], Result]
    ) -> Iterator[Result]:
        """Yields `finish` of each batch of the matrix and its comparisons. It runs on several threads."""

        def work(batch: RowBatch) -> tuple[Comparisons, int, Result]:
            results, left_out = matrix.compared(batch)
            return results, left_out, finish(batch, results)

        rows = all_left_out = 0
        for results, left_out, finished in matrix.table.map(work, "Comparing"):
            self.findings.add(results, left_out * matrix.comparisons_per_row)
            rows += len(results) // matrix.comparisons_per_row
            all_left_out += left_out
            yield finished
        matrix.where.check_met(rows, all_left_out)
        self._describe_samples(matrix)
        self._describe_filter(rows, all_left_out)

    def facts(self) -> Facts:
        """Returns the tests, their assumptions, what was left out and what was found."""
        return self.findings.assumptions(self.request.unit) + self._input_facts + self.findings.verdicts()

    def _describe_filter(self, rows: int, left_out: int) -> None:
        if where := Filter.parse(self.request.options.where):
            self._input_facts.append(("Where", where.describe(rows, left_out)))

    def _describe_missing(self, reading: Reading) -> None:
        skipped = []
        if unlabelled := reading.rows - reading.left_out - reading.counted:
            labels = [quoted(name) for name in (self.request.arm, self.request.unit) if name is not None]
            skipped.append(f"{unlabelled:,} without {' or '.join(labels)}")
        skipped += [
            f"{count:,} without a value for {quoted(name)}"
            for name, count in reading.missing.items()
            if count
        ]
        if skipped:
            self._input_facts.append(("Skipped", f"of {reading.rows:,} rows, {'; '.join(skipped)}"))

    def _describe_samples(self, matrix: Matrix) -> None:
        text = f"{len(matrix.columns):,}, with {quoted(matrix.sheet.arms[0])} as the control"
        used = set(matrix.columns)
        if others := [index for index in range(1, len(matrix.table.names)) if index not in used]:
            text += f". Other columns, which are in no arm: {matrix.table.listed(others)}"
        self._input_facts.append(("Samples", text))

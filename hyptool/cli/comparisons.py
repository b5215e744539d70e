"""How `compare` writes its rows or its report, and says what it did."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hyptool.comparison.results import Comparisons
from hyptool.pipelines.compare.job import CompareJob
from hyptool.pipelines.compare.matrix import open_matrix
from hyptool.report.plots.compare import MOST_PLOTTED, plot_comparisons
from hyptool.report.text import note_facts
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.write.columns import DEFAULT_DIGITS, Column, Numbers, Words
from hyptool.tables.write.encoder import Chunk, Encoder
from hyptool.tables.write.writer import choose_format, writing

LABEL_WIDTH = 9
COLUMNS = (
    *("column", "control", "treatment", "n_control", "n_treatment", "mean_control", "mean_treatment"),
    *("difference", "low", "high", "lift", "lift_low", "lift_high"),
    *("test", "statistic", "df", "pvalue", "p_split"),
)
SHOWN_OF_MATRIX = ("treatment", "difference", "low", "high", "pvalue")  # as many as fit a terminal
# A mean such as 1000000010.019 needs more than the usual 12 digits.
LONG_COLUMNS = ("n_control", "n_treatment", "mean_control", "mean_treatment")
LONG_DIGITS = 15
ROWS_AT_ONCE = 1 << 15  # encoding a row takes several times the memory of its results


@dataclass(frozen=True)
class Delivery:
    """Runs the job, and writes its rows or its report, and any plot."""

    job: CompareJob
    format: str | None
    output: Path | None
    header: bool
    plot: Path | None

    def of_table(self, files: Any, counts: Any) -> None:
        choose_format(self.format, self.output)  # refuses an output before the work is done
        results = self.job.on_table(files, counts)
        layout = self.job.layout
        format = choose_format(self.format, self.output, layout)
        self._draw(results, panels=True)
        if format == "table":
            self._report(results)
            return
        names = [name for name, _ in _columns(results.take(slice(1)), COLUMNS)]
        dialect_only = layout and Layout(layout.name, (), layout.dialect, json=layout.json)
        encoder = Encoder(dialect_only, names, format, self.header)
        with writing(encoder, self.output) as write:
            for start in range(0, len(results), ROWS_AT_ONCE):
                columns = _columns(results.take(slice(start, start + ROWS_AT_ONCE)), COLUMNS)
                write(encoder.encode(None, [column for _, column in columns]))
        self._summarise()

    def of_matrix(self, files: Any, sheet: str) -> None:
        """Writes each row of the matrix with its results, as soon as its batch is tested."""
        with open_matrix(files, sheet, self.job.request) as matrix:
            table = matrix.table
            format = choose_format(self.format, self.output, table.layout)
            wanted = SHOWN_OF_MATRIX if format == "table" and self.output is None else COLUMNS[1:]
            plotted = matrix.of_no_rows()
            names = [name for name, _ in _columns(plotted, wanted)]
            encoder = Encoder(table.layout, names, format, self.header, featured=[0])

            def encoded(batch: RowBatch, results: Comparisons) -> tuple[Chunk, Comparisons]:
                rows = (
                    batch if matrix.comparisons_per_row == 1 else batch.repeated(matrix.comparisons_per_row)
                )
                chunk = encoder.encode(rows, [column for _, column in _columns(results, wanted)])
                return chunk, matrix.with_row_names(batch, results) if self.plot else results

            with writing(encoder, self.output, hold=table.regular, all_rows=True) as write:
                for chunk, results in self.job.on_matrix(matrix, encoded):
                    write(chunk)
                    if self.plot:
                        plotted = Comparisons.concatenated([plotted, results]).strongest(MOST_PLOTTED)
                self._draw(plotted, panels=False)
        self._summarise()

    def _draw(self, results: Comparisons, panels: bool) -> None:
        if self.plot:
            plot_comparisons(results, self.job.findings, self.plot, panels)

    def _report(self, results: Comparisons) -> None:
        from hyptool.cli.options import ReportFormat
        from hyptool.cli.reporting import deliver
        from hyptool.report.compare import render_comparisons

        parts = render_comparisons(
            results, self.job.findings, self.job.facts(), whole=self.output is not None
        )
        deliver(results, ReportFormat.TABLE, self.output, lambda _: parts)

    def _summarise(self) -> None:
        sys.stdout.flush()
        note_facts(self.job.findings.warnings() + self.job.facts(), LABEL_WIDTH)


def _columns(results: Comparisons, wanted: tuple[str, ...]) -> list[tuple[str, Column]]:
    """Returns the groups' columns, and then those of the `wanted` results that there are."""
    logs = {"pvalue": results.log_pvalue, "p_split": results.log_p_split}
    columns: list[tuple[str, Column]] = [
        (name, Words(np.arange(len(cells)), cells.tolist(), as_they_came=True))
        for name, cells in results.groups.items()
    ]
    for name in wanted:
        values = getattr(results, name)
        if values is None:
            continue
        if values.dtype == object:
            columns.append((name, _words(values.tolist())))
        else:
            digits = LONG_DIGITS if name in LONG_COLUMNS else DEFAULT_DIGITS
            columns.append((name, Numbers(values, logs.get(name), digits)))
    return columns


def _words(texts: list[str | None]) -> Words:
    words = [text for text in dict.fromkeys(texts) if text is not None]
    code_of: dict[str | None, int] = {None: -1} | {word: code for code, word in enumerate(words)}
    return Words(np.fromiter(map(code_of.__getitem__, texts), np.intp, len(texts)), words)

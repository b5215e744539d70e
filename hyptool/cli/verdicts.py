"""How `pvalue` and `decide` write their rows, and say what they did."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hyptool.errors import quoted
from hyptool.pipelines.evaluate.evaluator import Results, RowEvaluator, group_names
from hyptool.pipelines.observations import Observations
from hyptool.pipelines.observed_table import ObservedTable
from hyptool.report.text import note_facts
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.groups import By, group_columns
from hyptool.tables.write.columns import Column, Flags, Numbers, Words
from hyptool.tables.write.encoder import Chunk, Encoder
from hyptool.tables.write.writer import choose_format, writing

LABEL_WIDTH = 9
LOG_OF_FEW_DIGITS = -1e6  # a log of this size has lost about six of its sixteen digits


@dataclass
class Tally:
    rows: int = 0
    missing: int = 0
    rejected: int = 0
    blurred: bool = False

    @classmethod
    def of(cls, results: Results) -> "Tally":
        verdicts, logs = results.get("decision", results.get("significant")), results.get("log_pvalue")
        missing = np.isnan(results["pvalue"]) if verdicts is None else verdicts < 0
        return cls(
            len(missing),
            int(np.count_nonzero(missing)),
            0 if verdicts is None else int(np.count_nonzero(verdicts > 0)),
            logs is not None and bool(((logs < LOG_OF_FEW_DIGITS) & (logs > -np.inf)).any()),
        )

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.missing += other.missing
        self.rejected += other.rejected
        self.blurred |= other.blurred


def deliver_rows(
    evaluator: RowEvaluator,
    source: ObservedTable,
    by: By,
    format: str | None,
    output: Path | None,
    header: bool,
) -> int:
    """Writes the results, and gives the number of rejections."""
    table = source.table
    format = choose_format(format, output, table.layout)
    read = ", ".join(quoted(table.names[index]) for index in source.indices)
    column = [("Column", read)] if len(table.names) > 1 or table.layout.header else []
    if table.live:
        note_facts(evaluator.facts() + column, LABEL_WIDTH)
    if evaluator.raw:
        tally, facts = _each_sample(evaluator, source, by, format, output, header)
    else:
        tally, facts = _each_row(evaluator, source, format, output, header), []
    if source.where:
        facts.insert(0, ("Where", source.where.describe(source.rows, source.left_out)))
    missing = tally.missing if evaluator.raw else tally.missing - source.left_out
    found = [f"{missing:,} missing"] if missing else []
    if evaluator.verdict:
        found.insert(0, f"{tally.rejected:,} of {tally.rows - tally.missing:,} {evaluator.verdict}")
    if found:
        facts.append(("Found", ", ".join(found)))
    if tally.blurred:
        facts.append(("Note", "a p-value below 1e-400000 is right to fewer than 9 digits"))
    sys.stdout.flush()
    note_facts(facts if table.live else evaluator.facts() + column + facts, LABEL_WIDTH)
    return tally.rejected


def _each_row(
    evaluator: RowEvaluator, source: ObservedTable, format: str | None, output: Path | None, header: bool
) -> Tally:
    table, tally = source.table, Tally()
    encoder = Encoder(
        table.layout, list(_columns(evaluator, evaluator.of_no_rows())), format, header, source.indices
    )

    def answer(batch: RowBatch, observations: Observations) -> tuple[Chunk, Tally]:
        results = evaluator.each_row(observations, source.places(batch))
        return encoder.encode(batch, list(_columns(evaluator, results).values())), Tally.of(results)

    with writing(encoder, output, hold=table.regular, live=table.live, all_rows=True) as write:
        for chunk, counted in source.map(answer, "Working"):
            write(chunk)
            tally.add(counted)
    return tally


def _each_sample(
    evaluator: RowEvaluator,
    source: ObservedTable,
    by: By,
    format: str | None,
    output: Path | None,
    header: bool,
) -> tuple[Tally, list[tuple[str, str]]]:
    table = source.table
    indices = group_columns(table, by)
    cells, totals = evaluator.table_totals(source, indices)
    results = evaluator.each_sample(totals, group_names(cells))
    columns: list[tuple[str, Column]] = [
        (table.names[index], Words(np.arange(len(words)), words, as_they_came=True))
        for index, words in zip(indices, cells, strict=True)
    ]
    columns += _columns(evaluator, results).items()
    encoder = Encoder(
        Layout(table.name, (), table.layout.dialect, json=table.layout.json),
        [name for name, _ in columns],
        format,
        header,
    )
    with writing(encoder, output) as write:
        write(encoder.encode(None, [column for _, column in columns]))
    used, skipped = int(totals["count"].sum()), int(totals["missing"].sum())
    rows = f"{used:,} raw"
    if skipped:
        rows += f", and {skipped:,} missing and left out"
    if evaluator.model.samples != 1 and (results["samples"] != evaluator.model.samples).any():
        rows += f"; a sample's size is its count, not the {int(evaluator.model.samples):,} given"
    return Tally.of(results), [("Rows", rows)]


def _columns(evaluator: RowEvaluator, results: Results) -> dict[str, Column]:
    def column(name: str, values: np.ndarray) -> Column:
        if name == "decision":
            return Words(values, evaluator.decisions)
        if name == "significant":
            return Flags(values == 1, values < 0)
        return Numbers(values, results.get(f"log_{name}"), 15 if name in ("samples", "mean", "sum") else 12)

    return {name: column(name, values) for name, values in results.items() if not name.startswith("log_")}

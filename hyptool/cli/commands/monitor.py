import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hyptool.cli.options import Output, Plot, ReportFormat, Set, Spec, command_app
from hyptool.cli.rows import Column, DecimalMark, NoHeader, RowFormat, Sheet, Where, check_input
from hyptool.errors import HyptoolError
from hyptool.tables.read.options import ReadOptions

if TYPE_CHECKING:
    from hyptool.numerics.exact import Array
    from hyptool.pipelines.observations import ObservedTable
    from hyptool.sequential.monitor import Trace
    from hyptool.tables.read.batch import RowBatch

app = command_app()

EXIT_CODES = {"h0": 0, "h1": 1, "undecided": 3}
EXAMPLES = """\b
Examples:
  hyptool monitor smoke.yaml readings.csv --set alpha=0.001 --set beta=0.01
  tail -f sensor.log | hyptool monitor drift.yaml --exit-code
  hyptool monitor drift.yaml readings.csv --trace --plot evidence.png
"""


@app.command(epilog=EXAMPLES)
def monitor(
    spec: Spec,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A row per observation, or - for stdin.")] = "-",
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    settings: Set = None,
    trace: Annotated[bool, typer.Option("--trace", help="Write a row per observation.")] = False,
    plot: Plot = None,
    format: Annotated[
        RowFormat | None,
        typer.Option("--format", case_sensitive=False, help="Of the report, or with --trace of the rows."),
    ] = None,
    no_header: NoHeader = False,
    output: Output = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 for H1, 0 for H0, and 3 if undecided.")
    ] = False,
) -> None:
    """Test observations as they arrive, until a decision."""
    from hyptool.cli.reporting import deliver
    from hyptool.pipelines.monitoring import StreamMonitor
    from hyptool.report import monitor as report
    from hyptool.report.text import note

    check_input(file, spec, "Name a file")
    if not trace and format not in (None, *ReportFormat):
        raise HyptoolError(f"--format {format} is for --trace. For the report, use table, json or csv.")
    test = StreamMonitor(spec, settings or (), trace, where)
    if typed := file == "-" and sys.stdin is not None and sys.stdin.isatty():
        ending = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        note(f"Type one observation on each line. {ending} ends.")
    interruption = None
    with ExitStack() as stack:  # so that an interrupted trace is still written
        try:
            source = stack.enter_context(test.reading(file, column, ReadOptions(sheet, decimal)))
            write = stack.enter_context(_tracing(source, format, output, not no_header)) if trace else None
            rows_on_screen = trace and output is None and sys.stdout.isatty()
            update = None
            if sys.stderr.isatty() and not (source.table.regular or rows_on_screen):
                update = stack.enter_context(report.status(test.rule, typed))
            for batch, tested, states in test.follow(source):
                if write and states:
                    write(batch, tested, states)
                if update:
                    update()
        except (KeyboardInterrupt, SystemExit) as stop:
            interruption = stop
        except HyptoolError:
            if test.rule.samples and not source.table.regular:  # a stream cannot be read again
                note(f"So far: {report.evidence(test.rule)}")
            raise
        result = test.result()
        if plot:
            report.plot(result, plot)
    if trace:
        report.summarise(result)
    else:
        deliver(result, ReportFormat(format) if format else None, output, report.render)
    if interruption:
        raise interruption
    raise typer.Exit(EXIT_CODES[result.decision] if exit_code else 0)


@contextmanager
def _tracing(
    source: "ObservedTable", format: str | None, output: Path | None, header: bool
) -> Iterator[Callable[["RowBatch", "Array", "Trace"], None]]:
    """Gives a function that writes the tested rows of a batch, each with the state after it."""
    import numpy as np

    from hyptool.sequential.stream_rule import DECISIONS
    from hyptool.tables.write.columns import ColumnLike, Numbers, Words
    from hyptool.tables.write.encoder import Encoder
    from hyptool.tables.write.writer import choose_format, writing

    table, added = source.table, ["samples", "llr", "p_value", "decision"]
    encoder = Encoder(
        table.layout, added, choose_format(format, output, table.layout), header, source.indices
    )

    def write_rows(batch: "RowBatch", tested: "Array", trace: "Trace") -> None:
        def spread(values: "Array") -> "Array":
            if len(values) == len(tested):
                return values
            rows = np.zeros(len(tested), values.dtype)
            rows[tested] = values
            return rows

        columns: list[ColumnLike] = [
            spread(trace.samples),
            spread(trace.llr),
            Numbers(spread(trace.p_value), spread(trace.log_p_value)),
            Words(spread(trace.decision_codes), DECISIONS),
        ]
        write(encoder.encode(batch, columns, None if tested.all() else tested))

    with writing(encoder, output, hold=table.regular, live=table.live) as write:
        yield write_rows

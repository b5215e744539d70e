import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hyptool.cli.options import Output, Plot, ReportFormat, Rule, Set, Spec, command_app
from hyptool.cli.rows import (
    Arm,
    Column,
    Control,
    DecimalMark,
    File,
    Input,
    NoHeader,
    RowFormat,
    Sheet,
    Where,
    check_input,
    file_or_input,
)
from hyptool.errors import HyptoolError
from hyptool.tables.read.options import ReadOptions

if TYPE_CHECKING:
    from hyptool.numerics.exact import Array
    from hyptool.pipelines.monitor.following import Follower
    from hyptool.pipelines.observed_table import ObservedTable
    from hyptool.tables.read.batch import RowBatch

app = command_app()

EXIT_CODES = {"h0": 0, "h1": 1, "undecided": 3}
EXAMPLES = """\b
Examples:
  hyptool monitor smoke.yaml readings.csv --set alpha=0.001 --set beta=0.01
  tail -f sensor.log | hyptool monitor drift.yaml --exit-code
  hyptool monitor drift.yaml readings.csv --trace --plot evidence.png
  hyptool monitor smoke-stream.yaml readings.csv --rule cusum --plot chart.png
  tail -f sensor.log | hyptool monitor smoke-stream.yaml --rule ewma --restart
  hyptool monitor ab.yaml events.csv --arm variant --column paid
"""


@app.command(epilog=EXAMPLES)
def monitor(
    spec: Spec,
    file: File = None,
    rule: Rule = None,
    settings: Set = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="With a chart, go on after an alarm, and write a row for each.")
    ] = False,
    arm: Arm = None,
    control: Control = None,
    input: Input = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    trace: Annotated[
        bool, typer.Option("--trace", help="Write a row for each observation, in place of the report.")
    ] = False,
    plot: Plot = None,
    format: Annotated[
        RowFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            case_sensitive=False,
            help="table, json or csv; with --trace or --restart also tsv or parquet. "
            "Default: by the extension of -o.",
        ),
    ] = None,
    no_header: NoHeader = False,
    output: Output = None,
    exit_code: Annotated[
        bool,
        typer.Option("--exit-code", help="Exit with 1 for H1 or an alarm, 0 for H0, and 3 if undecided."),
    ] = False,
) -> None:
    """Test observations as they arrive, until a decision or an alarm.

    SPEC is a YAML file, or - for stdin. FILE has a row for each observation, and is by default stdin.

    --rule picks a control chart, such as cusum or ewma, or a plan: sprt or staged. A spec with arms needs
    --arm.
    """
    from hyptool.cli.reporting import deliver
    from hyptool.pipelines.monitor.selection import open_monitor
    from hyptool.report import monitor as report
    from hyptool.report.text import note

    file = file_or_input(file, input)
    if file is None:
        file = "-"
    check_input(file, spec, "Name a file")
    writes_rows = trace or restart
    if not writes_rows and format not in (None, *ReportFormat):
        raise HyptoolError(
            f"--format {format} is for --trace and --restart. For the report, use table, json or csv."
        )
    test = open_monitor(
        spec,
        settings or (),
        rule,
        where,
        arm=arm,
        control=control,
        tracing=trace,
        restart=restart,
        plotting=bool(plot),
    )
    if typed := file == "-" and sys.stdin is not None and sys.stdin.isatty():
        ending = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        note(f"Type one observation on each line. {ending} ends.")
    interruption = None
    with ExitStack() as stack:  # so that an interrupted trace is still written
        try:
            source = stack.enter_context(test.reading(file, column, ReadOptions(sheet, decimal)))
            write = None
            if writes_rows:
                write = stack.enter_context(_writing_rows(test, source, format, output, not no_header))
            rows_on_screen = writes_rows and output is None and sys.stdout.isatty()
            update = None
            if sys.stderr.isatty() and not (source.table.regular or rows_on_screen):
                update = stack.enter_context(
                    report.status(lambda: f"{test.evidence()}   ({test.limits()})", typed)
                )
            for batch, tested, states in test.follow(source):
                if write and states:
                    write(batch, tested, states)
                if update:
                    update()
        except (KeyboardInterrupt, SystemExit) as stop:
            interruption = stop
        except HyptoolError:
            if test.rule.samples and not source.table.regular:  # a stream cannot be read again
                note(f"So far: {test.evidence()}")
            raise
        result = test.result()
        if plot:
            test.plot(result, plot)
    summary = test.summary(result)
    if writes_rows:
        report.summarise(summary)
    else:
        deliver(result, ReportFormat(format) if format else None, output, lambda _: report.render(summary))
    if interruption:
        raise interruption
    raise typer.Exit(EXIT_CODES[result.decision] if exit_code else 0)


@contextmanager
def _writing_rows(
    test: "Follower[Any, Any]", source: "ObservedTable", format: str | None, output: Path | None, header: bool
) -> Iterator[Callable[["RowBatch", "Array", Any], None]]:
    """Yield a function that writes the chosen rows of a batch, each with the rule's state after it."""
    from hyptool.tables.write.encoder import Encoder
    from hyptool.tables.write.writer import choose_format, writing

    table = source.table
    chosen_format = choose_format(format, output, table.layout)
    encoder = Encoder(table.layout, test.trace_names, chosen_format, header, source.indices)

    def write_rows(batch: "RowBatch", chosen: "Array", trace: Any) -> None:
        write(encoder.encode(batch, test.trace_columns(trace), None if chosen.all() else chosen))

    with writing(encoder, output, hold=table.regular, live=table.live) as write:
        yield write_rows

from typing import Annotated

import typer

from hyptool.cli.options import ExitCode, Output, Rule, Set, Spec, command_app
from hyptool.cli.rows import (
    By,
    Column,
    DecimalMark,
    File,
    Format,
    Input,
    NoHeader,
    Rows,
    Sheet,
    Where,
    check_input,
    file_or_input,
)
from hyptool.tables.read.options import ReadOptions

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool decide smoke.yaml readings.csv --rule min-cost
  tail -f sensor.log | hyptool decide smoke.yaml --rule map
  hyptool decide radar.yaml pulses.csv --rows raw --by sweep --exit-code
"""


@app.command(epilog=EXAMPLES)
def decide(
    spec: Spec,
    file: File = None,
    rule: Rule = None,
    settings: Set = None,
    input: Input = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    rows: Rows = None,
    by: By = None,
    seed: Annotated[
        str | None,
        typer.Option(
            "--seed",
            metavar="N",
            help="The same seed gives the same flips of a rule's coin. Default: a fresh one.",
        ),
    ] = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
    exit_code: ExitCode = False,
) -> None:
    """Apply a rule to each row of a table.

    SPEC is a YAML file, or - for stdin. FILE is a table of observations, by default stdin.

    Adds the column decision, and llr and posterior_h1 where the spec defines them, row by row on a live
    pipe. With hypotheses or actions, it adds decision and a posterior_NAME for each hypothesis.
    """
    file = file_or_input(file, input)
    check_input(file, spec, "Name a file, or pipe a table in")

    from hyptool.cli.verdicts import deliver_rows
    from hyptool.pipelines.evaluate.decisions import decision_evaluator
    from hyptool.spec.reader import open_spec

    evaluator = decision_evaluator(open_spec(spec, settings or (), rule), rows, by is not None, seed)
    with evaluator.open(file, column, ReadOptions(sheet, decimal, where)) as table:
        alarms = deliver_rows(evaluator, table, by, format, output, not no_header)
    if exit_code and alarms:
        raise typer.Exit(1)

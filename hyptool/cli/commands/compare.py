from typing import Annotated

import typer

from hyptool.cli.options import Output, Plot, command_app
from hyptool.cli.rows import (
    Arm,
    Control,
    DecimalMark,
    Files,
    Format,
    Inputs,
    NoHeader,
    Sheet,
    Where,
    check_input,
    file_or_input,
)

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool compare ab.csv --arm variant --column revenue --unit user
  hyptool compare --counts 8502/44700 8279/45489 --split 50:50
  hyptool compare ab.csv --arm variant --column paid --anytime --planned 50000
  hyptool compare weights.csv --column after --against before
  hyptool compare genes.tsv --arms samples.tsv --arm group | hyptool bh
"""


@app.command(epilog=EXAMPLES)
def compare(
    files: Files = None,
    arm: Arm = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="COLUMN", help="A column of outcomes, by name or number. Repeatable."
        ),
    ] = None,
    control: Control = None,
    test: Annotated[
        str | None,
        typer.Option(
            "--test",
            metavar="TEST",
            help="welch, student, fisher, z, poisson or mann-whitney. Default: by the values.",
        ),
    ] = None,
    tail: Annotated[
        str,
        typer.Option(
            "--tail",
            metavar="TAIL",
            help="left, right or two. With right, H1 is that the treatment is larger.",
        ),
    ] = "two",
    alpha: Annotated[
        str,
        typer.Option(
            "--alpha", metavar="P", help="The false-alarm rate to keep. The intervals have the level 1 - P."
        ),
    ] = "0.05",
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="COLUMN", help="Compare within each group. Repeatable."),
    ] = None,
    unit: Annotated[
        str | None, typer.Option("--unit", metavar="COLUMN", help="First add up the rows of each unit.")
    ] = None,
    exposure: Annotated[
        str | None,
        typer.Option(
            "--exposure", metavar="COLUMN", help="Compare rates: counts of events over this column."
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            "--split", metavar="A:B", help="Check the arms' sizes against these shares, the control's first."
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option("--against", metavar="X", help="In place of --arm: a number, or a paired column."),
    ] = None,
    counts: Annotated[
        tuple[str, str] | None,
        typer.Option(
            "--counts",
            metavar="K/N K/N",
            help="In place of a file: the control's successes, and the treatment's.",
        ),
    ] = None,
    arms: Annotated[
        str | None,
        typer.Option(
            "--arms",
            metavar="TABLE",
            help="FILE is a matrix, and this table gives each of its columns an arm.",
        ),
    ] = None,
    anytime: Annotated[
        bool, typer.Option("--anytime", help="Give results that hold however often you look.")
    ] = False,
    planned: Annotated[
        str | None,
        typer.Option(
            "--planned", metavar="N", help="For --anytime: the rows planned, in both arms together."
        ),
    ] = None,
    input: Inputs = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    plot: Plot = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 if any p is at most alpha, uncorrected.")
    ] = False,
) -> None:
    """Compare treatments with a control, as in an A/B test.

    Each FILE is a table of raw rows, by default stdin. Give --arm, --against or --counts.

    A terminal gets a report. A pipe or a file gets a row for each column, treatment and group, ready for bh.
    """
    from hyptool.cli.comparisons import Delivery
    from hyptool.pipelines.compare.job import CompareJob
    from hyptool.pipelines.compare.request import Request

    request = Request.of(
        arm=arm,
        column=column or None,
        control=control,
        test=test,
        tail=tail,
        alpha=alpha,
        by=by or None,
        unit=unit,
        exposure=exposure,
        against=against,
        split=split,
        counts=counts,
        arms=arms,
        anytime=anytime or None,
        planned=planned,
        where=where or None,
        sheet=sheet,
        decimal=decimal,
    )
    files = file_or_input(files, input)
    if not files and counts is None:
        check_input(None, None, "Give a file or a pipe")
        files = ["-"]
    job = CompareJob(request)
    delivery = Delivery(job, format, output, not no_header, plot)
    if arms is None:
        delivery.of_table(files or None, counts)
    else:
        delivery.of_matrix(files, arms)
    if exit_code and job.findings.significant:
        raise typer.Exit(1)

from typing import Annotated

import typer

from hyptool.cli.options import Output, Plot, command_app
from hyptool.cli.rows import DecimalMark, Format, NoHeader, Sheet, Where, check_input

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool compare ab.csv --arm variant --column revenue --unit user
  hyptool compare --counts 8502/44700 8279/45489 --split 50:50
  hyptool compare ab.csv --arm variant --column paid --anytime --planned 50000
  hyptool compare weights.csv --column after --against before
  hyptool compare genes.tsv --arms samples.tsv --arm group | hyptool bh
"""


def _option(name: str, metavar: str, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help)


@app.command(epilog=EXAMPLES)
def compare(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Tables of rows. Default: stdin.")
    ] = None,
    arm: Annotated[str | None, _option("--arm", "COLUMN", "The column with each row's arm.")] = None,
    column: Annotated[list[str] | None, _option("--column", "COLUMN", "An outcome. Repeatable.")] = None,
    control: Annotated[
        str | None,
        _option("--control", "LABEL", "Default: the arm named control, or else the first, sorted."),
    ] = None,
    test: Annotated[
        str | None,
        _option(
            "--test", "TEST", "welch, student, fisher, z, poisson or mann-whitney. Default: by the values."
        ),
    ] = None,
    tail: Annotated[
        str | None, _option("--tail", "TAIL", "two (the default), left, or right: the treatment is larger.")
    ] = None,
    alpha: Annotated[str | None, _option("--alpha", "LEVEL", "Default: 0.05, for 95% intervals.")] = None,
    by: Annotated[
        list[str] | None, _option("--by", "COLUMN", "Compare within each group. Repeatable.")
    ] = None,
    unit: Annotated[str | None, _option("--unit", "COLUMN", "First add up the rows of each unit.")] = None,
    exposure: Annotated[
        str | None, _option("--exposure", "COLUMN", "Compare rates: counts of events over this column.")
    ] = None,
    split: Annotated[
        str | None,
        _option("--split", "A:B", "Check the arms' sizes against these shares, the control's first."),
    ] = None,
    against: Annotated[
        str | None, _option("--against", "X", "In place of --arm: a number, or a paired column.")
    ] = None,
    counts: Annotated[
        tuple[str, str] | None,
        _option("--counts", "K/N K/N", "In place of a file: the control's successes, and the treatment's."),
    ] = None,
    arms: Annotated[
        str | None, _option("--arms", "SHEET", "FILE is a matrix, whose columns this table assigns to arms.")
    ] = None,
    anytime: Annotated[
        bool, typer.Option("--anytime", help="Give results that hold however often you look.")
    ] = False,
    planned: Annotated[
        str | None, _option("--planned", "N", "For --anytime: the rows planned, in both arms together.")
    ] = None,
    where: Where = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    output: Output = None,
    format: Format = None,
    no_header: NoHeader = False,
    plot: Plot = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 if any p is at most alpha, uncorrected.")
    ] = False,
) -> None:
    """Compare treatments with a control, from raw rows.

    Writes a row for each column, treatment and group, ready for bh. A terminal gets a report.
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

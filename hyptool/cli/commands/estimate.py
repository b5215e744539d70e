import sys
from typing import Annotated

import typer

from hyptool.cli.options import Format, Level, Output, Plot, Seed, command_app
from hyptool.cli.rows import Column, DecimalMark, File, Input, Sheet, Where, check_input, file_or_input

app = command_app()

PROPORTION_EXAMPLES = """\b
Examples:
  hyptool estimate proportion --flips HHTHT --prior 'beta(2, 2)'
  hyptool estimate proportion --successes 52 --failures 68 --versus 46/130
  hyptool estimate proportion log.csv --column clicked --expect 'theta**2'
"""
MEAN_EXAMPLES = """\b
Examples:
  hyptool estimate mean claims.csv --column amount --sd 5000
  seq 1000 | hyptool estimate mean --format json
"""


@app.callback(no_args_is_help=True)
def estimate() -> None:
    """Estimate a proportion, or the mean of heavy-tailed data."""


@app.command(epilog=PROPORTION_EXAMPLES)
def proportion(
    file: File = None,
    successes: Annotated[
        str | None, typer.Option("--successes", metavar="N", help="How many succeeded.")
    ] = None,
    failures: Annotated[str | None, typer.Option("--failures", metavar="N", help="How many failed.")] = None,
    flips: Annotated[
        str | None,
        typer.Option("--flips", metavar="HHTHT", help="The outcomes in a row: H and T, or 1 and 0."),
    ] = None,
    input: Input = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    prior: Annotated[
        str, typer.Option("--prior", metavar="DIST", help="The prior of theta: any beta(a, b).")
    ] = "beta(1, 1)",
    level: Level = "0.95",
    above: Annotated[str | None, typer.Option("--above", metavar="X", help="Add P(theta > X).")] = None,
    expect: Annotated[
        str | None,
        typer.Option(
            "--expect",
            metavar="FORMULA",
            help="Add the posterior mean of this function of theta. "
            "It takes arithmetic, comparisons, log, exp, sqrt, abs, min and max.",
        ),
    ] = None,
    versus: Annotated[
        str | None,
        typer.Option(
            "--versus", metavar="K/N", help="Add P(theta exceeds an arm with K successes in N trials)."
        ),
    ] = None,
    plot: Plot = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """A proportion, theta: its MLE, Beta posterior and intervals.

    Give --successes and --failures, or --flips, or a FILE with one outcome on each row, by default stdin.
    """
    from hyptool.api.estimate_proportion import estimate_proportion
    from hyptool.cli.reporting import deliver
    from hyptool.report.estimate import render_proportion

    file = file_or_input(file, input)
    if file is successes is failures is flips is None and sys.stdin and not sys.stdin.isatty():
        file = "-"
    result = estimate_proportion(
        file,
        successes=successes,
        failures=failures,
        flips=flips,
        column=column,
        sheet=sheet,
        decimal=decimal,
        where=where,
        prior=prior,
        level=level,
        above=above,
        expect=expect,
        versus=versus,
    )
    if plot:
        from hyptool.report.plots.estimate import plot_proportion

        plot_proportion(result, plot)
    deliver(result, format, output, render_proportion)


@app.command(epilog=MEAN_EXAMPLES)
def mean(
    file: File = None,
    input: Input = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    level: Level = "0.95",
    sd: Annotated[
        str | None,
        typer.Option("--sd", metavar="X", help="A bound on each row's standard deviation. Adds an interval."),
    ] = None,
    blocks: Annotated[
        str | None,
        typer.Option(
            "--blocks", metavar="N", help="How many blocks to deal the rows into. Default: by --level."
        ),
    ] = None,
    seed: Seed = "0",
    format: Format = None,
    output: Output = None,
) -> None:
    """A mean, by the median of means, which outliers cannot drag.

    FILE is a table of the values, by default stdin.
    """
    from hyptool.api.estimate_mean import estimate_mean
    from hyptool.cli.reporting import deliver
    from hyptool.report.estimate import render_mean

    file = file_or_input(file, input)
    check_input(file, None, "Name a file, pipe the values in")
    source = "-" if file is None else file
    result = estimate_mean(
        source,
        column=column,
        sheet=sheet,
        decimal=decimal,
        where=where,
        level=level,
        sd=sd,
        blocks=blocks,
        seed=seed,
    )
    deliver(result, format, output, render_mean)

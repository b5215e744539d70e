import os
from contextlib import nullcontext
from typing import Annotated

import typer

from hyptool.cli.options import ExitCode, Output, Set, command_app, protect_spec
from hyptool.cli.rows import By, Column, DecimalMark, Format, NoHeader, Rows, Sheet, check_input
from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.tables.options import ReadOptions

app = command_app()

EXAMPLES = """\b
Examples:
  hyptool pvalue 1.96 -2.5 --null 'normal(0, 1)' --tail two
  hyptool pvalue 39 --null 'binomial(215, 15%)' --tail right --alpha 0.05
  hyptool pvalue --input scan.csv --column z --null 't(12)' --tail two
  hyptool pvalue --spec test.yaml --input weights.csv --rows raw --by batch
"""


# A negative value looks like an option, so unknown options arrive among the values.
@app.command(epilog=EXAMPLES, context_settings={"ignore_unknown_options": True})
def pvalue(
    context: typer.Context,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="VALUE", help="Values of the statistic. Default: --input, or stdin."),
    ] = None,
    null: Annotated[
        str | None, typer.Option("--null", metavar="DIST", help="The law under H0, as in 'chi2(3)'.")
    ] = None,
    spec: Annotated[
        str | None, typer.Option("--spec", metavar="SPEC", help="Take H0, tail and alpha from this spec.")
    ] = None,
    tail: Annotated[
        str | None,
        typer.Option("--tail", metavar="TAIL", help="left, right, two, two-distance or two-likelihood."),
    ] = None,
    alpha: Annotated[
        str | None, typer.Option("--alpha", metavar="LEVEL", help="Add significant: p <= LEVEL, uncorrected.")
    ] = None,
    samples: Annotated[
        str | None,
        typer.Option("--samples", metavar="N", help="Each value is the mean of N, or the sum of N counts."),
    ] = None,
    input: Annotated[str | None, typer.Option("--input", metavar="FILE", help="A table of values.")] = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    rows: Rows = None,
    by: By = None,
    settings: Set = None,
    output: Output = None,
    format: Format = None,
    no_header: NoHeader = False,
    exit_code: ExitCode = False,
) -> None:
    """Turn values of a statistic into p-values.

    Writes the table as it came with pvalue added, row by row on a live pipe.
    """
    if values == ["-"]:
        values, input = None, input or "-"
    options = [name for parameter in context.command.params for name in parameter.opts if name[0] == "-"]
    for value in values or ():
        _check_value(value, options)
    if values and input:
        raise HyptoolError(f"found both values, such as {quoted(values[0])}, and --input. Drop one.")
    protect_spec(spec, output)

    from hyptool.api.observations import listed_observations
    from hyptool.api.pvalue import Testing, null_source
    from hyptool.cli.verdicts import deliver_rows

    if not values and (null or spec):
        check_input(input, spec, "Give values, --input FILE or a pipe")
    source = null_source(null, spec, settings or (), tail=tail, alpha=alpha, samples=samples)
    testing = Testing(source, rows or ("statistic" if values and not by else None), by is not None, digits=12)
    if exit_code and testing.problem.alpha is None:
        raise HyptoolError("--exit-code needs a level to reject at. Add --alpha.")
    opened = (
        nullcontext(listed_observations(values, testing.columns()))
        if values
        else testing.open(input, column, ReadOptions(sheet, decimal))
    )
    with opened as table:
        rejected = deliver_rows(testing, table, by, format, output, not no_header)
    if exit_code and rejected:
        raise typer.Exit(1)


def _check_value(value: str, options: list[str]) -> None:
    if value.startswith("-") and value.lstrip("-")[:1].isalpha() and value.lower() != "-inf":
        raise HyptoolError(f"no option {quoted(value)}. {choose_from(value.partition('=')[0], options)}")
    if "." in value.strip("-+.0123456789") and os.path.isfile(value):
        raise HyptoolError(f"{quoted(value)} is a file, not a value. Write --input {value}.")

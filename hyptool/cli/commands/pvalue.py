import os
import re
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated

import typer

from hyptool.cli.options import ExitCode, Output, Set, command_app
from hyptool.cli.rows import By, Column, DecimalMark, Format, Input, NoHeader, Rows, Sheet, Where, check_input
from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.tables.read.options import ReadOptions

app = command_app()

_NUMBER = re.compile(r"[-+]?(?:[0-9.][0-9.,/%e+-]*|inf|infinity)|true|false|yes|no", re.IGNORECASE)
_FILE_NAME = re.compile(
    r".+\.[a-z][a-z0-9]+", re.IGNORECASE
)  # so that a mistyped file is not called a bad number

EXAMPLES = """\b
Examples:
  hyptool pvalue 1.96 -2.5 --null 'normal(0, 1)' --tail two
  hyptool pvalue 39 --null 'binomial(215, 15%)' --tail right --alpha 0.05
  hyptool pvalue scan.csv --column z --null 't(12)' --tail two
  hyptool pvalue genes.csv --column stat --null 't(df)' --tail two
  hyptool pvalue --spec test.yaml --input weights.csv --rows raw --by batch
"""


# A negative value looks like an option, so unknown options arrive among the values.
@app.command(epilog=EXAMPLES, context_settings={"ignore_unknown_options": True})
def pvalue(
    context: typer.Context,
    values: Annotated[list[str] | None, typer.Argument(metavar="VALUE|FILE", hidden=True)] = None,
    null: Annotated[
        str | None,
        typer.Option(
            "--null",
            metavar="DIST",
            help="The distribution under H0, as in 'chi2(3)'. A name in it is a column.",
        ),
    ] = None,
    spec: Annotated[
        str | None, typer.Option("--spec", metavar="SPEC", help="Take H0, tail and alpha from this spec.")
    ] = None,
    tail: Annotated[
        str | None,
        typer.Option("--tail", metavar="TAIL", help="left, right, two, two-distance or two-likelihood."),
    ] = None,
    alpha: Annotated[
        str | None,
        typer.Option("--alpha", metavar="P", help="Add the column significant: p <= P, uncorrected."),
    ] = None,
    samples: Annotated[
        str | None,
        typer.Option("--samples", metavar="N", help="Each value is the mean of N, or the sum of N counts."),
    ] = None,
    settings: Set = None,
    input: Input = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    rows: Rows = None,
    by: By = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
    exit_code: ExitCode = False,
) -> None:
    """Turn values of a statistic into p-values.

    Give each VALUE, or a FILE with a table of them, by default stdin. Give H0 with --null or --spec.

    Writes the table as it came with the column pvalue added, row by row on a live pipe.
    """
    options = [name for parameter in context.command.params for name in parameter.opts if name[0] == "-"]
    for value in values or ():
        _check_not_option(value, options)
    if values and input:
        raise HyptoolError(f"found both {quoted(values[0])} and --input. Drop one.")

    from hyptool.cli.verdicts import deliver_rows
    from hyptool.pipelines.evaluate.pvalues import spec_of_null
    from hyptool.pipelines.evaluate.row_nulls import columns_of_null, evaluator_of
    from hyptool.pipelines.observed_table import listed_observations
    from hyptool.spec.reader import read_problem

    if not values and (null or spec):
        check_input(input, spec, "Give values, a file or a pipe")
    source = spec_of_null(null, spec, settings or (), tail=tail, alpha=alpha, samples=samples)
    names = columns_of_null(source) if null else []
    if values and (
        file := _file_among(values, () if names else read_problem(source).model.columns[0].labels)
    ):
        check_input(file, spec, "Name a file")
        values, input = None, file
    if values and where:
        raise HyptoolError("--where picks rows of a table, but values are given. Name a file instead.")
    if values and names:
        raise HyptoolError(
            f"--null: {quoted(names[0])} is not a number. A name there is a column, but values are given. "
            "Write a number, or name a file."
        )
    evaluator = evaluator_of(
        source,
        rows or ("statistic" if values and not by else None),
        by is not None,
        digits=12,
        names_are_columns=bool(names),
    )
    if exit_code and evaluator.problem.alpha is None:
        raise HyptoolError("--exit-code needs a level to reject at. Add --alpha.")
    opened = (
        nullcontext(listed_observations(values, evaluator.columns()))
        if values
        else evaluator.open(input, column, ReadOptions(sheet, decimal, where))
    )
    with opened as table:
        rejected = deliver_rows(evaluator, table, by, format, output, not no_header)
    if exit_code and rejected:
        raise typer.Exit(1)


def _check_not_option(value: str, options: list[str]) -> None:
    if value.startswith("-") and value.lstrip("-")[:1].isalpha() and value.lower() != "-inf":
        raise HyptoolError(f"no option {quoted(value)}. {choose_from(value.partition('=')[0], options)}")


def _file_among(arguments: list[str], labels: Sequence[str]) -> str | None:
    """The argument that names a table, if one does. A number or an outcome of the spec is always a value."""
    from hyptool.tables.read.arrays import is_missing

    outcomes = {label.casefold() for label in labels}
    for argument in arguments:
        if _NUMBER.fullmatch(argument) or argument.casefold() in outcomes or is_missing(argument):
            continue
        if argument == "-" or os.path.exists(argument) or _FILE_NAME.fullmatch(argument):
            if len(arguments) > 1:
                raise HyptoolError(
                    f"found the file {quoted(argument)} among other arguments. Give one file, or values."
                )
            return argument
    return None

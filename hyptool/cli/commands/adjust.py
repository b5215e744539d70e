"""`hyptool adjust`, and the same command with its method fixed."""

import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hyptool.cli.options import ExitCode, Output, Plot, command_app
from hyptool.cli.rows import Column, DecimalMark, Files, Format, Inputs, NoHeader, Sheet, Where, file_or_input
from hyptool.errors import HyptoolError
from hyptool.multiple.corrections import CORRECTIONS

app = command_app()

METHODS = "\n".join(f"  {name:12}{correction.controls}" for name, correction in CORRECTIONS.items())
EPILOG = f"""\b
Methods, and what each keeps within alpha:
{METHODS}

\b
Examples:
  hyptool adjust results.csv --method holm -o adjusted.csv
  hyptool adjust results.csv --method by --alpha 1% --only-rejected
  hyptool adjust chr*.tsv.gz --method bh --output-dir out --max-memory 4GB
"""


@app.command(epilog=EPILOG)
def adjust(
    files: Files = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method", metavar="METHOD", help="The correction: one of those below. It must be given."
        ),
    ] = None,
    alpha: Annotated[str, typer.Option("--alpha", metavar="P", help="The error rate to keep.")] = "0.05",
    input: Inputs = None,
    column: Column = None,
    sheet: Sheet = None,
    decimal: DecimalMark = None,
    where: Where = None,
    scale: Annotated[
        str | None,
        typer.Option(
            "--scale",
            metavar="SCALE",
            help="What the column holds: p, neglog10, log10 or ln. Default: as the column's name says.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="COLUMN", help="Make one family of each group. Repeatable."),
    ] = None,
    tests: Annotated[
        str | None,
        typer.Option(
            "--tests", metavar="N", help="The number of all tests in a family. The unlisted count as p = 1."
        ),
    ] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            "--truth",
            metavar="COLUMN",
            help="Count the false discoveries, by this column of h0 and h1, or 0 and 1.",
        ),
    ] = None,
    only_rejected: Annotated[
        bool, typer.Option("--only-rejected", help="Write only the rejected rows.")
    ] = False,
    plot: Plot = None,
    format: Format = None,
    no_header: NoHeader = False,
    output: Output = None,
    output_dir: Annotated[
        Path | None,
        typer.Option("--output-dir", metavar="FOLDER", help="Write each file here, under its own name."),
    ] = None,
    summary: Annotated[
        Path | None, typer.Option("--summary", metavar="FILE", help="Also write the summary as JSON.")
    ] = None,
    exit_code: ExitCode = False,
    max_memory: Annotated[
        str | None,
        typer.Option(
            "--max-memory",
            metavar="SIZE",
            help="Spill to disk beyond this, as in 4GB. Default: half of the memory.",
        ),
    ] = None,
    temp_dir: Annotated[
        Path | None, typer.Option("--temp-dir", metavar="FOLDER", help="Where to spill. Default: TMPDIR.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            "--cluster", metavar="ADDRESS", help="Run on this Dask scheduler, or give local to start one."
        ),
    ] = None,
) -> None:
    """Correct p-values for multiple testing, by any of several methods.

    Each FILE is a table with p-values, by default stdin. Together they form one family.

    Writes the table as it came, with p_adjusted and reject added, and a summary on stderr.
    """
    if method is None:
        raise HyptoolError(f"--method is needed. Use one of: {', '.join(CORRECTIONS)}. The usual one is bh.")
    files = file_or_input(files, input)
    if not files and os.isatty(0):
        raise HyptoolError("no input. Name a file, pipe a table in, or give - to type p-values.")
    if (printed := summary == Path("-")) and not output_dir and output in (None, summary):
        raise HyptoolError("--summary: the rows already go to stdout. Name a file, or add -o FILE.")

    from hyptool.api.adjust_files import adjust_files
    from hyptool.report.adjust_summary import note_summary

    found = adjust_files(
        files or "-",
        method,
        output=output or (None if output_dir else "-"),
        output_dir=output_dir,
        alpha=alpha,
        column=column,
        sheet=sheet,
        decimal=decimal,
        by=by,
        where=where,
        tests=tests,
        truth=truth,
        scale=scale,
        only_rejected=only_rejected,
        format=format,
        header=not no_header,
        summary=None if printed else summary,
        plot=plot,
        max_memory=max_memory,
        temp_dir=temp_dir,
        cluster=cluster,
    )
    if printed:
        from hyptool.report.serial import to_json

        sys.stdout.write(to_json(found))
    sys.stdout.flush()
    note_summary(found)
    if exit_code and found.rejected:
        raise typer.Exit(1)


def with_method(method: str) -> Callable[..., None]:
    """The command without its --method option."""

    def command(**options: Any) -> None:
        adjust(method=method, **options)

    signature = inspect.signature(adjust)
    others = [parameter for parameter in signature.parameters.values() if parameter.name != "method"]
    command.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in others}
    return command

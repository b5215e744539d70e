"""The options that row commands share."""

import os
from enum import StrEnum
from typing import Annotated, TypeVar

import typer

from hyptool.errors import HyptoolError, quoted

Given = TypeVar("Given", str, list[str])


class RowFormat(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    PARQUET = "parquet"
    TABLE = "table"


Format = Annotated[
    RowFormat | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        case_sensitive=False,
        help="csv, tsv, json, parquet or table. Default: by the extension of -o, table on a terminal, "
        "and otherwise that of the input, or csv.",
    ),
]
File = Annotated[str | None, typer.Argument(metavar="FILE", hidden=True)]
Files = Annotated[list[str] | None, typer.Argument(metavar="FILE", hidden=True)]
Input = Annotated[str | None, typer.Option("--input", metavar="FILE", help="Another way to give FILE.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="FILE", help="Another way to give FILE. Repeatable.")
]
Arm = Annotated[str | None, typer.Option("--arm", metavar="COLUMN", help="The column with each row's arm.")]
Control = Annotated[
    str | None,
    typer.Option(
        "--control",
        metavar="LABEL",
        help="The control's label. Default: the arm named control, or else the first in sorted order.",
    ),
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Leave out the line of column names.")]
Column = Annotated[
    str | None, typer.Option("--column", metavar="COLUMN", help="The column to read, by name or number.")
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
]
DecimalMark = Annotated[
    str | None,
    typer.Option(
        "--decimal", metavar="MARK", help="The decimal mark: point or comma. Default: as the cells show."
    ),
]
Rows = Annotated[
    str | None,
    typer.Option(
        "--rows", metavar="KIND", help="raw if a row is one observation, or statistic if it sums up a sample."
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option("--by", metavar="COLUMN", help="Form one sample of raw rows for each group. Repeatable."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where", metavar="CONDITION", help="Count only such rows, as in 'status=OK' or 'n>=10'. Repeatable."
    ),
]


def file_or_input(file: Given | None, input: Given | None) -> Given | None:
    """Return what was given as FILE or with --input, and refuse both."""
    if file and input:
        raise HyptoolError(
            f"found both {quoted(file if isinstance(file, str) else file[0])} and --input. Drop one."
        )
    return input if file is None else file


def check_input(file: str | None, spec: str | None, fix: str) -> None:
    """Stdin can hold only one thing, and waiting for a terminal would look like a hang."""
    if spec == "-" and file in (None, "-"):
        raise HyptoolError("the spec and the rows cannot both come from stdin. Put one of them in a file.")
    if file is None and os.isatty(0):
        raise HyptoolError(f"found no input. {fix}, or give - to type it.")

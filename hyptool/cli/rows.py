"""The options that row commands share."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from hyptool.errors import HyptoolError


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
        case_sensitive=False,
        help="Default: by the extension of -o, a table on a terminal, or else the input's own.",
    ),
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="Write rows only.")]
Column = Annotated[
    str | None, typer.Option("--column", metavar="COLUMN", help="The column to read, by name or number.")
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
]
DecimalMark = Annotated[
    str | None,
    typer.Option("--decimal", metavar="point|comma", help="The decimal mark. Default: as the cells show."),
]
Rows = Annotated[
    str | None,
    typer.Option("--rows", metavar="raw|statistic", help="Each row is one observation, or a whole sample's."),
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


def check_input(file: str | None, spec: str | None, fix: str) -> None:
    """Stdin can hold only one thing, and waiting for a terminal would look like a hang."""
    if spec == "-" and file in (None, "-"):
        raise HyptoolError("the spec and the rows cannot both come from stdin. Put one of them in a file.")
    if file is None and os.isatty(0):
        raise HyptoolError(f"found no input. {fix}, or give - to type it.")

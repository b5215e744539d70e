"""The options that row commands share."""

from enum import StrEnum
from typing import Annotated

import typer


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

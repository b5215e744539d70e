"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hyptool.files import protect


def command_app() -> typer.Typer:
    """The `app` of one command's module."""
    return typer.Typer(add_completion=False, rich_markup_mode=None)


def protect_spec(spec: str | None, *outputs: Path | None) -> None:
    protect([0 if spec == "-" else spec] if spec else [], *outputs, what="the spec")  # stdin may be a file


class ReportFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


Spec = Annotated[str, typer.Argument(metavar="SPEC", help="A YAML spec, or - for stdin.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a value of the spec, as in h1.mean=6. Repeatable."),
]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", metavar="RULE", help="Use only this rule. Repeatable.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write to this file, whole or not at all."),
]
Format = Annotated[
    ReportFormat | None,
    typer.Option("--format", case_sensitive=False, help="Default: by the extension of -o, or else a table."),
]
Plot = Annotated[Path | None, typer.Option("--plot", metavar="FILE", help="Draw a .png, .svg or .pdf.")]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if anything is rejected.")]

"""Arguments and options that several commands share."""

from copy import copy
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from hyptool.errors import HyptoolError, quoted
from hyptool.files import plan_output
from hyptool.report.plots.figure import plan_plot


class _Command(TyperCommand):
    """Refuses two values for one option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # shell completion
            self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, ctx: Any, args: list[str]) -> None:
        """Typer would silently keep the last value, so a copy of the command collects them all."""
        collecting = copy(self)
        collecting.params = [copy(param) for param in self.params]
        single = [
            param
            for param in collecting.params
            if isinstance(param, TyperOption) and not (param.multiple or param.is_flag)
        ]
        for option in single:
            option.multiple = True
        given, _, _ = collecting.make_parser(ctx).parse_args(list(args))
        for option in single:
            values = list(dict.fromkeys(given.get(option.name or "", ())))
            if len(values) > 1:
                raise HyptoolError(
                    f"{option.opts[0]} takes one value, but found {quoted(values[0])} and "
                    f"{quoted(values[1])}. Drop one."
                )


class _App(typer.Typer):
    def command(self, *names: Any, **settings: Any) -> Any:
        return super().command(*names, cls=_Command, **settings)


def command_app() -> typer.Typer:
    """The `app` of one command's module."""
    return _App(add_completion=False, rich_markup_mode=None)


def output_option(*names: str, help: str) -> Any:
    """An option that names a file to write, which is checked before any work is done."""
    return typer.Option(*names, metavar="FILE", callback=plan_output, readable=False, help=help)


class ReportFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


# Typer would list an argument with its Python type, so each is hidden and its command's text describes it.
Spec = Annotated[str, typer.Argument(metavar="SPEC", hidden=True)]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a value of the spec, as in h1.mean=6. Repeatable."),
]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", metavar="RULE", help="Use only this rule. Repeatable.")
]
Rule = Annotated[
    str | None, typer.Option("--rule", metavar="RULE", help="Use this rule, where several could apply.")
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        "--vary",
        metavar="KEY=VALUES",
        help="A key of the spec or a name of its let, and a list a,b,c or a range from:to:count[:log], "
        "also in dB. Repeatable; the last changes fastest.",
    ),
]
Power = Annotated[
    str | None,
    typer.Option(
        "--power", metavar="P", help="The target: this chance of an alarm under H1. Default: 1 - beta."
    ),
]
PErr = Annotated[
    str | None, typer.Option("--p-err", metavar="P", help="Another target: this chance of either error.")
]
Seed = Annotated[str, typer.Option("--seed", metavar="N", help="The same seed gives the same random draws.")]
Level = Annotated[str, typer.Option("--level", metavar="P", help="The level of the intervals.")]
Output = Annotated[
    Path | None,
    output_option("--output", "-o", help="Write to this file, whole or not at all."),
]
Format = Annotated[
    ReportFormat | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        case_sensitive=False,
        help="table, json or csv. Default: by the extension of -o, or else table.",
    ),
]
Plot = Annotated[
    Path | None,
    typer.Option(
        "--plot", metavar="FILE", callback=plan_plot, help="Also draw the result, in a .png, .svg or .pdf."
    ),
]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if anything is rejected.")]

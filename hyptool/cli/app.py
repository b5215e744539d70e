"""The root command: it loads only the command that was asked for, and is the one error boundary."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hyptool import __version__, progress
from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.files import guarding, is_closed_pipe
from hyptool.report.text import note, with_options

COMMANDS_BY_TASK = {
    "Write a spec": ("example", "schema"),
    "Design a rule": ("design", "size", "solve", "peek"),
    "Explore and check a design": ("sweep", "roc", "simulate", "sample"),
    "Apply a rule to data": ("decide", "monitor"),
    "Test and estimate from data": ("compare", "pvalue", "estimate"),
    "Correct for many tests": ("bh", "adjust"),
}
COMMANDS = tuple(name for names in COMMANDS_BY_TASK.values() for name in names)

EXAMPLES = """\b
Examples:
  hyptool example smoke > smoke.yaml
  hyptool design smoke.yaml --explain
  hyptool pvalue 1.96 --null 'normal(0, 1)' --tail two
  hyptool bh results.csv -o adjusted.csv
"""


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in COMMANDS:
            command = typer.main.get_command(import_module(f"hyptool.cli.commands.{cmd_name}").app)
            command.name = cmd_name
            return command
        if ctx.resilient_parsing:  # shell completion
            return None
        raise HyptoolError(f"no command {quoted(cmd_name)}. {choose_from(cmd_name, [*COMMANDS, '--help'])}")

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List them by task. `rich_help_panel` would need Rich's mode, which also puts errors in boxes."""
        longest = max(map(len, COMMANDS))
        for task, names in COMMANDS_BY_TASK.items():
            summaries = [self.get_command(ctx, name).help.partition("\n")[0] for name in names]
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(longest), text) for name, text in zip(names, summaries, strict=True)]
                )

    def invoke(self, ctx: Any) -> Any:
        progress.enabled = True
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            try:
                with guarding():
                    return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except HyptoolError as error:
            note(f"hyptool: {with_options(error.message)}")
        except MemoryError:
            note("hyptool: out of memory. Try a smaller input.")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # drop what cannot be flushed
            if is_closed_pipe(error):
                raise typer.Exit(0) from None
            note(f"hyptool: {error.filename or 'cannot write the output'}: {error.strerror or error}.")
        raise typer.Exit(2)


app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hyptool {__version__}")
        raise typer.Exit


@app.callback(epilog=EXAMPLES)
def hyptool(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """When should I raise the alarm? The optimal rule, and its true error rates.

    A spec is a short YAML file that says what is normal (H0) and what is to be detected (H1).

    For a command's options and examples, run: hyptool COMMAND --help
    """

"""Keeps Typer and SciPy from loading what no command needs. Each costs a fifth of a short run."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_type_hints

from hyptool.errors import HyptoolError, choose_from, quoted

_UNUSED_OF_NUMPY = ("f2py", "testing", "ma")


def trim_numpy() -> None:
    """SciPy loads every submodule that NumPy lists. Unlisted ones still load when they are used."""
    import numpy as np

    listed = [name for name in dir(np) if name not in _UNUSED_OF_NUMPY]
    vars(np).update(__all__=[name for name in np.__all__ if name in listed], __dir__=listed.copy)


def convert_plainly(command: Any, context: Any) -> None:
    """Arguments are text, paths and words, which Typer would convert with Pydantic."""
    hints = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(context):
        kind = hints.get(parameter.name)
        while get_args(kind):  # list[Path] | None holds Path
            kind = get_args(kind)[0]
        if getattr(parameter, "is_flag", False):
            parameter.default = bool(parameter.default)  # that of --help is None, which is validated
        elif isinstance(kind, type) and issubclass(kind, str | Path):
            parameter.process_value = partial(_converted, kind, parameter)
    for subcommand in getattr(command, "commands", {}).values():
        convert_plainly(subcommand, context)


def _converted(kind: type, parameter: Any, context: Any, value: Any) -> Any:
    if value is None and parameter.required:
        return type(parameter).process_value(parameter, context, value)  # for Typer's own message
    if value is not None and issubclass(kind, StrEnum) and (value := value.lower()) not in list(kind):
        raise HyptoolError(f"{parameter.opts[0]}: found {quoted(value)}. {choose_from(value, kind)}")
    if value is not None:
        value = [kind(item) for item in value] if isinstance(value, list | tuple) else kind(value)
    return parameter.callback(context, parameter, value) if parameter.callback else value

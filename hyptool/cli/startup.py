"""Keeps Typer and SciPy from loading what no command needs. Each costs a fifth of a short run."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_type_hints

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
            parameter.process_value = partial(_converted, kind, parameter.required, parameter.process_value)
    for subcommand in getattr(command, "commands", {}).values():
        convert_plainly(subcommand, context)


def _converted(
    kind: type, required: bool, by_typer: Callable[[Any, Any], Any], context: Any, value: Any
) -> Any:
    """Typer still words the errors."""
    if value is None and not required:
        return None
    if value is None or (issubclass(kind, StrEnum) and value not in list(kind)):
        return by_typer(context, value)
    return [kind(item) for item in value] if isinstance(value, list | tuple) else kind(value)

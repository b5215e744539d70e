"""How a report command delivers its result."""

import io
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from hyptool.cli.options import ReportFormat
from hyptool.files import replacing
from hyptool.report.serial import flattened, to_csv, to_json

if TYPE_CHECKING:
    from rich.console import RenderableType

Result = TypeVar("Result")


def deliver(
    result: Result,
    format: ReportFormat | None,
    output: Path | None,
    render: Callable[[Result], Iterable["RenderableType"]],
    rows: Callable[[Result], Iterable[Mapping[str, Any]]] = lambda result: [flattened(result)],
) -> None:
    """Write `render(result)` for people, the result's fields as JSON, or `rows(result)` as CSV."""
    chosen = format or (output.suffix[1:].lower() if output else None)

    def write(file: IO[str]) -> None:
        if chosen == ReportFormat.JSON:
            file.write(to_json(result))
        elif chosen == ReportFormat.CSV:
            file.write(to_csv(rows(result)))
        else:
            from hyptool.report.terminal import show

            show(render(result), file)

    if output is None or str(output) == "-":
        write(sys.stdout)
        return
    text = io.StringIO()
    write(text)
    write_text(text.getvalue(), output)


def write_text(text: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        sys.stdout.write(text)
        return
    with replacing(output) as file:
        file.write(text.encode())

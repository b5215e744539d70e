"""How a report command delivers its result."""

import io
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hyptool.cli.options import ReportFormat
from hyptool.files import replacing
from hyptool.report.serial import flattened, to_csv, to_json
from hyptool.report.text import note

if TYPE_CHECKING:
    from rich.console import RenderableType

Result = TypeVar("Result")


def _one_row(result: Any) -> list[dict[str, Any]]:
    return [{name: cell for name, cell in flattened(result).items() if not name.startswith("notes.")}]


def deliver(
    result: Result,
    format: ReportFormat | None,
    output: Path | None,
    render: Callable[[Result], Iterable["RenderableType"]],
    rows: Callable[[Result], Iterable[Mapping[str, Any]]] = _one_row,
) -> None:
    """Write `render(result)` for people, the result's fields as JSON, or `rows(result)` as CSV."""
    chosen = format or (output.suffix[1:].lower() if output else None)

    if chosen == ReportFormat.JSON:
        write_text(to_json(result), output)
    elif chosen == ReportFormat.CSV:
        write_text(to_csv(rows(result)), output)
        sys.stdout.flush()
        for sentence in _assumptions(result, render(result)):  # CSV has no room for them
            note(sentence)
    else:
        from hyptool.report.terminal import show

        text = None if output is None or str(output) == "-" else io.StringIO()
        show(render(result), text or sys.stdout)
        if text:
            write_text(text.getvalue(), output)


def _assumptions(result: Any, report: Iterable["RenderableType"]) -> list[str]:
    """Those that the report states, and the result's own notes, each once."""
    from hyptool.report.terminal import Assumed

    stated = [sentence for part in report if isinstance(part, Assumed) for sentence in part.sentences]
    return list(dict.fromkeys([*stated, *getattr(result, "notes", ())]))


def write_text(text: str, output: Path | None) -> None:
    """In UTF-8, whatever the locale, since programs read it."""
    if output is None or str(output) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(output) as file:
        file.write(text.encode())

"""Rich output in the house style: no markup, no ellipsis, and right in a narrow terminal."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Literal

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from hyptool.report.text import printable, with_options

GAP = 2


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1


def show(parts: Iterable[RenderableType], file: IO[str]) -> None:
    # The old console of Windows would print captured colours as escape codes.
    colours: Literal["auto"] | None = None if Console(file=file).legacy_windows else "auto"
    console = _Console(file=file, color_system=colours, markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    file.write("".join(f"{line.rstrip(' ')}\n" for line in captured.get().split("\n")[:-1]))


def line(text: str, style: str = "") -> Text:
    return Text(printable(with_options(text)), style=style)


def heading(text: str) -> Text:
    return line(text, "bold")


def facts(pairs: Iterable[tuple[str, str]]) -> Table:
    """Labels on the left, and wrapped text on the right."""
    table = Table.grid(padding=(0, GAP))
    table.add_column(style="cyan", overflow="fold")
    table.add_column(overflow="fold")
    for label, value in pairs:
        table.add_row(line(label), line(value))
    return table


@dataclass(frozen=True)
class Assumed:
    """A part of a report that says what its numbers rest on. Beside CSV, the `sentences` go to stderr."""

    part: RenderableType
    sentences: Sequence[str]

    def __rich__(self) -> RenderableType:
        return self.part


def assumption(text: str, style: str = "dim") -> Assumed:
    return Assumed(line(text, style), [text])


def assumed_facts(pairs: Iterable[tuple[str, str]], but: Collection[str] = ()) -> Assumed:
    """Facts that are all assumptions, `but` for those with these labels."""
    pairs = list(pairs)
    return Assumed(
        facts(pairs), [f"{label}: {with_options(text)}" for label, text in pairs if label not in but]
    )


class Grid:
    """A table whose first `text_columns` wrap between words, and whose other columns hold numbers.

    Where the terminal is too narrow to keep every number whole, each row becomes a list instead.
    """

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
        self.header = [printable(name) for name in header]
        self.rows = [[printable(cell) for cell in row] for row in rows]
        self.text_columns = text_columns

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = self._widths(options.max_width)
        if widths is None:
            for row in self.rows:
                yield from (Text(f"{name}: {cell}".removeprefix(": ")) for name, cell in self._cells(row))
                yield ""
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, GAP - 1, 0, 0))
        for index, (name, width) in enumerate(zip(self.header, widths, strict=True)):
            table.add_column(
                Text(name), justify="left" if index < self.text_columns else "right", width=width
            )
        for row in self.rows:
            table.add_row(*map(Text, row))
        yield table

    def fits(self, width: int) -> bool:
        """Tell whether it is shown as a table in a terminal of this width."""
        return self._widths(width) is not None

    def fits_unwrapped(self, width: int) -> bool:
        """Tell whether it is shown as a table in which only the header may wrap."""
        widths = self._widths(width)
        return widths is not None and all(
            cell_len(part) <= room
            for row in self.rows
            for cell, room in zip(row, widths, strict=True)
            for part in cell.splitlines()
        )

    def _cells(self, row: Sequence[str]) -> list[tuple[str, str]]:
        return [(" ".join(name.split()), cell) for name, cell in zip(self.header, row, strict=True) if cell]

    def _widths(self, available: int) -> list[int] | None:
        least, most = [], []
        for index, (name, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            lines = [part for cell in cells for part in cell.splitlines()]
            whole = " ".join(lines).split() if index < self.text_columns else lines
            least.append(max(map(cell_len, [" ", *name.split(), *whole])))
            most.append(max(map(cell_len, [" ", *name.splitlines(), *lines])))
        spare = available - sum(least) - GAP * (len(least) - 1)
        if spare < 0:
            return None
        for index in range(len(least)):
            extra = min(spare, most[index] - least[index])
            least[index] += extra
            spare -= extra
        return least

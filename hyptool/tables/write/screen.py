"""Shows rows as a table for people: the first few, rounded, in as many columns as fit the terminal."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import MAX_EMAX, MIN_EMIN, Context
from typing import IO, Any

from rich.cells import cell_len

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError, worded
from hyptool.report.terminal import GAP, Grid, line, show
from hyptool.report.text import printable
from hyptool.tables.bytes.fields import Fields, split
from hyptool.tables.dialect import Dialect, unquoted
from hyptool.tables.write.encoder import Encoder

MOST_ROWS = 20
SHOWN_DIGITS = 6  # significant digits of a result
LONGEST_TEXT = 40  # characters; a longer input cell is cut short, unless it is a number
LIVE_WIDTH = 12  # the least width of a column whose later cells are not yet known

_DECIMAL = re.compile(r"-?\d+\.\d+(?:e-?\d{1,15})?")
_ROUNDING = Context(prec=SHOWN_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)


@contextmanager
def showing(
    encoder: Encoder, file: IO[str], live: bool = False, whole: bool = False
) -> Iterator[Callable[[Any], None]]:
    """Yields a function to call with each chunk of CSV from `encoder`, and prints the table to `file`.

    With `live`, every row is printed as it comes. Otherwise the table is printed when the context ends,
    with a note of what was left out; with `whole`, to leave anything out is an error.
    """
    first_rows: list[list[str]] = []
    total = 0

    def take(chunk: Any) -> None:
        nonlocal total
        fields = split(chunk.tobytes(), Dialect(), len(encoder.names))
        if live:
            rows = _readable_rows(encoder, fields)
            if rows and encoder.with_header and total == 0:
                rows.insert(0, encoder.names)
            for row in rows:
                print(_aligned(row, encoder.names), file=file, flush=True)
        else:
            first_rows.extend(_readable_rows(encoder, fields[: MOST_ROWS - len(first_rows)]))
        total += len(fields)

    yield take
    if not live:
        _print_table(encoder, first_rows, total, file, whole)


def _print_table(encoder: Encoder, rows: list[list[str]], total: int, file: IO[str], whole: bool) -> None:
    """Prints these rows, which are the first of `total`."""
    names = encoder.names
    columns = _columns_that_fit(encoder, rows)
    grid = Grid([names[i] for i in columns], [[row[i] for i in columns] for row in rows], text_columns=0)
    hidden = {"row": total - len(rows), "column": len(names) - len(columns)}
    left_out = " and ".join(_so_many_more(count, noun) for noun, count in hidden.items() if count)
    if whole and left_out:
        raise HyptoolError(
            worded("`format='table'` would drop {} from the file. Use `format='csv'` or tsv.", left_out)
        )
    advice = (
        [line(worded("{}: add `output='FILE'` or `format='csv'` for all.", left_out), "dim")]
        if left_out
        else []
    )
    show([grid, *advice], file)


def _so_many_more(count: int, noun: str) -> str:
    return f"1 more {noun}" if count == 1 else f"{count:,} more {noun}s"


def _aligned(row: Sequence[str], names: Sequence[str]) -> str:
    cells = (printable(cell).rjust(max(LIVE_WIDTH, len(name))) for name, cell in zip(names, row, strict=True))
    return (" " * GAP).join(cells)


def _readable_rows(encoder: Encoder, fields: Fields) -> list[list[str]]:
    """Returns the rows as text, with long input cells cut short and the results rounded."""
    width, first_result = len(encoder.names), len(encoder.input_names)
    cells = [as_text(unquoted(cell)) for cell in fields.cells().tolist()]
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    return [[*map(_shortened, row[:first_result]), *map(_rounded, row[first_result:])] for row in rows]


def _shortened(cell: str) -> str:
    text = " ".join(cell.split())
    looks_like_a_number = not text.strip("0123456789.,eE+-")
    if len(text) <= LONGEST_TEXT or looks_like_a_number:
        return text
    return text[: LONGEST_TEXT - len("...")] + "..."


def _rounded(cell: str) -> str:
    """Returns a decimal rounded to SHOWN_DIGITS, NA for an empty cell, and any other cell as it is."""
    if not _DECIMAL.fullmatch(cell):
        return cell or "NA"
    mantissa, e, exponent = cell.partition("e")
    number = _ROUNDING.create_decimal(mantissa).normalize()
    if e and abs(number) == 10:
        number /= 10
        exponent = str(int(exponent) + 1)
    return f"{number.normalize():f}{e}{exponent}"


def _columns_that_fit(encoder: Encoder, rows: Sequence[Sequence[str]]) -> list[int]:
    """Returns the indices of the results, the featured columns, and as many others as there is room for."""
    names, first_result = encoder.names, len(encoder.input_names)
    widths = [
        max(cell_len(printable(cell)) for cell in column) + GAP for column in zip(names, *rows, strict=True)
    ]
    chosen = {*range(first_result, len(names)), *encoder.featured}
    room = shutil.get_terminal_size().columns + GAP - sum(widths[index] for index in chosen)
    for index in range(first_result):
        if index not in chosen and widths[index] <= room:
            chosen.add(index)
            room -= widths[index]
    return sorted(chosen)

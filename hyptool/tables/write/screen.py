"""Rows for people: the first few, in as many columns as fit."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import MAX_EMAX, MIN_EMIN, Context
from typing import IO, Any

from rich.cells import cell_len

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError
from hyptool.report.terminal import GAP, Grid, line, show
from hyptool.report.text import printable
from hyptool.tables.bytes.fields import split
from hyptool.tables.dialect import Dialect, unquoted
from hyptool.tables.write.encoder import Encoder

MOST_ROWS = 20
SHOWN_DIGITS = 6
LONGEST_TEXT = 40
LIVE_WIDTH = 12

_LONG_DECIMAL = re.compile(r"-?\d+\.\d+(?:e-?\d{1,15})?")
_ROUNDED = Context(prec=SHOWN_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)


@contextmanager
def showing(
    encoder: Encoder, file: IO[str], live: bool = False, whole: bool = False
) -> Iterator[Callable[[Any], None]]:
    """Takes chunks of CSV. A `live` pipe's rows are shown as they come. If `whole`, none may be left out."""
    names, first_result = encoder.names, len(encoder.names) - len(encoder.added)
    rows: list[list[str]] = []
    total = 0

    def take(chunk: Any) -> None:
        nonlocal total
        fields = split(chunk.tobytes(), Dialect(), len(names))
        cells = fields[: None if live else MOST_ROWS - len(rows)].cells().tolist()
        new = [_shown(cells[at : at + len(names)], first_result) for at in range(0, len(cells), len(names))]
        if live:
            for row in [names] * (encoder.with_header and not total and bool(new)) + new:
                print(_aligned(row, names), file=file, flush=True)
        else:
            rows.extend(new)
        total += len(fields)

    yield take
    if live:
        return
    columns = _fitting(encoder, rows)
    grid = Grid([names[i] for i in columns], [[row[i] for i in columns] for row in rows], text_columns=0)
    hidden = [(total - len(rows), "row"), (len(names) - len(columns), "column")]
    left_out = " and ".join(f"{count:,} more {word}{'s' * (count > 1)}" for count, word in hidden if count)
    if whole and left_out:
        raise HyptoolError(f"--format table would drop {left_out} from the file. Use --format csv or tsv.")
    advice = [line(f"{left_out}: add -o FILE or --format csv for all.", "dim")] if left_out else []
    show([grid, *advice], file)


def _aligned(row: Sequence[str], names: Sequence[str]) -> str:
    cells = (printable(cell).rjust(max(LIVE_WIDTH, len(name))) for name, cell in zip(names, row, strict=True))
    return (" " * GAP).join(cells)


def _shown(row: list[bytes], first_result: int) -> list[str]:
    cells = [as_text(unquoted(cell)) for cell in row]
    return [_short_text(cell) for cell in cells[:first_result]] + [_rounded(c) for c in cells[first_result:]]


def _short_text(cell: str) -> str:
    text = " ".join(cell.split())
    wordy = len(text) > LONGEST_TEXT and text.strip("0123456789.,eE+-")
    return text[: LONGEST_TEXT - 3] + "..." if wordy else text


def _rounded(cell: str) -> str:
    if not _LONG_DECIMAL.fullmatch(cell):
        return cell or "NA"
    mantissa, e, exponent = cell.partition("e")
    number = _ROUNDED.create_decimal(mantissa).normalize()
    if e and abs(number) == 10:
        number, exponent = number / 10, str(int(exponent) + 1)
    return f"{number.normalize():f}{e}{exponent}"


def _fitting(encoder: Encoder, rows: Sequence[Sequence[str]]) -> list[int]:
    """The results, the columns that were read, and then as many of the others as there is room for."""
    names, first_result = encoder.names, len(encoder.names) - len(encoder.added)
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

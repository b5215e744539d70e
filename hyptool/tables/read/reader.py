"""Opens a table of any format: delimited text, JSON, Parquet or a spreadsheet, compressed or not.

The first bytes tell the format, whatever the file is called. The readers of the rarer formats are imported
only when they are needed, since their libraries are slow to load.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from hyptool.errors import HyptoolError, argument, worded
from hyptool.tables.read.header import Hints
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions
from hyptool.tables.read.parts import Store
from hyptool.tables.read.source import HEAD_WAIT, ByteSource
from hyptool.tables.read.table import Table, is_position, plain_name
from hyptool.tables.read.text_table import ListTable, TextTable

__all__ = ["ListTable", "Store", "Table", "open_table"]

BLOCK_BYTES = 1 << 21  # about how much text makes one batch of rows
SIGNATURE_BYTES = 8  # enough to tell the formats apart
_PARQUET_SIGNATURE = b"PAR1\x15"
_SPREADSHEET_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip (xlsx and ods), and xls
# After any byte-order mark, the start of an object, or of an array of objects.
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:\{\s*+(?:["}]|\Z)|\[\s*+(?:[{\]]|\Z))')


@contextmanager
def open_table(
    path: str | os.PathLike[str] | None,
    known: Callable[[str], bool] = lambda name: False,
    column: str | int | None = None,
    bare: str = "x",
    live: bool = False,
    labels: Iterable[str] = (),
    block_bytes: int = BLOCK_BYTES,
    temp_dir: Path | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    required: Iterable[str] = (),
) -> Iterator[Table]:
    """Yields the table in a file, or on stdin if `path` is None or `-`. Its rows are not read yet.

    known: whether the command expects a column of some name. This helps to find the header.
    column: the name, or the number from 1, that the user asked for. This also helps to find it.
    bare: the name for the one column of a list without a header.
    live: hand over a pipe's rows as they arrive, without waiting for a full block.
    labels: words that are values, such as named outcomes, and so make no header.
    block_bytes: about how much text makes one batch of rows.
    temp_dir: where to copy Parquet or JSON that cannot be read twice.
    options: the sheet and the decimal mark, if the user named them.
    required: names that the header is known to hold, which may even be numbers.
    """
    hints = replace(_header_hints(known, column, labels), required=frozenset(required))
    with closing(ByteSource(path, block_bytes, live)) as source:
        head = source.read(HEAD_WAIT)
        while len(head) < SIGNATURE_BYTES and b"\n" not in head and not source.ended:
            head += source.read(HEAD_WAIT)
        if options.sheet is not None and not head.startswith(_SPREADSHEET_SIGNATURES):
            raise HyptoolError(
                worded("{}: {} is not a spreadsheet. Drop it.", argument("sheet"), source.name)
            )
        if head.startswith(_PARQUET_SIGNATURE):
            from hyptool.tables.read.parquet_reader import open_parquet

            with open_parquet(source, head, temp_dir) as table:
                yield table
        elif head.startswith(_SPREADSHEET_SIGNATURES):
            from hyptool.tables.read.sheets import sheet_as_csv

            source.replace(sheet_as_csv(source.name, head + source.read_all(), hints, options.sheet))
            yield TextTable(source, b"", hints, bare, line_word="row")
        elif _JSON_START.match(head):
            from hyptool.tables.read.json_lines import open_json

            with open_json(source, head, live, temp_dir) as table:
                yield table
        else:
            yield TextTable(source, head, hints, bare, line_word="line", decimal=options.decimal)


def _header_hints(known: Callable[[str], bool], column: str | int | None, labels: Iterable[str]) -> Hints:
    """Returns what the arguments of `open_table` tell about the header."""
    wanted_name = None
    several_columns = False
    if column is not None:
        if is_position(str(column)):
            several_columns = int(column) > 1
        else:
            wanted_name = plain_name(str(column))

    def is_name(cell: str) -> bool:
        return bool(cell) and (plain_name(cell) == wanted_name or known(cell))

    return Hints(is_name, frozenset(label.lower() for label in labels), several_columns)

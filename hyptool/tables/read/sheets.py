"""A spreadsheet as CSV, so that its titles, blank rows and cells are read like any others."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import compress, islice
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from hyptool.errors import HyptoolError, quoted
from hyptool.tables.dialect import quoted_cell
from hyptool.tables.read.header import Hints
from hyptool.tables.read.sniff import sniff
from hyptool.tables.read.workbooks import ArrayFormula, Workbook

SAMPLE_BYTES = 1 << 16
ROWS_AT_ONCE = 500
LONG_IDENTIFIERS = 1e16, 1e21  # numbers of this size keep their form, and get no exponent
_ZIP_MARK = b"PK"

Row = list[Any]


def sheet_as_csv(name: str, content: bytes, hints: Hints, wanted: str | None = None) -> bytes:
    """The sheet that is wanted, or the only visible one with cells, or with a column that is known."""
    try:
        workbook = Workbook(name, content)
        reader = CalamineWorkbook.from_filelike(io.BytesIO(workbook.content))
        if wanted is None:
            titles = [s.name for s in reader.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            titles = [_find_sheet(name, reader.sheet_names, wanted)]
        texts = {}
        for title in titles:
            workbook.check_size(title)
            texts[title] = _as_csv(reader.get_sheet_by_name(title, load_merged_cells=False), workbook)
    except BaseException as error:
        from_rust = type(error).__name__ == "PanicException"
        if not (from_rust or isinstance(error, CalamineError | OverflowError | ParseError)):
            raise
        raise HyptoolError(
            f"{name} is damaged, has a password, or is an archive. Unpack it, or save it as xlsx or CSV."
        ) from None
    sheets = {title: text for title, text in texts.items() if text}
    if len(sheets) > 1:
        readings = {title: sniff(text[:SAMPLE_BYTES], hints) for title, text in sheets.items()}
        named = [title for title, reading in readings.items() if reading and reading.named]
        tables = named or [title for title, reading in readings.items() if reading and reading.has_numbers()]
        if len(tables) != 1:
            listed = ", ".join(map(quoted, tables or sheets))
            raise HyptoolError(
                f"{name} has several sheets: {listed}. Choose with --sheet NAME (in a spec, data.sheet)."
            )
        return sheets[tables[0]]
    return next(iter(sheets.values()), b"")


def _find_sheet(name: str, titles: Sequence[str], wanted: str) -> str:
    """The title that is wanted, in any case, or else that of the sheet with this number from 1."""
    spellings = {str(number): title for number, title in enumerate(titles, 1)}
    spellings |= {title.strip().casefold(): title for title in titles}
    if found := wanted if wanted in titles else spellings.get(wanted.strip().casefold()):
        return found
    listed = ", ".join(map(quoted, titles))
    raise HyptoolError(f"--sheet: {name} has no sheet {quoted(wanted)}. Its sheets are: {listed}.")


def _as_csv(sheet: CalamineSheet, workbook: Workbook) -> bytes:
    """Without the columns that are empty throughout."""
    if not sheet.start:
        return b""
    empty = set(range(sheet.width))
    for row in sheet.iter_rows(preserve_errors=True):
        if not (empty := {column for column in empty if row[column] == ""}):
            break
    filled = [column not in empty for column in range(sheet.width)]
    rows: Iterator[Row] = sheet.iter_rows(preserve_errors=True)
    if arrays := workbook.arrays.get(sheet.name):
        rows = _with_array_formulas(rows, sheet.start[1], arrays)
    if not workbook.content.startswith(_ZIP_MARK):
        rows = _with_early_dates(rows, sheet.start[1], workbook.content, sheet.name)
    lines = []
    while some := list(islice(rows, ROWS_AT_ONCE)):
        columns = map(_spelt, compress(zip(*some, strict=True), filled))
        lines.append(b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n")
    return b"".join(lines) if any(filled) else b""


def _with_array_formulas(rows: Iterator[Row], left: int, arrays: Sequence[ArrayFormula]) -> Iterator[Row]:
    """Each uncomputed cell of a formula's range holds its text. The rows begin at column `left`."""
    starting = defaultdict(list)
    for array in arrays:
        starting[array.rows.start].append(array)
    current: list[ArrayFormula] = []
    for index, row in enumerate(rows):
        current = [array for array in current if index in array.rows] + starting.get(index, [])
        for array in current:
            for column in range(max(array.columns.start - left, 0), min(array.columns.stop - left, len(row))):
                if row[column] in ("", 0):
                    row[column] = array.text
        yield row


def _with_early_dates(rows: Iterator[Row], left: int, xls: bytes, title: str) -> Iterator[Row]:
    """The reader gives midnight for a date before 1900. Such a cell gets the number that xls stores."""
    stored = None
    for index, row in enumerate(rows):
        for column in (column for column, cell in enumerate(row) if type(cell) is time):
            if stored is None:
                import xlrd

                stored = xlrd.open_workbook(file_contents=xls, logfile=io.StringIO()).sheet_by_name(title)
            if (days := stored.cell_value(index, left + column)) < 0:
                row[column] = days
        yield row


def _spelt(cells: tuple[Any, ...]) -> list[bytes]:
    if set(map(type, cells)) == {float} and max(map(abs, cells)) < LONG_IDENTIFIERS[0]:
        return _numbers(cells)
    return [_SPELLINGS.get(type(cell), _text)(cell) for cell in cells]


def _text(cell: object) -> bytes:
    return quoted_cell(str(cell).encode(), b",")


def _numbers(numbers: tuple[float, ...]) -> list[bytes]:
    return (b"%r " * len(numbers) % numbers).replace(b".0 ", b" ").split()


def _number(number: float) -> bytes:
    whole = LONG_IDENTIFIERS[0] <= abs(number) < LONG_IDENTIFIERS[1]
    return b"%d" % int(Decimal(repr(number))) if whole else _numbers((number,))[0]


def _to_the_millisecond(moment: datetime | time | timedelta) -> bytes:
    return str(moment).encode().removesuffix(b"000")


def _duration(span: timedelta) -> bytes:
    """As a sheet shows it: 36:00:00."""
    hours, rest = divmod(abs(span), timedelta(hours=1))
    return b"-" * (span.days < 0) + b"%02d" % hours + _to_the_millisecond(rest).removeprefix(b"0")


_SPELLINGS: dict[type, Callable[[Any], bytes]] = {
    float: _number,
    bool: lambda truth: b"true" if truth else b"false",
    datetime: _to_the_millisecond,
    time: _to_the_millisecond,
    timedelta: _duration,
    CellError: lambda error: _text(error.value),
}

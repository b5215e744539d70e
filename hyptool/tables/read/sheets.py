"""Turns a spreadsheet into CSV, so that its titles, blank rows and cells are read like any other table's.

The library calamine reads the cells, once `Workbook` has corrected what it would get wrong.
"""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import compress, islice
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.tables.dialect import quoted_cell
from hyptool.tables.read.header import Hints
from hyptool.tables.read.sniff import sniff
from hyptool.tables.read.workbooks import ArrayFormula, Workbook
from hyptool.tables.read.xls_formulas import uncomputed_formulas

SAMPLE_BYTES = 1 << 16  # of each sheet, to tell which one holds the table
ROWS_AT_ONCE = 500  # turned into text together, column by column
# Python writes an exponent from 1e16. Numbers in this range are likely ids, and are written in full.
LONG_ID_LOW, LONG_ID_HIGH = 1e16, 1e21
_ZIP_SIGNATURE = b"PK"  # of xlsx and ods

Row = list[Any]


def sheet_as_csv(name: str, content: bytes, hints: Hints, wanted: str | None = None) -> bytes:
    """Returns one sheet of the file `name`, whose bytes are `content`, as CSV.

    That is the sheet `wanted`, or else the only visible one that holds a table.
    """
    try:
        texts = _sheets_as_csv(name, content, wanted)
    except BaseException as error:
        from_rust = type(error).__name__ == "PanicException"  # a class that cannot be imported
        if not (from_rust or isinstance(error, CalamineError | OverflowError | ParseError)):
            raise
        raise HyptoolError(
            f"{name} is damaged, has a password, or is an archive. Unpack it, or save it as xlsx or CSV."
        ) from None
    sheets = {title: text for title, text in texts.items() if text}
    if len(sheets) > 1:
        return sheets[_sheet_with_table(name, sheets, hints)]
    return next(iter(sheets.values()), b"")


def _sheets_as_csv(name: str, content: bytes, wanted: str | None) -> dict[str, bytes]:
    """Returns the CSV of the sheet that is wanted, or else of each visible one, by its title."""
    workbook = Workbook(name, content)
    reader = CalamineWorkbook.from_filelike(io.BytesIO(workbook.content))
    if not content.startswith(_ZIP_SIGNATURE):
        workbook.arrays = uncomputed_formulas(content, reader.sheet_names)
    if wanted is None:
        titles = [sheet.name for sheet in reader.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    else:
        titles = [_find_sheet(name, reader.sheet_names, wanted)]
    texts = {}
    for title in titles:
        workbook.check_size(title)
        texts[title] = _as_csv(reader.get_sheet_by_name(title, load_merged_cells=False), workbook)
    return texts


def _sheet_with_table(name: str, sheets: dict[str, bytes], hints: Hints) -> str:
    """Returns the title of the only sheet with a known column name, or else of the only one with numbers."""
    readings = {title: sniff(text[:SAMPLE_BYTES], hints) for title, text in sheets.items()}
    named = [title for title, reading in readings.items() if reading and reading.named]
    tables = named or [title for title, reading in readings.items() if reading and reading.has_numbers()]
    if len(tables) != 1:
        listed = ", ".join(map(quoted, tables or sheets))
        raise HyptoolError(
            worded(
                "{} has several sheets: {}. Choose with `sheet='NAME'` (in a spec, data.sheet).", name, listed
            )
        )
    return tables[0]


def _find_sheet(name: str, titles: Sequence[str], wanted: str) -> str:
    """Returns the title that is wanted, ignoring case, or else that of the sheet with this number from 1."""
    if wanted and wanted in titles:
        return wanted
    spellings = {str(number): title for number, title in enumerate(titles, 1)}
    spellings |= {title.strip().casefold(): title for title in titles}
    if found := spellings.get(wanted.strip().casefold()):
        return found
    listed = ", ".join(map(quoted, titles))
    raise HyptoolError(
        worded("{}: {} has no sheet {}. Its sheets are: {}.", argument("sheet"), name, quoted(wanted), listed)
    )


def _as_csv(sheet: CalamineSheet, workbook: Workbook) -> bytes:
    """Returns a sheet as CSV, without the columns that are empty throughout."""
    if not sheet.start:
        return b""
    _, left = sheet.start
    filled = _filled_columns(sheet)
    rows: Iterator[Row] = sheet.iter_rows(preserve_errors=True)
    if arrays := workbook.arrays.get(sheet.name):
        rows = _with_array_formulas(rows, left, arrays)
        with_formulas = {column for array in arrays for column in array.columns}
        filled = [has_cells or column in with_formulas for column, has_cells in enumerate(filled, left)]
    if not workbook.content.startswith(_ZIP_SIGNATURE):
        rows = _with_early_dates(rows, left, workbook.content, sheet.name)
    lines = []
    while some_rows := list(islice(rows, ROWS_AT_ONCE)):
        columns = compress(zip(*some_rows, strict=True), filled)
        text_rows = zip(*map(_column_as_text, columns), strict=True)
        lines.append(b"\n".join(map(b",".join, text_rows)) + b"\n")
    return b"".join(lines) if any(filled) else b""


def _filled_columns(sheet: CalamineSheet) -> list[bool]:
    """Returns, for each column, whether any of its cells holds something."""
    empty = set(range(sheet.width))
    for row in sheet.iter_rows(preserve_errors=True):
        empty = {column for column in empty if row[column] == ""}
        if not empty:
            break
    return [column not in empty for column in range(sheet.width)]


def _with_array_formulas(rows: Iterator[Row], left: int, arrays: Sequence[ArrayFormula]) -> Iterator[Row]:
    """Yields the rows with the formula's text in each cell that an array formula has not computed.

    Such a cell is then refused, and not read as 0. The rows begin at column `left` of the sheet.
    """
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
    """Yields the rows with dates before 1900 as the numbers that xls stores. Calamine gives midnight."""
    stored = None
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            if type(cell) is not time:
                continue
            if stored is None:
                import xlrd

                stored = xlrd.open_workbook(file_contents=xls, logfile=io.StringIO()).sheet_by_name(title)
            if (days := stored.cell_value(index, left + column)) < 0:
                row[column] = days
        yield row


def _column_as_text(cells: tuple[Any, ...]) -> list[bytes]:
    types = set(map(type, cells))
    if types == {float} and max(map(abs, cells)) < LONG_ID_LOW:
        return _numbers(cells)
    if types == {str} and not _text("".join(cells)).startswith(b'"'):  # so no cell needs quotes
        return list(map(str.encode, cells))
    return [_SPELLINGS.get(type(cell), _text)(cell) for cell in cells]


def _text(cell: object) -> bytes:
    return quoted_cell(str(cell).encode(), b",")


def _numbers(numbers: tuple[float, ...]) -> list[bytes]:
    """Returns the shortest text of each number, with 3 for 3.0. One format call for all is quicker."""
    return (b"%r " * len(numbers) % numbers).replace(b".0 ", b" ").split()


def _number(number: float) -> bytes:
    if LONG_ID_LOW <= abs(number) < LONG_ID_HIGH:
        return b"%d" % int(Decimal(repr(number)))
    return _numbers((number,))[0]


def _to_the_millisecond(moment: datetime | time | timedelta) -> bytes:
    return str(moment).encode().removesuffix(b"000")


def _duration(span: timedelta) -> bytes:
    """Returns a duration as a sheet shows it: 36:00:00."""
    hours, rest = divmod(abs(span), timedelta(hours=1))
    sign = b"-" if span.days < 0 else b""
    minutes_and_seconds = _to_the_millisecond(rest).removeprefix(b"0")  # from 0:MM:SS
    return b"%b%02d%b" % (sign, hours, minutes_and_seconds)


_SPELLINGS: dict[type, Callable[[Any], bytes]] = {
    float: _number,
    bool: lambda truth: b"true" if truth else b"false",
    datetime: _to_the_millisecond,
    time: _to_the_millisecond,
    timedelta: _duration,
    CellError: lambda error: _text(error.value),
}

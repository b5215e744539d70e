"""A spreadsheet as CSV, so that its titles, blank rows and cells are read like any others."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import compress, islice
from typing import Any
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from hyptool.errors import HyptoolError, quoted
from hyptool.tables.dialect import quoted_cell
from hyptool.tables.header import Hints
from hyptool.tables.sniff import sniff

SAMPLE_BYTES = 1 << 16
MOST_CELLS = 100_000_000
CELL_BYTES = 32
MOST_BYTES = 2 << 30
ROWS_AT_ONCE = 500
LONG_IDENTIFIERS = 1e16, 1e21  # numbers of this size keep their form, and get no exponent

_LAST_CELL = re.compile(r'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
_FORMULA = rb'(<c r="\w+"(?: s="\d+")?)><f>([^<]*)</f>'
_NO_VALUE = rb"(?:<v ?/>|<v></v>)?(?=</c>)"
_ERROR_AS_ZERO = re.compile(rb'"float" office:value="0"(?=[^<>]*><text:p>(?:#[A-Z]|Err:))')
_STYLE_OF_NEGATIVE = re.compile(rb' s="\d+"(?=(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>-)')


def sheet_as_csv(name: str, workbook: bytes, hints: Hints) -> bytes:
    """The only visible sheet with cells in it, or else the only one with a column that the command knows."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_prepared(name, workbook)))
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        texts = {title: _as_csv(book.get_sheet_by_name(title, load_merged_cells=False)) for title in titles}
    except BaseException as error:
        from_rust = type(error).__name__ == "PanicException"
        if not (from_rust or isinstance(error, CalamineError | OverflowError)):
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
            raise HyptoolError(f"{name} has several sheets: {listed}. Save the one to read as its own file.")
        return sheets[tables[0]]
    return next(iter(sheets.values()), b"")


def _prepared(name: str, workbook: bytes) -> bytes:
    """With the cells that the reader would get wrong made plain text or numbers."""
    members: dict[str, bytes] = {}
    size = 0
    with suppress(Exception), ZipFile(io.BytesIO(workbook)) as archive:  # the reader reports any damage
        size = sum(member.file_size for member in archive.infolist())
        members = {member: archive.read(member) for member in archive.namelist() if size <= MOST_BYTES}
    if size > MOST_BYTES:
        raise HyptoolError(f"{name} unpacks to over the limit of {MOST_BYTES >> 30} GB. Save it as CSV.")
    originals = members.copy()
    # XlsxWriter stores 0 for each formula, and asks whoever opens the file to compute them.
    zeros_stand_in = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    uncomputed = _FORMULA + (rb"(?:<v>0</v>)?" if zeros_stand_in else b"") + _NO_VALUE
    for member, xml in originals.items():
        if member == "content.xml":  # OpenOffice stores 0 for an error
            members[member] = _ERROR_AS_ZERO.sub(b'"string"', xml)
        elif member.startswith("xl/worksheets/"):
            _check_extent(name, xml)
            if b"<v>-" in xml:  # a date before 1900 would lose its day
                xml = _STYLE_OF_NEGATIVE.sub(b"", xml)
            members[member] = re.sub(uncomputed, rb'\1 t="str"><v>=\2</v>', xml) if b"</f>" in xml else xml
    if members == originals:
        return workbook
    with ZipFile(unpacked := io.BytesIO(), "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return unpacked.getvalue()


def _check_extent(name: str, sheet: bytes) -> None:
    """The reader sets memory aside for every cell up to the farthest, and aborts if there is too little."""
    for letters, rows in _LAST_CELL.findall(sheet[:4096].decode("latin-1")):
        columns = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
        if columns * int(rows) > MOST_CELLS:
            raise HyptoolError(
                f"{name}: a sheet reaches cell {letters}{rows}, past the limit of {MOST_CELLS:,} cells. "
                "Delete the stray rows and columns, or save it as CSV."
            )
        np.empty(CELL_BYTES * columns * int(rows), np.uint8)  # raises MemoryError first


def _as_csv(sheet: CalamineSheet) -> bytes:
    """Without the columns that are empty throughout."""
    if not sheet.width:
        return b""
    empty = set(range(sheet.width))
    for row in sheet.iter_rows(preserve_errors=True):
        if not (empty := {column for column in empty if row[column] == ""}):
            break
    filled = [column not in empty for column in range(sheet.width)]
    rows, lines = sheet.iter_rows(preserve_errors=True), []
    while some := list(islice(rows, ROWS_AT_ONCE)):
        columns = map(_spelt, compress(zip(*some, strict=True), filled))
        lines.append(b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n")
    return b"".join(lines) if any(filled) else b""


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

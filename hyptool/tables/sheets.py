"""A spreadsheet as CSV, so that its titles, blank rows and cells are read like any others."""

import io
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal
from zipfile import ZipFile

import fastexcel
import polars as pl

from hyptool.errors import HyptoolError, quoted
from hyptool.tables.header import Hints
from hyptool.tables.sniff import sniff

SAMPLE_BYTES = 1 << 16
MOST_CELLS = 100_000_000
MOST_BYTES = 2 << 30

_LAST_CELL = re.compile(r'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*?)\bt="e"')
_FORMULA = rb'(<c r="\w+"(?: s="\d+")?)><f>([^<]*)</f>'
_NO_VALUE = rb"(?:<v ?/>|<v></v>)?(?=</c>)"
_DATE_OR_TIME = r"^(?:(\d{4}-\d\d-\d\d) 00:00:00|1899-12-31 (\d\d:[\d:.]+))$"  # the reader gives each both


def sheet_as_csv(name: str, workbook: bytes, hints: Hints) -> bytes:
    """The only visible sheet with cells in it, or else the only one with a column that the command knows."""
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    workbook = _prepared(name, workbook)
    try:
        titles = fastexcel.read_excel(workbook).sheet_names
        sheets = {title: text for title in titles if (text := _as_csv(workbook, title))}
    except (fastexcel.FastExcelError, pl.exceptions.PanicException):
        raise HyptoolError(
            f"{name} is damaged, has a password, or is an archive. Unpack it, or save it as xlsx or CSV."
        ) from None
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
    """The reader gives nothing for #DIV/0! or a formula never computed, so these cells become text."""
    members: dict[str, bytes] = {}
    size = 0
    with suppress(Exception), ZipFile(io.BytesIO(workbook)) as archive:  # the reader reports any damage
        size = sum(member.file_size for member in archive.infolist())
        members = {member: archive.read(member) for member in archive.namelist() if size <= MOST_BYTES}
    if size > MOST_BYTES:
        raise HyptoolError(f"{name} unpacks to over the limit of {MOST_BYTES >> 30} GB. Save it as CSV.")
    sheets = {member: xml for member, xml in members.items() if member.startswith("xl/worksheets/")}
    # XlsxWriter stores 0 for each formula, and asks whoever opens the file to compute them.
    zeros_stand_in = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    uncomputed = _FORMULA + (rb"(?:<v>0</v>)?" if zeros_stand_in else b"") + _NO_VALUE
    for member, xml in sheets.items():
        _check_extent(name, xml)
        xml = _ERROR_CELL.sub(rb'\1t="str"', xml) if b't="e"' in xml else xml
        members[member] = re.sub(uncomputed, rb'\1 t="str"><v>=\2</v>', xml) if b"</f>" in xml else xml
    if all(members[member] is xml for member, xml in sheets.items()):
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


def _as_csv(workbook: bytes, title: str) -> bytes:
    def load(dtype: Literal["string", "float"]) -> pl.DataFrame:
        sheet = fastexcel.read_excel(workbook).load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)
        return sheet.to_polars() if sheet.visible == "visible" and sheet.width else pl.DataFrame()

    # As text, numbers come rounded to nine decimals, so that 1e-12 is 0. Only those cells are replaced.
    with ThreadPoolExecutor() as pool:
        texts, numbers = pool.submit(load, "string"), pool.submit(load, "float")
    columns = []
    for text, number in zip(texts.result(), numbers.result(), strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        column = number.cast(pl.String).zip_with(rounded, text).str.replace(_DATE_OR_TIME, "${1}${2}")
        if column.null_count() < len(column):
            columns.append(column)
    pl.DataFrame(columns).write_csv(csv := io.BytesIO(), include_header=False)
    return csv.getvalue() if columns else b""

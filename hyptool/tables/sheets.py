"""A spreadsheet as CSV, so that its titles, blank rows and cells are read like any others."""

import io
import logging

import fastexcel
import polars as pl

from hyptool.errors import HyptoolError, quoted
from hyptool.tables.header import Hints
from hyptool.tables.sniff import sniff

SAMPLE_BYTES = 1 << 16


def sheet_as_csv(name: str, workbook: bytes, hints: Hints) -> bytes:
    """The only visible sheet with cells in it, or else the only one with a column that the command knows."""
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    try:
        reader = fastexcel.read_excel(workbook)
        sheets = {title: text for title in reader.sheet_names if (text := _as_csv(reader, title))}
    except (fastexcel.FastExcelError, pl.exceptions.PanicException):
        raise HyptoolError(
            f"{name} is damaged, has a password, or is an archive. Unpack it, or save it as xlsx or CSV."
        ) from None
    if len(sheets) > 1:
        readings = {title: sniff(text[:SAMPLE_BYTES], hints) for title, text in sheets.items()}
        named = [title for title, reading in readings.items() if reading and reading.named]
        tables = named or [title for title, reading in readings.items() if reading and reading.has_numbers()]
        if len(tables) != 1:
            titles = ", ".join(map(quoted, tables or sheets))
            raise HyptoolError(f"{name} has several sheets: {titles}. Save the one to read as its own file.")
        return sheets[tables[0]]
    return next(iter(sheets.values()), b"")


def _as_csv(reader: fastexcel.ExcelReader, title: str) -> bytes:
    sheet = reader.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    if sheet.visible != "visible" or not sheet.width:
        return b""
    # As text, numbers come rounded to nine decimals, so that 1e-12 is 0. Only those cells are replaced.
    numbers = reader.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(sheet.to_polars(), numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        column = (
            number.cast(pl.String).zip_with(rounded, text).str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        )
        if column.null_count() < len(column):
            columns.append(column)
    pl.DataFrame(columns).write_csv(csv := io.BytesIO(), include_header=False)
    return csv.getvalue()

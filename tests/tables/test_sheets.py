import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter

from hyptool import HyptoolError


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_spreadsheets_keep_every_digit(read, doubled):
    rows = [[], ["Title"], ["id", "p"], ["007", 1.23456789012345e-12], [5, "#N/A"], ["c", "0.50"]]
    content = workbook(notes=[["Read me"]], results=rows)
    assert read(content) == [1.23456789012345e-12, None, 0.5]
    assert doubled(content, "csv").splitlines()[1] == b"007,1.23456789012345e-12,2.46913578025e-12"
    with pytest.raises(HyptoolError, match="row 7, column 'p': found '<1'"):
        read(workbook(results=[*rows, ["d", "<1"]]))
    with pytest.raises(HyptoolError, match="several sheets: 'a', 'b'"):
        read(workbook(a=rows, b=rows))


def test_a_stray_cell_far_away_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 0.5, "x"
    book.save(file := io.BytesIO())
    with pytest.raises(HyptoolError, match="reaches cell XFD1048576"):
        read(file.getvalue())


def test_the_zero_that_stands_in_for_a_formula_is_not_a_number(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["p", 0])
        sheet.write_formula(2, 0, "=1/2", None, 0.5)
        sheet.write_formula(3, 0, "=1/4")
    with pytest.raises(HyptoolError, match="row 4: found '=1/4'"):
        read(file.getvalue())


@pytest.mark.parametrize(
    "stored", ['"string" office:string-value="" calcext:value-type="error"', '"float" office:value="0"']
)
def test_an_open_document_sheet_s_error_is_neither_missing_nor_zero(read, stored):
    def row(cell):
        return f"<table:table-row><table:table-cell {cell}</table:table-cell></table:table-row>"

    rows = [
        row('office:value-type="string"><text:p>p</text:p>'),
        row('office:value-type="float" office:value="0"><text:p>0</text:p>'),
        row(f"office:value-type={stored}><text:p>#DIV/0!</text:p>"),
    ]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>')
    with pytest.raises(HyptoolError, match="row 3: found '#DIV/0!'"):
        read(file.getvalue())


@pytest.mark.parametrize("cell", ["#DIV/0!", "#NUM!", "=1/4"])
def test_errors_and_bare_formulas_are_not_missing(read, doubled, cell):
    rows = [["id", "p"], ["a", 0.5]]
    with pytest.raises(HyptoolError, match=f"row 3, column 'p': found '{cell}'"):
        read(workbook(results=[*rows, ["b", cell]]))
    assert doubled(workbook(results=[*rows, [cell, "#N/A"]])).decode().endswith(f"{cell},#N/A,\n")


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (date(2024, 1, 2), "2024-01-02"),
        (time(3, 4), "03:04:00"),
        (datetime(2024, 1, 2, 3, 4, 5, 600_000), "2024-01-02 03:04:05.600"),
        (timedelta(hours=36, seconds=5), "36:00:05"),
        (timedelta(minutes=10), "00:10:00"),
        (date(1899, 12, 25), "-5"),
        (123456789012345000, "123456789012345000"),
        (True, "true"),
        ("a_x000D_b", '"a\rb"'),
    ],
)
def test_cells_pass_through_whole(doubled, cell, text):
    assert doubled(workbook(results=[["v", "p"], [cell, 0.5]])).decode() == f"v,p,q\n{text},0.5,1\n"


def test_empty_rows_above_a_single_column_stay_empty(doubled):
    assert doubled(workbook(results=[[], [None, "p"], [None, 0.5]])) == b"\np,q\n0.5,1\n"


def test_a_duration_beyond_any_clock_is_refused(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, 3e9, book.add_format({"num_format": "[h]:mm"}))
    with pytest.raises(HyptoolError, match="save it as xlsx or CSV"):
        read(file.getvalue())

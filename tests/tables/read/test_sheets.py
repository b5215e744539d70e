import io
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.worksheet.formula import ArrayFormula

from hyptool import HyptoolError
from hyptool.tables.read.options import ReadOptions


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


def test_a_sheet_is_chosen_by_name_or_number(read):
    content = workbook(liver=[["p"], [0.1]], brain=[["p"], [0.2]])
    for sheet in ("brain", "Brain", "3"):  # the first is empty
        assert read(content, options=ReadOptions(sheet=sheet)) == [0.2]
    with pytest.raises(HyptoolError, match=r"'liver', 'brain'.*`sheet="):
        read(content)
    with pytest.raises(HyptoolError, match=r"no sheet 'lung'.*'liver', 'brain'"):
        read(content, options=ReadOptions(sheet="lung"))
    with pytest.raises(HyptoolError, match="not a spreadsheet"):
        read("p\n0.5\n", options=ReadOptions(sheet="liver"))


def test_only_filled_cells_of_the_chosen_sheet_count_towards_its_size(read):
    book = openpyxl.Workbook()
    book.active["A1"] = 0.5
    book.active["XFD1048576"].number_format = "0.00"
    stray = book.create_sheet("stray")
    stray["A1"] = stray["XFD1048576"] = "x"
    book.save(file := io.BytesIO())
    assert read(file.getvalue(), options=ReadOptions(sheet="Sheet")) == [0.5]


@pytest.mark.parametrize("write", ["write_array_formula", "write_dynamic_array_formula"])
@pytest.mark.parametrize("first", [0, 0.5])
def test_no_cell_of_an_uncomputed_array_formula_is_zero(read, write, first):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["a", "p", "real"])
        sheet.write_column("D3", [0, 0])
        getattr(sheet, write)("B3:C4", "=F1:G2/2", None, first)
    with pytest.raises(HyptoolError, match="row 3, column 'p': found '=F1:G2/2', a formula"):
        read(file.getvalue())
    assert read(file.getvalue(), "real") == [0, 0]


def test_no_cell_of_an_array_formula_without_values_is_missing(read):
    rows = [["a", "p", "n"], [ArrayFormula("A2:B3", "=F1:G2/2"), None, 1], [None, None, 2]]
    with pytest.raises(HyptoolError, match="row 2, column 'p': found '=F1:G2/2'"):
        read(workbook(results=rows))


def with_cell(xml):
    """A column of p whose second cell is this."""
    with zipfile.ZipFile(io.BytesIO(workbook(results=[["p"], [0.5], [7]]))) as original:
        members = {name: original.read(name) for name in original.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for name, content in members.items():
            content = content.replace(b'<c r="A3" t="n"><v>7</v></c>', xml.encode())
            book.writestr(name, content.replace(b' fullCalcOnLoad="1"', b""))
    return file.getvalue()


@pytest.mark.parametrize(
    "xml",
    [
        '<c r="A3"><f t="shared" si="0"/></c>',
        '<c r="A3" t="n"><f t="shared" ref="A3:A4" si="0">1/4</f><v></v></c>',
        '<c t="str" r="A3">\n <f ca="1">1/4</f>\n</c>',
    ],
)
def test_every_form_of_uncomputed_formula_is_refused(read, xml):
    with pytest.raises(HyptoolError, match="never computed"):
        read(with_cell(xml))


def test_a_computed_zero_or_blank_is_read(read):
    assert read(with_cell('<c r="A3"><f t="array" ref="A3:A4">1-1</f><v>0</v></c>')) == [0.5, 0]
    assert read(with_cell('<c r="A3" t="str"><f>""</f><v></v></c>')) == [0.5]


@pytest.mark.parametrize("stored", ["", ' office:value-type="float" office:value="0"'])
def test_an_open_document_formula_that_was_never_computed_is_refused(read, stored):
    cells = ['office:value-type="string" office:string-value="p"', f'table:formula="of:=1/4"{stored}']
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    with pytest.raises(HyptoolError, match="row 2: found '=1/4'"):
        read(file.getvalue())


def test_an_xls_date_before_1900_keeps_its_day(doubled):
    book = xlwt.Workbook()
    sheet, style = book.add_sheet("a"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for row, (when, p) in enumerate([("when", "p"), (-5, 0.5), (-5.25, 0.5), (0.25, 0.5)], 2):
        sheet.write(row, 1, when, style)
        sheet.write(row, 2, p)
    book.save(file := io.BytesIO())
    assert doubled(file.getvalue(), "csv") == b"when,p,q\n-5,0.5,1\n-5.25,0.5,1\n06:00:00,0.5,1\n"


@pytest.mark.parametrize("stored", [b"\x03\0\0\0\0\0\xff\xff", bytes(8)], ids=["empty text", "zero"])
def test_an_xls_formula_that_was_never_computed_is_refused(doubled, stored):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for row, cell in enumerate(["p", 0.5, xlwt.Formula("1/4"), xlwt.Formula("0/4")]):
        sheet.write(row, 0, cell)
    book.save(file := io.BytesIO())
    content = file.getvalue().replace(b"\x03\0\0\0\0\0\xff\xff", bytes(8))
    cell = struct.pack("<HHH", 2, 0, 17)  # the first formula's row, column and format
    with pytest.raises(HyptoolError, match=r"row 3.*never computed"):
        doubled(content.replace(cell + bytes(8), cell + stored))
    computed = content.replace(cell + bytes(8), cell + struct.pack("<d", 0.25))
    assert doubled(computed, "csv") == b"p,q\n0.5,1\n0.25,0.5\n0,0\n"


def test_a_binary_workbook_is_refused_by_name(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.bin", b"\x83\x01\x00")
    with pytest.raises(HyptoolError, match=r"binary workbook \(xlsb\).* Save it as xlsx"):
        read(file.getvalue())

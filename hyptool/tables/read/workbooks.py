"""Corrects the XML of xlsx and ods files where the library that reads them (calamine) would get a cell wrong.

A formula that was never computed would be read as 0 or as empty, so it becomes text, and is refused later.
A date before 1900 would be read as midnight, so it becomes its number. An error stored as 0 becomes text.
"""

import html
import io
import posixpath
import re
from dataclasses import dataclass
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from hyptool.errors import HyptoolError

MOST_CELLS = 100_000_000  # in a sheet, up to its last filled one
CELL_BYTES = 32  # the memory that calamine takes for each
MOST_BYTES = 2 << 30  # of a workbook, once unpacked
TRUSTED_CELLS = 10_000_000  # a sheet that declares no more is not searched for its last filled cell

_DECLARED_END = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*+(?<!/)>\s*+<(?:\w+:)?(?:[vf]|is)\b')
# Quick signs that the slow pattern below may match: a formula with no text, or with no value other than 0.
_BARE_FORMULA = re.compile(rb"f [^<>]*/>")
_NO_RESULT = re.compile(rb"f>\s*+<(?:/|(?:\w+:)?v(?: ?/>|>0?<))")
_FORMULA_CELL = re.compile(
    rb"<(?P<prefix>(?:\w+:)?)c(?P<cell> [^<>]*+)?>\s*+"
    rb"<(?P=prefix)f\b(?P<formula>[^<>]*?)(?:/>|>(?P<text>[^<]*+)</(?P=prefix)f>)\s*+"
    rb"(?P<stored><(?P=prefix)v ?/>|<(?P=prefix)v>(?P<value>0?)</(?P=prefix)v>)?\s*+(?=</(?P=prefix)c>)"
)
_ARRAY_FORMULA = re.compile(rb'f (?=[^<>]*t="(?:array|dataTable)")([^<>]*+)>([^<]*+)')
_RANGE = re.compile(rb'\bref="([A-Z]{1,3})([0-9]{1,9}):([A-Z]{1,3})([0-9]{1,9})"')
_CELL_TYPE = re.compile(rb' t="\w+"')
_STYLE_OF_NEGATIVE = re.compile(rb' s="\d+"(?=(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>-)')
_ODS_ERROR_AS_ZERO = re.compile(rb'"float" office:value="0"(?=[^<>]*><text:p>(?:#[A-Z]|Err:))')
# A program that computes a formula also stores the text to show, so such a cell is never empty.
_ODS_EMPTY_FORMULA = re.compile(
    rb'<table:table-cell( [^<>]*?table:formula="(?:\w+:)?([^"]*+)"[^<>]*?)(?:/>|>\s*+</table:table-cell>)'
)
_ODS_RESULT = re.compile(rb' office:(?:(?:string-|date-|time-|boolean-)value=|value="(?!0(?:\.0)?"))')
_ODS_TYPE_AND_VALUE = re.compile(rb' (?:office|calcext):value(?:-type)?="[^"]*+"')


@dataclass(frozen=True)
class ArrayFormula:
    """One formula for a range of cells, in which zeros and blanks were never computed. Counts from 0."""

    rows: range
    columns: range
    text: str


class Workbook:
    """A workbook's corrected bytes (`content`), and by each sheet's title its uncomputed array formulas."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.content = content
        self.arrays: dict[str, list[ArrayFormula]] = {}
        self._ends: dict[str, tuple[bytes, int]] = {}
        originals = _unpacked(name, content)
        if "xl/workbook.bin" in originals:  # none of the corrections below would reach it
            raise HyptoolError(
                f"{name} is a binary workbook (xlsb), whose formulas and dates hyptool cannot check. "
                "Save it as xlsx or CSV."
            )
        members = originals.copy()
        if xml := members.get("content.xml"):
            xml = _ODS_ERROR_AS_ZERO.sub(b'"string"', xml)  # OpenOffice stores 0 for an error
            members["content.xml"] = _ODS_EMPTY_FORMULA.sub(_ods_formula_as_text, xml)
        # XlsxWriter stores 0 for each formula, and asks whoever opens the file to compute them.
        self._zeros_are_placeholders = bool(
            re.search(rb'fullCalcOnLoad="(1|true)"', members.get("xl/workbook.xml", b""))
        )
        for title, member in _sheet_members(members).items():
            self._ends[title] = _last_cell(members[member])
            members[member] = self._corrected(title, members[member])
        if members != originals:
            with ZipFile(packed := io.BytesIO(), "w") as archive:
                for member, xml in members.items():
                    archive.writestr(member, xml)
            self.content = packed.getvalue()

    def check_size(self, title: str) -> None:
        """Refuses too large a sheet. Calamine allocates all cells up to the last, and aborts if it cannot."""
        letters, rows = self._ends.get(title, (b"A", 1))
        if (cells := _column_number(letters) * rows) > MOST_CELLS:
            raise HyptoolError(
                f"{self.name}: a sheet reaches cell {letters.decode()}{rows}, past the limit of "
                f"{MOST_CELLS:,} cells. Delete the stray rows and columns, or save it as CSV."
            )
        np.empty(CELL_BYTES * cells, np.uint8)  # raises MemoryError first

    def _corrected(self, title: str, xml: bytes) -> bytes:
        """Returns a sheet's XML with uncomputed formulas as text, and dates before 1900 as numbers."""
        if b"<v>-" in xml:
            xml = _STYLE_OF_NEGATIVE.sub(b"", xml)
        arrays = self.arrays[title] = []
        if (
            self._zeros_are_placeholders
        ):  # it pads a range with zeros even if the first cell was given a result
            for attributes, text in _ARRAY_FORMULA.findall(xml):
                arrays += _array_formula(attributes, text)
        if not (_NO_RESULT.search(xml) or _BARE_FORMULA.search(xml)):
            return xml

        def as_text(cell: re.Match[bytes]) -> bytes:
            attributes, text = cell["cell"] or b"", cell["text"] or b""
            gave_empty_text = cell["stored"] and not cell["value"] and b't="str"' in attributes
            if gave_empty_text or (cell["value"] and not self._zeros_are_placeholders):
                return cell[0]
            if not self._zeros_are_placeholders and b't="shared"' not in cell["formula"]:
                arrays.extend(_array_formula(cell["formula"], text))
            prefix, attributes = cell["prefix"], _CELL_TYPE.sub(b"", attributes)
            return b'<%bc%b t="str"><%bv>=%b</%bv>' % (prefix, attributes, prefix, text or b"...", prefix)

        return _FORMULA_CELL.sub(as_text, xml)


def _unpacked(name: str, content: bytes) -> dict[str, bytes]:
    """Returns the members of a zip file. There are none in xls, and the reader reports any damage."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) <= MOST_BYTES:
                return {member: archive.read(member) for member in archive.namelist()}
    except MemoryError:
        raise
    except Exception:  # each kind of damage has its own
        return {}
    raise HyptoolError(f"{name} unpacks to over the limit of {MOST_BYTES >> 30} GB. Save it as CSV.")


def _sheet_members(members: dict[str, bytes]) -> dict[str, str]:
    """Returns, for each sheet of an xlsx file, by its title, the member that holds its cells."""
    if "xl/workbook.xml" not in members:
        return {}
    relations = ElementTree.fromstring(members.get("xl/_rels/workbook.xml.rels", b""))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    by_lower_case = {member.lower(): member for member in members}
    found = {}
    for sheet in ElementTree.fromstring(members["xl/workbook.xml"]).iterfind("{*}sheets/{*}sheet"):
        relation = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(relation, "").lower().lstrip("/").removeprefix("xl/")
        if member := by_lower_case.get(posixpath.join("xl", target)):
            found[sheet.get("name", "")] = member
    return found


def _last_cell(xml: bytes) -> tuple[bytes, int]:
    """Returns the letters of a column, and a row, beyond which a sheet holds nothing."""
    declared = _DECLARED_END.search(xml[:4096])
    if declared and _column_number(declared[1]) * int(declared[2]) <= TRUSTED_CELLS:
        return declared[1], int(declared[2])
    letters, rows = b"A", 1  # the declared size includes cells that only have a format
    for cell in _FILLED_CELL.finditer(xml):
        if (len(cell[1]), cell[1]) > (len(letters), letters):
            letters = cell[1]
        rows = max(rows, int(cell[2]))
    return letters, rows


def _array_formula(attributes: bytes, text: bytes) -> list[ArrayFormula]:
    """Returns the formula with its range, or nothing if it is for a single cell."""
    if not (corners := _RANGE.search(attributes)):
        return []
    left, top, right, bottom = corners.groups()
    columns = range(_column_number(left) - 1, _column_number(right))
    formula = html.unescape(text.decode(errors="replace")) or "..."
    return [ArrayFormula(range(int(top) - 1, int(bottom)), columns, f"={formula}")]


def _ods_formula_as_text(cell: re.Match[bytes]) -> bytes:
    if _ODS_RESULT.search(cell[1]):
        return cell[0]
    attributes = _ODS_TYPE_AND_VALUE.sub(b"", cell[1])
    return b'<table:table-cell%b office:value-type="string" office:string-value="%b"/>' % (
        attributes,
        cell[2],
    )


def _column_number(letters: bytes) -> int:
    """Returns 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))

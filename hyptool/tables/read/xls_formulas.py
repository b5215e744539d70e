"""Finds the formulas of an xls file that were never computed.

A script stores 0 or an empty text as the result of each formula, and nothing marks them as such. So they
count as uncomputed if no formula in the whole workbook has any other result.
"""

import io
import re
import struct
from collections.abc import Sequence

from python_calamine import CalamineError

from hyptool.tables.read.workbooks import ArrayFormula

_FORMULA, _SHEET = 0x0006, 0x0085  # types of record in BIFF8, as [MS-XLS] defines them
_PLACEHOLDER = re.compile(rb"\0{8}|\x03.{5}\xff\xff", re.DOTALL)  # the 8 bytes of such a result
# A quick sign of one: a record's type and length, the cell's row, column and format, and the result.
_LIKE_ONE = re.compile(rb"\x06\0[\x17-\xff][\0-\x20].{3}\0.{2}(?:%b)" % _PLACEHOLDER.pattern, re.DOTALL)


def uncomputed_formulas(xls: bytes, titles: Sequence[str]) -> dict[str, list[ArrayFormula]]:
    """Returns them for each sheet. `titles` are those of all the sheets, in order."""
    if not _LIKE_ONE.search(xls):
        return {}
    from xlrd.compdoc import CompDoc, CompDocError

    try:
        document = CompDoc(xls, logfile=io.StringIO(), ignore_workbook_corruption=True)
        return _placeholders(document.get_named_stream("Workbook") or b"", titles)
    except (CompDocError, struct.error, IndexError):
        raise CalamineError("damaged records") from None


def _placeholders(stream: bytes, titles: Sequence[str]) -> dict[str, list[ArrayFormula]]:
    sheet_starts: list[int] = []
    found: dict[str, list[ArrayFormula]] = {title: [] for title in titles}
    place, title = 0, None
    while place + 4 <= len(stream):
        if place in sheet_starts:
            title = titles[sheet_starts.index(place)]
        kind, length = struct.unpack_from("<HH", stream, place)
        if kind == _SHEET:
            sheet_starts += struct.unpack_from("<I", stream, place + 4)
        elif kind == _FORMULA and title is not None:
            row, column, _, result = struct.unpack_from("<HHH8s", stream, place + 4)
            if not _PLACEHOLDER.fullmatch(result):
                return {}
            found[title].append(ArrayFormula(range(row, row + 1), range(column, column + 1), "=..."))
        place += 4 + length
    return found

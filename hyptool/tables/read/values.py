"""Reads cells as numbers: plain ones in bulk as doubles, and any other one by one as an exact decimal."""

import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from hyptool.errors import HyptoolError, worded
from hyptool.numerics.numbers import DECIMAL
from hyptool.tables.bytes.cells import Cells, Floats, Indices, join
from hyptool.tables.bytes.decimals import read_decimals

# What R, pandas, Excel, SAS and databases write for a missing value, in lower case.
MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "#na", ".", "null", "<na>"])
YES_AND_NO = {"true": 1, "yes": 1, "false": 0, "no": 0}  # the words that a count may be
LONGEST_PLAIN = 40  # bytes; a longer cell is left to `exact_value`

_NUMBER = re.compile(rf"([-+]?(?:{DECIMAL}|inf|infinity))\s*(%?)")
# Thousands with a separator (group 1), as in 1,234,567.8 and 1 234,5.
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([,.' \xa0\u202f\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234: decimals or thousands


def exact_value(
    cell: str, decimal_comma: bool, mark_is_certain: bool = False, mark_is_assumed: bool = False
) -> Decimal:
    """Returns the number in a cell, or NaN if it is missing. Thousands separators and % are understood.

    `decimal_comma` says that one half is 0,5. If `mark_is_certain`, the other of point and comma can only
    separate thousands. If `mark_is_assumed`, it cannot be a decimal mark either, since earlier cells would
    then have been misread. An error's message completes the sentence "found CELL, ...".
    """
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return Decimal("NaN")
    mark, other_mark = (",", ".") if decimal_comma else (".", ",")
    reads_either_way = EITHER_WAY.fullmatch(text)
    if reads_either_way and other_mark in text and not mark_is_certain:
        raise HyptoolError(
            worded(
                "which could hold decimals or thousands. Name the decimal mark with `decimal='point'` "
                "or `decimal='comma'` (in a spec, data.decimal)."
            )
        )
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (reads_either_way and mark in text):
        text = text.replace(grouped[1], "")
    if match := _NUMBER.fullmatch(text.replace(",", ".")):
        if (mark_is_certain or mark_is_assumed) and other_mark in text:
            name = "comma" if decimal_comma else "point"
            raise HyptoolError(
                worded(
                    "but the table is read with a decimal {}. Keep to one mark, and name it with `decimal`.",
                    name,
                )
            )
        with suppress(InvalidOperation):  # an exponent of 19 digits, which Decimal cannot hold
            return _as_decimal(match[1], is_percentage=bool(match[2]))
    if text.startswith("="):
        raise HyptoolError("a formula that was never computed. Open the file as a spreadsheet, and save it.")
    raise HyptoolError("which is not a number. Write one like 0.05 or 5e-8, or NA if it is missing.")


def _as_decimal(text: str, is_percentage: bool) -> Decimal:
    number = Decimal(text)
    sign, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):  # infinity
        return number
    if math.isinf(number):  # as a double
        raise HyptoolError("which is too large. Keep numbers within 1e308.")
    return Decimal((sign, digits, exponent - 2)) if is_percentage else number  # dividing would round


def plain_numbers(cells: Cells, decimal_comma: bool) -> tuple[Floats, Indices]:
    """Returns a double for each cell, and the indices of the cells that `exact_value` must read instead.

    Most cells are read in bulk by `read_decimals`. Python's `float` is tried on the rest.
    """
    values, read = read_decimals(cells, b"," if decimal_comma else b".")
    unread = np.flatnonzero(~read)
    values[unread] = np.nan
    rest = cells[unread]
    # Try only what starts with a sign, a mark or a digit: words, such as NA, would each cost an exception.
    first = rest.data.take(rest.starts)
    tried = (rest.lengths > 1) & (rest.lengths <= LONGEST_PLAIN) & (first >= ord("+")) & (first <= ord("9"))
    if tried.any():
        text = join([rest[tried], b"\0"]).tobytes()
        # A `?` makes `float` reject what it would wrongly accept: the other decimal mark, and 1_000.
        if decimal_comma:
            text = text.translate(bytes.maketrans(b",.", b".?"))
        text = text.replace(b"%\0", b"e-2\0").replace(b"_", b"?")
        values[unread[tried]] = _floats(text)
    return values, unread[~np.isfinite(values[unread])]


def _floats(text: bytes) -> list[float]:
    """Returns `float` of each cell, or NaN where that fails. Each cell of the text ends in a zero byte."""
    values: list[float] = []
    cells = iter(text.split(b"\0")[:-1])
    while True:
        try:
            values.extend(map(float, cells))
            return values
        except ValueError:  # the iterator goes on after the bad cell
            values.append(np.nan)

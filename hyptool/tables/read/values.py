"""Cells as numbers."""

import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.numbers import DECIMAL
from hyptool.tables.bytes.cells import Cells, Floats, Indices, join
from hyptool.tables.bytes.decimals import read_decimals

MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "#na", ".", "null", "<na>"])
LONGEST_PLAIN = 40

_NUMBER = re.compile(rf"([-+]?(?:{DECIMAL}|inf|infinity))\s*(%?)")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([,.' \xa0\u202f\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234: decimals or thousands


def exact_value(cell: str, decimal_comma: bool, mark_is_certain: bool = False) -> Decimal:
    """What a cell says, or NaN if it is missing. The error completes "found CELL, ..."."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return Decimal("NaN")
    mark, other_mark = (",", ".") if decimal_comma else (".", ",")
    if EITHER_WAY.fullmatch(text) and other_mark in text and not mark_is_certain:
        raise HyptoolError(
            "which could hold decimals or thousands. Name the decimal mark with --decimal point or "
            "--decimal comma (in a spec, data.decimal)."
        )
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (EITHER_WAY.fullmatch(text) and mark in text):
        text = text.replace(grouped[1], "")
    if match := _NUMBER.fullmatch(text.replace(",", ".")):
        if mark_is_certain and other_mark in text:
            name = "comma" if decimal_comma else "point"
            raise HyptoolError(
                f"but the table is read with a decimal {name}. Keep to one mark, and name it with --decimal."
            )
        with suppress(InvalidOperation):  # an exponent of 19 digits
            sign, digits, exponent = (number := Decimal(match[1])).as_tuple()
            if not isinstance(exponent, int):
                return number
            if math.isinf(number):
                raise HyptoolError("which is too large. Keep numbers within 1e308.")
            return Decimal((sign, digits, exponent - 2)) if match[2] else number
    if text.startswith("="):
        raise HyptoolError("a formula that was never computed. Open the file as a spreadsheet, and save it.")
    raise HyptoolError("which is not a number. Write one like 0.05 or 5e-8, or NA if it is missing.")


def plain_numbers(cells: Cells, decimal_comma: bool) -> tuple[Floats, Indices]:
    """The cells that are plain finite numbers, quickly, and the rows that `exact_value` must look at."""
    values, read = read_decimals(cells, b"," if decimal_comma else b".")
    unread = np.flatnonzero(~read)
    values[unread] = np.nan
    rest = cells[unread]
    # Words, such as NA, would each cost an exception.
    first = rest.data.take(rest.starts)
    tried = (rest.lengths > 1) & (rest.lengths <= LONGEST_PLAIN) & (first >= ord("+")) & (first <= ord("9"))
    if tried.any():
        text = join([rest[tried], b"\0"]).tobytes()
        if decimal_comma:
            text = text.translate(bytes.maketrans(b",.", b".?"))
        text = text.replace(b"%\0", b"e-2\0").replace(b"_", b"?")
        values[unread[tried]] = _floats(text)
    return values, unread[~np.isfinite(values[unread])]


def _floats(text: bytes) -> list[float]:
    values: list[float] = []
    cells = iter(text.split(b"\0")[:-1])
    while True:
        try:
            values.extend(map(float, cells))
            return values
        except ValueError:
            values.append(np.nan)

"""Cells as numbers."""

import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numbers import DECIMAL
from hyptool.tables.cells import Cells, Floats, Indices, Mask, join, windows

MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "#na", ".", "null", "<na>"])
LONGEST_PLAIN = 40

_WINDOW = 16
_LAST_BYTES = np.array([bytes(_WINDOW - n) + b"\xff" * n for n in range(_WINDOW + 1)], f"V{_WINDOW}")
_UNITS = np.array([float(10**n) for n in range(_WINDOW)] + [1.0])
_NUMBER = re.compile(rf"([-+]?(?:{DECIMAL}|inf|infinity))\s*(%?)")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([,.' \xa0\u202f\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234: decimals or thousands


def exact_value(cell: str, decimal_comma: bool) -> Decimal:
    """What a cell says, or NaN if it is missing. The error completes "found CELL, ..."."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return Decimal("NaN")
    if EITHER_WAY.fullmatch(text):
        if ("," in text) != decimal_comma:
            raise HyptoolError("which could hold decimals or thousands. Save without thousands separators.")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if match := _NUMBER.fullmatch(text.replace(",", ".")):
        with suppress(InvalidOperation):  # an exponent of 19 digits
            sign, digits, exponent = (number := Decimal(match[1])).as_tuple()
            if not isinstance(exponent, int):
                return number
            if math.isinf(number):
                raise HyptoolError("which is too large. Keep numbers within 1e308.")
            return Decimal((sign, digits, exponent - 2)) if match[2] else number
    raise HyptoolError("which is not a number. Write one like 0.05 or 5e-8, or NA if it is missing.")


def plain_numbers(cells: Cells, decimal_comma: bool, many: bool) -> tuple[Floats, Indices]:
    """The cells that are plain finite numbers, quickly, and the rows that `exact_value` must look at.

    Polars reads faster than Python, which repays the time to load it only on `many` rows.
    """
    values, read = _short_decimals(cells, b"," if decimal_comma else b".")
    unread = np.flatnonzero(~read)
    values[unread] = np.nan
    rest = cells[unread]
    # Words, such as NA, would each cost an exception.
    first = rest.data.take(rest.starts)
    tried = (rest.lengths > 1) & (rest.lengths <= LONGEST_PLAIN) & (first >= ord("+")) & (first <= ord("9"))
    if count := np.count_nonzero(tried):
        text = join([rest[tried], b"\0"]).tobytes()
        if decimal_comma:
            text = text.translate(bytes.maketrans(b",.", b".?"))
        text = text.replace(b"%\0", b"e-2\0").replace(b"_", b"?")
        values[unread[tried]] = _with_polars(text) if many and 4 * count > len(cells) else _with_python(text)
    return values, unread[~np.isfinite(values[unread])]


def _short_decimals(cells: Cells, point: bytes) -> tuple[Floats, Mask]:
    """The values of cells such as -12.345, and which cells are such.

    Up to 15 digits make an exact double, as does the power of ten, so one division rounds correctly.
    """
    if (cells.lengths == 1).all():  # such as 0 and 1
        digit = cells.data.take(cells.starts) - np.uint8(ord("0"))
        return digit.astype(np.float64), digit < 10
    negative = cells.data[cells.starts] == ord("-")
    lengths, ends = cells.lengths - negative, cells.starts + cells.lengths
    short = (lengths < _WINDOW) & (ends >= _WINDOW)
    if 4 * np.count_nonzero(short) <= len(cells):
        return np.empty(len(cells)), np.zeros(len(cells), bool)
    digits = windows(cells.data, _WINDOW)[np.maximum(ends - _WINDOW, 0)].view(np.uint8)  # aligned right
    digits -= np.uint8(ord("0"))
    digits &= _LAST_BYTES.take(lengths, mode="clip").view(np.uint8)
    # A bit for each character, the last one lowest.
    is_point, is_digit = digits == np.uint8(ord(point) - ord("0") + 256), digits < 10
    points, others = (np.packbits(bits).view(">u2").astype(np.uint16) for bits in (is_point, ~is_digit))
    count = np.bitwise_count(points)
    read = short & (points == others) & (count <= 1) & (lengths > count)

    digits *= is_digit.view(np.uint8)
    for size in (1, 2, 4):  # neighbours merge: into numbers of two digits, then of four, then of eight
        merged = digits.view(f"<u{2 * size}")
        merged *= 10**size << 8 * size | 1
        merged >>= 8 * size
    eights = digits.view("<i8")
    number = (eights[::2] * 10**8 + eights[1::2]).astype(np.float64)  # with a zero for the point
    unit = _UNITS.take(np.bitwise_count(points - 1))
    number -= np.floor(number / (10 * unit)) * (9 * unit) * count
    number /= unit
    number *= 1.0 - 2.0 * negative
    return number, read


def _with_polars(text: bytes) -> Floats:
    import polars as pl

    column = pl.read_csv(
        text.replace(b"\n", b"?"),
        has_header=False,
        schema={"value": pl.Float64},
        separator="\n",
        eol_char="\0",
        quote_char=None,
        ignore_errors=True,
        encoding="utf8-lossy",
    )
    return column.to_series().to_numpy()


def _with_python(text: bytes) -> list[float]:
    values: list[float] = []
    cells = iter(text.split(b"\0")[:-1])
    while True:
        try:
            values.extend(map(float, cells))
            return values
        except ValueError:
            values.append(np.nan)

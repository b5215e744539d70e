"""Cells as numbers."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numbers import DECIMAL
from hyptool.tables.cells import Cells, Floats, Indices, join

MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "#na", ".", "null", "<na>"])
LONGEST_PLAIN = 40

_NUMBER = re.compile(rf"([-+]?(?:{DECIMAL}|inf|infinity))\s*(%?)")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([,.' \xa0\u202f\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234: decimals or thousands


def exact_value(cell: str, decimal_comma: bool) -> Decimal | None:
    """What a cell says, or None if it is missing. The error completes "found CELL, ..."."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return None
    if EITHER_WAY.fullmatch(text):
        if ("," in text) != decimal_comma:
            raise HyptoolError("which could hold decimals or thousands. Save without thousands separators.")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if match := _NUMBER.fullmatch(text.replace(",", ".")):
        with suppress(InvalidOperation):  # an exponent of 19 digits
            sign, digits, exponent = (number := Decimal(match[1])).as_tuple()
            return Decimal((sign, digits, exponent - 2)) if match[2] and isinstance(exponent, int) else number
    raise HyptoolError("which is not a number. Write one like 0.05 or 5e-8, or NA if it is missing.")


def plain_numbers(cells: Cells, decimal_comma: bool, many: bool) -> tuple[Floats, Indices]:
    """The cells that are plain finite numbers, quickly, and the rows that `exact_value` must look at.

    Polars reads faster than NumPy, which repays the time to load it only on `many` rows.
    """
    values = np.full(len(cells), np.nan)
    short = (cells.lengths > 0) & (cells.lengths <= LONGEST_PLAIN)
    rows = slice(None) if short.all() else short
    if short.any():
        text = join([cells[rows], b"\0"]).tobytes()
        if decimal_comma:
            text = text.translate(bytes.maketrans(b",.", b".?"))
        text = text.replace(b"%", b"e-2").replace(b"_", b"?")
        values[rows] = _with_polars(text) if many else _with_python(text)
    return values, np.flatnonzero(~np.isfinite(values))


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

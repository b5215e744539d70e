"""Finds whether a table writes one half as 0.5 or as 0,5."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hyptool.encoding import as_text
from hyptool.tables.dialect import Dialect
from hyptool.tables.read.values import EITHER_WAY

_SIGN = r"(?:[<>\u2264\u2265]=? ?)?[-+\u2212]?"  # a bound, such as <0,001, has the shape of a number too
LIKE_A_NUMBER = re.compile(rf"{_SIGN}(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|inf)\s?%?", re.IGNORECASE)
WITH_DECIMAL_COMMA = re.compile(rf"{_SIGN}\d+(?:\.\d{{3}})*,\d+(?:e[-+]?\d+)?\s?%?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"0\d\.\d\d")


def with_decimal_mark(dialect: Dialect, cells: Sequence[str], rows: bytes, decimal: str | None) -> Dialect:
    """Returns the dialect with the mark that the user gave, or else with the one that most cells show.

    `cells` are those of the first rows, and `rows` is the text of these and of any more that were read.
    """
    if decimal:
        return replace(dialect, decimal_comma=decimal == "comma", mark_is_certain=True)
    points, commas = _showing_a_mark(cells)
    if dialect.delimiter != b";":
        # Beside decimal points, 12,5 is more often a list of two, unless a 0,05 says otherwise.
        may_be_lists = bool(points) and not any(re.search(r",0\d", cell) for cell in commas)
        assumed = not points and not commas and any(map(EITHER_WAY.fullmatch, cells))
        return replace(
            dialect, decimal_comma=len(commas) > len(points) and not may_be_lists, mark_is_assumed=assumed
        )
    if not points and not commas:
        points, commas = _showing_a_mark(cell.strip('" ') for cell in re.split(r"[;\r\n]", as_text(rows)))
    # Semicolons mostly go with decimal commas. So where no cell shows the mark, 1.234 is refused.
    return replace(
        dialect,
        decimal_comma=not points or len(commas) > len(points),
        mark_is_certain=bool(commas) and not points,
    )


def doubtful_number(column: Sequence[str], dialect: Dialect) -> str | None:
    """Returns a cell such as 1.500 if the table's mark makes it 1.5, but its own column shows the other."""
    mark = "," if dialect.decimal_comma else "."
    doubtful = next((cell for cell in column if mark in cell and EITHER_WAY.fullmatch(cell)), None)
    if dialect.mark_is_certain or doubtful is None:
        return None
    return doubtful if shows_other_mark(column, dialect) else None


def shows_other_mark(column: Sequence[str], dialect: Dialect) -> bool:
    """Whether some cell has a decimal mark that is not the table's."""
    points, commas = _showing_a_mark(column)
    return bool(points if dialect.decimal_comma else commas)


def _showing_a_mark(cells: Iterable[str]) -> tuple[list[str], list[str]]:
    """Returns the numbers with a decimal point, and those with a comma. 1.234 and 01.02 show neither."""
    numbers = [cell.lstrip("<>\u2264\u2265= ") for cell in cells if LIKE_A_NUMBER.fullmatch(cell)]
    numbers = [cell for cell in numbers if not (EITHER_WAY.fullmatch(cell) or _DAY_AND_MONTH.fullmatch(cell))]
    points = [cell for cell in numbers if cell.count(".") == 1 and not WITH_DECIMAL_COMMA.fullmatch(cell)]
    return points, list(filter(WITH_DECIMAL_COMMA.fullmatch, numbers))

"""Tells whether each cell of text is a number, a flag, text or missing, for the formats that have types.

Numbers are recognised by a finite automaton, which takes one step for all cells at once.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hyptool.tables.bytes.cells import Cells
from hyptool.tables.bytes.fields import Fields, contents
from hyptool.tables.read.labels import among
from hyptool.tables.read.values import LONGEST_PLAIN, MISSING

_LONGEST_INTEGER = 18  # bytes; a longer one may not fit 64 bits, and counts as text
_CELLS_AT_ONCE = 1 << 16  # so a long batch goes column by column, and a wide one takes few NumPy calls
_DIGITS = "0123456789"
_END = "\0"  # pads a cell to the width of the longest

# JSON's grammar of numbers, under which an identifier such as 007 stays text. For each state, it gives the
# characters that lead to each next state. Any other leads to "text", which is state 0 and is never left.
_GRAMMAR = {
    "text": {},
    "start": {"-": "sign", "0": "zero", _DIGITS[1:]: "whole"},
    "sign": {"0": "zero", _DIGITS[1:]: "whole"},
    "zero": {".": "point", "eE": "e", _END: "zero"},
    "whole": {_DIGITS + _END: "whole", ".": "point", "eE": "e"},
    "point": {_DIGITS: "decimals"},
    "decimals": {_DIGITS + _END: "decimals", "eE": "e"},
    "e": {"+-": "exponent sign", _DIGITS: "1-digit exponent"},
    "exponent sign": {_DIGITS: "1-digit exponent"},
    "1-digit exponent": {_DIGITS: "2-digit exponent", _END: "1-digit exponent"},
    "2-digit exponent": {_DIGITS: "long exponent", _END: "2-digit exponent"},
    "long exponent": {_DIGITS + _END: "long exponent"},
}
_STATES = list(_GRAMMAR)


class Kind(IntEnum):
    MISSING = 0
    INTEGER = 1
    DECIMAL = 2
    BOOLEAN = 3
    TEXT = 4
    LONG_EXPONENT = 5  # a decimal whose exponent has three digits or more, which may not fit a double


Kinds = NDArray[np.uint8]  # a Kind for each cell

_KIND_OF_FINAL_STATE = {
    "zero": Kind.INTEGER,
    "whole": Kind.INTEGER,
    "decimals": Kind.DECIMAL,
    "1-digit exponent": Kind.DECIMAL,
    "2-digit exponent": Kind.DECIMAL,
    "long exponent": Kind.LONG_EXPONENT,
}


@cache
def _transitions(point: str) -> NDArray[np.uint16]:
    """Returns the grammar as a flat table, whose entry 256 * state + byte is 256 * the next state."""
    table = np.zeros((len(_STATES), 256), np.uint16)
    for state, moves in enumerate(_GRAMMAR.values()):
        for characters, target in moves.items():
            table[state, list(characters.replace(".", point).encode())] = 256 * _STATES.index(target)
    return table.ravel()


def _kinds_of(cells: Cells, decimal_comma: bool) -> Kinds:
    width = min(cells.width(), LONGEST_PLAIN)
    transitions = _transitions("," if decimal_comma else ".")
    states = np.full(len(cells), 256 * _STATES.index("start"), np.uint16)
    for characters in cells.strings(width).view(np.uint8).reshape(-1, width).T:
        states = transitions.take(states + characters)
        if not states.any():  # every cell is text
            break
    kind_of_state = np.array([_KIND_OF_FINAL_STATE.get(state, Kind.TEXT) for state in _STATES], np.uint8)
    kinds = kind_of_state.take(states // 256)
    too_long = cells.lengths > np.where(kinds == Kind.INTEGER, _LONGEST_INTEGER, width)
    kinds[too_long] = Kind.TEXT

    short = np.flatnonzero((kinds == Kind.TEXT) & (cells.lengths <= len("false")))
    short_words = cells[short].strings(8)
    kinds[short[among(short_words, MISSING)]] = Kind.MISSING
    kinds[short[among(short_words, ["true", "false"])]] = Kind.BOOLEAN
    return kinds


def classified_columns(fields: Fields, decimal_comma: bool) -> Iterator[tuple[slice, Cells, Kinds]]:
    """Yields the table in groups of adjacent columns: their slice, their cells, and the kind of each cell.

    The cells come row after row, without the spaces and quotes around them.
    """
    width = fields.ends.shape[1]
    step = max(1, _CELLS_AT_ONCE // max(len(fields), 1))
    for first in range(0, width, step):
        columns = slice(first, min(first + step, width))
        cells = contents(fields.cells(columns))
        yield columns, cells, _kinds_of(cells, decimal_comma)

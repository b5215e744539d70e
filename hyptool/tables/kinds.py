"""What kind of value each cell of text holds, for the formats that have types."""

import json
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hyptool.tables.batch import Batch
from hyptool.tables.cells import QUOTE, SPACE, Cells, joined
from hyptool.tables.convert import holding
from hyptool.tables.fields import contents
from hyptool.tables.values import LONGEST_PLAIN, MISSING

_LONGEST_INTEGER = 18
_DIGITS = "0123456789"

# JSON's grammar of numbers, under which an identifier such as 007 stays text.
_GRAMMAR = {
    "text": {},
    "start": {"-": "sign", "0": "zero", _DIGITS[1:]: "whole"},
    "sign": {"0": "zero", _DIGITS[1:]: "whole"},
    "zero": {".": "point", "eE": "e", "\0": "zero"},
    "whole": {_DIGITS + "\0": "whole", ".": "point", "eE": "e"},
    "point": {_DIGITS: "decimals"},
    "decimals": {_DIGITS + "\0": "decimals", "eE": "e"},
    "e": {"+-": "e sign", _DIGITS: "exponent"},
    "e sign": {_DIGITS: "exponent"},
    "exponent": {_DIGITS + "\0": "exponent"},
}
_STATES = list(_GRAMMAR)


class Kind(IntEnum):
    ABSENT = 0
    INTEGER = 1
    DECIMAL = 2
    BOOLEAN = 3
    TEXT = 4


_ACCEPTED = {"zero": Kind.INTEGER, "whole": Kind.INTEGER, "decimals": Kind.DECIMAL, "exponent": Kind.DECIMAL}


def _transitions(point: str) -> NDArray[np.uint16]:
    """Entry 256 state + byte is 256 times the next state."""
    table = np.zeros((len(_STATES), 256), np.uint16)
    for state, moves in enumerate(_GRAMMAR.values()):
        for characters, target in moves.items():
            table[state, list(characters.replace(".", point).encode())] = 256 * _STATES.index(target)
    return table.ravel()


def kinds_of(cells: Cells, decimal_comma: bool) -> NDArray[np.uint8]:
    width = min(cells.width(), LONGEST_PLAIN)
    transitions = _transitions("," if decimal_comma else ".")
    states = np.full(len(cells), 256 * _STATES.index("start"), np.uint16)
    for characters in cells.strings(width).view(np.uint8).reshape(-1, width).T:
        states = transitions.take(states + characters)
        if not states.any():
            break
    kinds = np.array([_ACCEPTED.get(state, Kind.TEXT) for state in _STATES], np.uint8).take(states >> 8)
    kinds[cells.lengths > np.where(kinds == Kind.INTEGER, _LONGEST_INTEGER, width)] = Kind.TEXT
    short = np.flatnonzero((kinds == Kind.TEXT) & (cells.lengths <= len("false")))
    words = cells[short].strings(8)
    lower = np.frombuffer(words.tobytes().lower(), np.uint64)
    for kind, known in ((Kind.ABSENT, sorted(MISSING)), (Kind.BOOLEAN, ["true", "false"])):
        kinds[short[np.isin(lower, np.array(known, "S8").view(np.uint64))]] = kind
    return kinds


def json_cells(batch: Batch, column: int) -> Cells:
    """Numbers keep their digits, missing cells become null, and the rest are strings."""
    cells, decimal_comma = contents(batch.cells(column)), batch.layout.dialect.decimal_comma
    if batch.holds_text(column):
        kinds = np.where(cells.lengths > 0, Kind.TEXT, Kind.ABSENT)
    else:
        kinds = kinds_of(cells, decimal_comma)
    if decimal_comma and len(rows := np.flatnonzero(kinds == Kind.DECIMAL)):
        numbers = joined([cells[rows]])
        numbers.data[numbers.data == ord(",")] = ord(".")
        cells = cells.replaced(rows, numbers)
    if len(rows := np.flatnonzero(kinds == Kind.TEXT)):
        cells = cells.replaced(rows, _json_strings(cells[rows]))
    rows = np.flatnonzero((kinds == Kind.ABSENT) | (kinds == Kind.BOOLEAN))
    constants = np.where(kinds[rows] == Kind.ABSENT, 0, cells.lengths[rows] - len("true") + 1)
    return cells.replaced(rows, Cells.of([b"null", b"true", b"false"])[constants])


def _json_strings(cells: Cells) -> Cells:
    strings = joined([b'"', cells, b'"'])
    inner = Cells(strings.data, strings.starts + 1, cells.lengths)
    special = (strings.data < SPACE) | (strings.data == QUOTE) | (strings.data == ord("\\"))
    special[strings.starts] = special[inner.starts + inner.lengths] = False
    rows = np.flatnonzero(holding(inner, special))
    texts = [cell.replace(b'""', b'"').decode() for cell in inner[rows].tolist()]
    return strings.replaced(rows, Cells.of([json.dumps(text, ensure_ascii=False).encode() for text in texts]))

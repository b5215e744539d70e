"""What kind of value each cell of text holds, for the formats that have types."""

import json
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hyptool.tables.bytes.cells import QUOTE, SPACE, Cells, Indices, joined
from hyptool.tables.bytes.fields import Fields, contents
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.labels import among
from hyptool.tables.read.values import LONGEST_PLAIN, MISSING
from hyptool.tables.write.convert import holding

_LONGEST_INTEGER = 18
_CELLS_AT_ONCE = 1 << 16  # a long batch goes column by column, and a wide one in strips
_QUOTES = b"", b'"'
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
    "e": {"+-": "e sign", _DIGITS: "e1"},
    "e sign": {_DIGITS: "e1"},
    "e1": {_DIGITS: "e11", "\0": "e1"},
    "e11": {_DIGITS: "e111", "\0": "e11"},
    "e111": {_DIGITS + "\0": "e111"},
}
_STATES = list(_GRAMMAR)


class Kind(IntEnum):
    ABSENT = 0
    INTEGER = 1
    DECIMAL = 2
    BOOLEAN = 3
    TEXT = 4
    EXTREME = 5  # a decimal whose exponent has three digits or more, so that no double may hold it


_ACCEPTED = {
    **dict.fromkeys(["zero", "whole"], Kind.INTEGER),
    **dict.fromkeys(["decimals", "e1", "e11"], Kind.DECIMAL),
    "e111": Kind.EXTREME,
}


@cache
def _transitions(point: str) -> NDArray[np.uint16]:
    """Entry 256 state + byte is 256 times the next state."""
    table = np.zeros((len(_STATES), 256), np.uint16)
    for state, moves in enumerate(_GRAMMAR.values()):
        for characters, target in moves.items():
            table[state, list(characters.replace(".", point).encode())] = 256 * _STATES.index(target)
    return table.ravel()


def _kinds_of(cells: Cells, decimal_comma: bool) -> NDArray[np.uint8]:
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
    for kind, words in ((Kind.ABSENT, MISSING), (Kind.BOOLEAN, ["true", "false"])):
        kinds[short[among(cells[short].strings(8), words)]] = kind
    return kinds


def in_strips(fields: Fields, decimal_comma: bool) -> Iterator[tuple[slice, Cells, NDArray[np.uint8]]]:
    """Adjacent columns, with their cells row after row, and the kind of each."""
    width, step = fields.ends.shape[1], max(1, _CELLS_AT_ONCE // max(len(fields), 1))
    for first in range(0, width, step):
        cells = contents(fields.cells(columns := slice(first, min(first + step, width))))
        yield columns, cells, _kinds_of(cells, decimal_comma)


def json_members(batch: RowBatch, rows: Indices | slice, keys: Sequence[bytes]) -> Iterator[Cells | bytes]:
    """Pieces that give each row's cells after their keys. Numbers keep their digits."""
    fields, decimal_comma = batch.in_utf8().fields[rows], batch.layout.dialect.decimal_comma
    for columns, cells, kinds in in_strips(fields, decimal_comma):
        own = keys[columns]
        for at in range(width := len(own)):
            if batch.holds_text(columns.start + at):
                kinds[at::width][cells.lengths[at::width] > 0] = Kind.TEXT
        # The quotes around a string go with the keys on either side of it.
        strings = (kinds == Kind.TEXT).reshape(-1, width)
        codes = 4 * np.arange(width) + strings
        codes[:, 1:] += 2 * strings[:, :-1]
        leads = [before + key + after for key in own for before in _QUOTES for after in _QUOTES]
        members = [_chosen(leads, codes.ravel()), _json_values(cells, kinds, decimal_comma)]
        yield from members if width == 1 else [joined(members).merged(width)]
        yield _chosen(_QUOTES, strings[:, -1].astype(np.intp))


def _chosen(texts: Sequence[bytes], codes: Indices) -> Cells | bytes:
    return texts[codes[0]] if len(codes) and (codes == codes[0]).all() else Cells.of(texts)[codes]


def _json_values(cells: Cells, kinds: NDArray[np.uint8], decimal_comma: bool) -> Cells:
    strings = np.flatnonzero(kinds == Kind.TEXT)
    text = joined([cells[strings]])
    special = (text.data < SPACE) | (text.data == QUOTE) | (text.data == ord("\\"))
    escaped = strings[holding(text, special)]
    texts = (cell.replace(b'""', b'"').decode() for cell in cells[escaped].tolist())
    cells = cells.replaced(
        escaped, Cells.of([json.dumps(t, ensure_ascii=False)[1:-1].encode() for t in texts])
    )
    if decimal_comma:
        decimals = np.flatnonzero((kinds == Kind.DECIMAL) | (kinds == Kind.EXTREME))
        numbers = joined([cells[decimals]])
        numbers.data[numbers.data == ord(",")] = ord(".")
        cells = cells.replaced(decimals, numbers)
    words = np.flatnonzero((kinds == Kind.ABSENT) | (kinds == Kind.BOOLEAN))
    constants = np.where(kinds[words] == Kind.ABSENT, 0, cells.lengths[words] - len("true") + 1)
    return cells.replaced(words, Cells.of([b"null", b"true", b"false"])[constants])

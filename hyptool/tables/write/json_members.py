"""Turns the cells of a delimited table into the members of JSON objects. Numbers keep their digits."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from hyptool.tables.bytes.cells import QUOTE, SPACE, Cells, Indices, Piece, cells_containing, joined
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.write.kinds import Kind, Kinds, classified_columns

_NO_QUOTE_OR_QUOTE = b"", b'"'


def json_members(batch: RowBatch, rows: Indices | slice, keys: Sequence[bytes]) -> Iterator[Piece]:
    """Yields pieces that, when joined, give each row's cells as JSON values, each after its key.

    `keys` has, for each column, all the text that comes before its value, such as `,"name":`.
    """
    fields = batch.in_utf8().fields[rows]
    decimal_comma = batch.layout.dialect.decimal_comma
    for columns, cells, kinds in classified_columns(fields, decimal_comma):
        width = columns.stop - columns.start
        for column in range(width):
            if batch.holds_text(columns.start + column):
                filled = cells.lengths[column::width] > 0
                kinds[column::width][filled] = Kind.TEXT

        # The quotes around a string go with the keys on either side of it. So each key has four forms:
        # with or without the closing quote of the value before it, and the opening quote of its own.
        key_forms = [
            closing + key + opening
            for key in keys[columns]
            for closing in _NO_QUOTE_OR_QUOTE
            for opening in _NO_QUOTE_OR_QUOTE
        ]
        is_string = (kinds == Kind.TEXT).reshape(-1, width)
        form = 4 * np.arange(width) + is_string
        form[:, 1:] += 2 * is_string[:, :-1]

        keys_and_values = [_chosen(key_forms, form.ravel()), _json_values(cells, kinds, decimal_comma)]
        if width == 1:
            yield from keys_and_values
        else:
            yield joined(keys_and_values).merged(width)
        yield _chosen(_NO_QUOTE_OR_QUOTE, is_string[:, -1].astype(np.intp))


def _chosen(texts: Sequence[bytes], codes: Indices) -> Piece:
    """Returns texts[code] for each code: as one constant if all are the same, which is quicker to join."""
    if len(codes) and (codes == codes[0]).all():
        return texts[int(codes[0])]
    return Cells.of(texts)[codes]


def _json_values(cells: Cells, kinds: Kinds, decimal_comma: bool) -> Cells:
    """Returns the cells as JSON values, but for the quotes around strings."""
    strings = np.flatnonzero(kinds == Kind.TEXT)
    text = joined([cells[strings]])
    needs_escape = (text.data < SPACE) | (text.data == QUOTE) | (text.data == ord("\\"))
    to_escape = strings[cells_containing(text, needs_escape)]
    cells = cells.replaced(to_escape, Cells.of([_escaped(cell) for cell in cells[to_escape].tolist()]))

    if decimal_comma:
        decimals = np.flatnonzero((kinds == Kind.DECIMAL) | (kinds == Kind.LONG_EXPONENT))
        numbers = joined([cells[decimals]])
        numbers.data[numbers.data == ord(",")] = ord(".")
        cells = cells.replaced(decimals, numbers)

    constants = np.flatnonzero((kinds == Kind.MISSING) | (kinds == Kind.BOOLEAN))
    true_or_false = np.where(cells.lengths[constants] == len("true"), 1, 2)  # in any case of letters
    codes = np.where(kinds[constants] == Kind.MISSING, 0, true_or_false)
    return cells.replaced(constants, Cells.of([b"null", b"true", b"false"])[codes])


def _escaped(cell: bytes) -> bytes:
    """Returns a cell whose quotes are doubled, as in CSV, as the inside of a JSON string."""
    text = cell.replace(b'""', b'"').decode()
    return json.dumps(text, ensure_ascii=False)[1:-1].encode()

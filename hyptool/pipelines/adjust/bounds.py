"""P-values written as bounds, such as `<.001` and `>0.99`.

Each counts as the largest p that it allows. A larger p is still a valid one, so every guarantee holds.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, quoted, worded
from hyptool.multiple.ordering import Integers
from hyptool.multiple.scales import LINEAR, Scale
from hyptool.tables.bytes.cells import Cells
from hyptool.tables.bytes.fields import contents
from hyptool.tables.read.arrays import distinct_items
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import EditedBatch, emptied
from hyptool.tables.read.values import exact_value, plain_numbers

EXACT, BELOW, ABOVE = 0, 1, 2  # where the true p lies
_BOUND = re.compile(r"(?:(<=?|\u2264)|>=?|\u2265)\s*([-+\u2212]?[0-9.,].*)")


@dataclass(frozen=True)
class Bounds:
    below: Integers = field(default_factory=lambda: np.zeros(0, np.intp))  # the rows like <.001
    above: int = 0  # how many are like >0.99


def _resolve(text: str, scale: Scale, decimal_comma: bool) -> tuple[int, str]:
    """The kind of a cell, and the cell that it counts as. An error completes "found CELL, ..."."""
    if not (match := _BOUND.fullmatch(text.strip())):
        return EXACT, text
    number, one = exact_value(match[2], decimal_comma), scale.values(np.array([scale.one]))[0]
    below = bool(match[1]) == scale.rises
    if scale.outside(np.array([number], object))[0]:
        raise HyptoolError(f"but {scale.rule}.")
    if below and scale.name == LINEAR.name and number == 0:
        raise HyptoolError("but no p-value is below 0. For a p that was rounded to 0.000, write <0.001.")
    return (BELOW, match[2]) if below else (ABOVE, f"{one:g}")


def _bounds(kinds: NDArray[Any]) -> Bounds:
    return Bounds(np.flatnonzero(kinds == BELOW), int(np.count_nonzero(kinds == ABOVE)))


def without_bounds(batch: RowBatch, column: int, scale: Scale) -> tuple[RowBatch, Bounds]:
    """The batch with a number in place of each bound in the column, and which those were."""
    cells, decimal_comma = batch.cells(column), batch.layout.dialect.decimal_comma
    plain = np.isfinite(plain_numbers(contents(cells), decimal_comma)[0])
    labels = emptied(batch, [column], plain).labels(column, missing=frozenset())
    kinds, numbers = np.zeros(len(labels.names), np.int8), []
    for code, text in enumerate(labels.texts()):
        try:
            kinds[code], number = _resolve(text, scale, decimal_comma)
        except HyptoolError as error:
            batch.fail(int(np.argmax(labels.codes == code)), column, error.message)
        numbers.append(number.encode())
    rows = np.flatnonzero(kinds[labels.codes] != EXACT)
    resolved = cells.replaced(rows, Cells.of(numbers)[labels.codes[rows]])
    return EditedBatch(batch, {column: resolved}), _bounds(kinds[labels.codes])


def items_without_bounds(items: NDArray[Any], scale: Scale) -> tuple[NDArray[Any], Bounds]:
    """As `without_bounds`, for p-values in memory."""
    if items.dtype.kind not in "OUT":
        return items, Bounds()
    rows = np.flatnonzero([isinstance(item, str) for item in items.tolist()])
    texts, codes = distinct_items(items[rows])
    kinds, numbers = np.zeros(len(texts), np.int8), np.array(texts, object)
    for code, text in enumerate(texts):
        try:
            kinds[code], numbers[code] = _resolve(text, scale, decimal_comma=False)
            if kinds[code] != EXACT:
                numbers[code] = exact_value(numbers[code], decimal_comma=False)
        except HyptoolError as error:
            raise HyptoolError(
                worded("p[{}]: found {}, {}", rows[np.argmax(codes == code)], quoted(text), error.message)
            ) from None
    resolved, all_kinds = items.astype(object), np.zeros(len(items), np.int8)
    resolved[rows], all_kinds[rows] = numbers[codes], kinds[codes]
    return resolved, _bounds(all_kinds)

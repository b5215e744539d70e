"""Columns of results, and how each is spelt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.numerics.numbers import Positive, format_number
from hyptool.tables.bytes.cells import Cells, Floats, Mask
from hyptool.tables.bytes.digits import MOST_DIGITS, SMALLEST, format_numbers


@dataclass(frozen=True)
class Spelling:
    missing: bytes
    point: bytes
    word: Callable[[str], bytes]
    own_word: Callable[[str], bytes] | None = None  # for words that are passed through, if that differs


@dataclass(frozen=True)
class Numbers:
    """NaN is missing. `logs` are natural logs, read only where a value is below the smallest double."""

    values: NDArray[np.float64 | np.integer[Any]]
    logs: Floats | None = None
    digits: int | None = 12  # None: as many as it takes to read the same double back
    exact: Mapping[int, str] = field(default_factory=dict)  # the text of some rows, written as it is

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, spelling: Spelling) -> Cells:
        values, exact = self.values.astype(np.float64, copy=False), self.exact
        if self.digits is None:
            rows = np.flatnonzero(np.isfinite(values) & ~self.beyond_doubles())
            exact = {
                **dict(zip(rows.tolist(), map(format_number, values[rows].tolist()), strict=True)),
                **exact,
            }
        cells = format_numbers(values, self.digits or 12, spelling.point, self.logs)
        if len(unusual := np.flatnonzero(~np.isfinite(values))):
            words = Cells.of([spelling.missing, spelling.word("inf"), spelling.word("-inf")])
            cells = cells.replaced(unusual, words[(values[unusual] > 0) + 2 * (values[unusual] < 0)])
        if not exact:
            return cells
        texts = Cells.of([text.encode().replace(b".", spelling.point) for text in exact.values()])
        return cells.replaced(np.fromiter(exact, np.intp), texts)

    def beyond_doubles(self) -> Mask:
        tiny: Mask = np.abs(self.values) < SMALLEST
        return tiny & (self.logs is not None and np.isfinite(self.logs))


@dataclass(frozen=True)
class Flags:
    values: Mask
    missing: Mask | None = None

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, spelling: Spelling) -> Cells:
        codes = self.values.astype(np.intp)
        if self.missing is not None:
            codes[self.missing] = -1
        return Cells.of([b"false", b"true", spelling.missing])[codes]


@dataclass(frozen=True)
class Words:
    """Row i holds words[codes[i]]. A code of -1 is missing."""

    codes: NDArray[np.integer[Any] | np.bool_]
    words: Sequence[str]
    as_they_came: bool = False  # the table's own cells, and not names from a spec

    def __len__(self) -> int:
        return len(self.codes)

    def cells(self, spelling: Spelling) -> Cells:
        spell = (self.as_they_came and spelling.own_word) or spelling.word
        words = Cells.of([*map(spell, self.words), spelling.missing])
        return words[self.codes.astype(np.intp, copy=False)]


Column = Numbers | Flags | Words
ColumnLike = Column | NDArray[Any] | Sequence[Any]


def as_column(values: ColumnLike) -> Column:
    if isinstance(values, Column):
        return values
    if isinstance(values, np.ndarray) and values.dtype.kind in "bfiu":
        if values.dtype.kind == "b":
            return Flags(values)
        whole = values.dtype.kind != "f"
        large = np.flatnonzero(np.abs(values) >= 10**MOST_DIGITS).tolist() if whole else []
        exact = {row: str(values[row]) for row in large}
        return Numbers(values, None, MOST_DIGITS if whole else 12, exact)
    items = values.tolist() if isinstance(values, np.ndarray) else list(values)
    kinds = set(map(type, items)) - {type(None)}
    if kinds and kinds <= {bool, np.bool_}:
        return Flags(np.array([bool(item) for item in items]), np.array([item is None for item in items]))
    if any(issubclass(kind, str) for kind in kinds):
        texts = [item if item is None or isinstance(item, str) else format_number(item) for item in items]
        codes = {word: code for code, word in enumerate(dict.fromkeys(t for t in texts if t is not None))}
        return Words(np.array([-1 if text is None else codes[text] for text in texts]), list(codes))
    exact = {
        row: format_number(item)
        for row, item in enumerate(items)
        if (isinstance(item, Positive) and item.beyond_doubles()) or (type(item) is int and abs(item) >= 1e12)
    }
    return Numbers(np.array(items, np.float64), exact=exact)

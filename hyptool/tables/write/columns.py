"""The three kinds of result column (numbers, flags and words), and how each becomes cells of text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.numerics.numbers import Positive, format_number
from hyptool.tables.bytes.cells import Cells, Floats, Mask
from hyptool.tables.bytes.digits import MOST_DIGITS, SMALLEST, format_numbers

DEFAULT_DIGITS = 12  # significant digits of a result


@dataclass(frozen=True)
class CellStyle:
    """How an output format writes a missing value, the decimal mark and a word."""

    missing: bytes
    point: bytes
    word: Callable[[str], bytes]  # adds any quotes and escapes
    input_word: Callable[[str], bytes] | None = None  # for words copied from the input, if that differs


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, in which NaN is a missing value."""

    values: NDArray[np.float64 | np.integer[Any]]
    logs: Floats | None = None  # natural logs, read only where a value is below the smallest double
    digits: int | None = DEFAULT_DIGITS  # None: as many as it takes to read the same double back
    exact: Mapping[int, str] = field(default_factory=dict)  # by row, text to write in place of the value

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, style: CellStyle) -> Cells:
        values = self.values.astype(np.float64, copy=False)
        cells = format_numbers(values, self.digits or DEFAULT_DIGITS, style.point, self.logs)

        not_finite = np.flatnonzero(~np.isfinite(values))
        if len(not_finite):
            words = Cells.of([style.missing, style.word("inf"), style.word("-inf")])
            codes = np.select([values[not_finite] > 0, values[not_finite] < 0], [1, 2], default=0)
            cells = cells.replaced(not_finite, words[codes])

        texts = dict(self.exact)
        if self.digits is None:
            rows = np.flatnonzero(np.isfinite(values) & ~self.beyond_doubles())
            shortest = map(format_number, values[rows].tolist())
            texts = dict(zip(rows.tolist(), shortest, strict=True)) | texts
        if not texts:
            return cells
        replacements = Cells.of([text.encode().replace(b".", style.point) for text in texts.values()])
        return cells.replaced(np.fromiter(texts, np.intp), replacements)

    def beyond_doubles(self) -> Mask:
        """Returns which values are below the smallest double, and so known only by their logs."""
        if self.logs is None:
            return np.zeros(len(self), bool)
        tiny: Mask = np.abs(self.values) < SMALLEST
        return tiny & np.isfinite(self.logs)


@dataclass(frozen=True)
class Flags:
    """A column of true and false."""

    values: Mask
    missing: Mask | None = None

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, style: CellStyle) -> Cells:
        codes = self.values.astype(np.intp)
        if self.missing is not None:
            codes[self.missing] = -1
        return Cells.of([b"false", b"true", style.missing])[codes]


@dataclass(frozen=True)
class Words:
    """A column of text, in which row i holds words[codes[i]]. A code of -1 is a missing value."""

    codes: NDArray[np.integer[Any] | np.bool_]
    words: Sequence[str]
    as_they_came: bool = False  # the words are cells of the input table, and not names from a spec

    def __len__(self) -> int:
        return len(self.codes)

    def cells(self, style: CellStyle) -> Cells:
        encode = style.input_word if self.as_they_came and style.input_word else style.word
        words = Cells.of([*map(encode, self.words), style.missing])
        return words[self.codes.astype(np.intp, copy=False)]


Column = Numbers | Flags | Words
ColumnLike = Column | NDArray[Any] | Sequence[Any]


def as_column(values: ColumnLike) -> Column:
    """Returns an array or a list as the kind of column that its values call for. None is a missing value."""
    if isinstance(values, Column):
        return values
    if not isinstance(values, np.ndarray):
        return _from_objects(list(values))
    if values.dtype.kind == "b":
        return Flags(values)
    if values.dtype.kind == "f":
        return Numbers(values)
    if values.dtype.kind in "iu":
        too_long = np.flatnonzero(np.abs(values) >= 10**MOST_DIGITS).tolist()
        return Numbers(values, digits=MOST_DIGITS, exact={row: str(values[row]) for row in too_long})
    return _from_objects(values.tolist())


def _from_objects(items: list[Any]) -> Column:
    types = set(map(type, items)) - {type(None)}
    if types and types <= {bool, np.bool_}:
        return Flags(np.array([bool(item) for item in items]), np.array([item is None for item in items]))
    if any(issubclass(each, str) for each in types):
        texts = [item if item is None or isinstance(item, str) else format_number(item) for item in items]
        words = list(dict.fromkeys(text for text in texts if text is not None))
        code_of = {word: code for code, word in enumerate(words)}
        return Words(np.array([-1 if text is None else code_of[text] for text in texts]), words)
    exact = {row: format_number(item) for row, item in enumerate(items) if _needs_exact_text(item)}
    return Numbers(np.array(items, np.float64), exact=exact)


def _needs_exact_text(number: Any) -> bool:
    """Returns whether the number is outside the range of doubles, or an integer that would be rounded."""
    if isinstance(number, Positive):
        return number.beyond_doubles()
    return type(number) is int and abs(number) >= 10**DEFAULT_DIGITS

"""`--where`: the conditions that a row must meet to count."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.tables.bytes.cells import Mask
from hyptool.tables.bytes.fields import contents
from hyptool.tables.dialect import Dialect
from hyptool.tables.read.arrays import distinct_items, is_missing
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.options import Where
from hyptool.tables.read.table import Table
from hyptool.tables.read.values import EITHER_WAY, MISSING, exact_value, plain_numbers

Outcomes = NDArray[np.int8]
NOT_MET, MET, UNREADABLE = 0, 1, 2

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# A sign between brackets, as in Pr(>|t|), is part of the column's name.
_CONDITION = re.compile(r"((?:\([^()]*\)|[^=<>])+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_PLAIN = Dialect()  # for values that come from no file
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Condition:
    text: str  # as it was written
    column: str
    sign: str
    value: str
    literal: bool  # the value stood in quotes
    number: Decimal | None  # the value, if it is compared as a number

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CONDITION.fullmatch(text)):
            raise HyptoolError(
                worded(
                    "{}: found {}. Write a condition in quotes, as in 'status=OK' or 'n>=10'.",
                    argument("where"),
                    quoted(text),
                )
            )
        column, sign, value = match[1].strip(), match[2].replace("==", "="), match[3].strip()
        if in_quotes := _QUOTED.fullmatch(value):
            value = in_quotes[2]
        number = None if in_quotes else _number(value, _PLAIN)
        condition = cls(text.strip(), column, sign, value, bool(in_quotes), number)
        if condition.is_ordering and number is None and not _DATE.fullmatch(value):
            raise HyptoolError(
                worded(
                    "{}: found {}, but {} takes one number, or a date like 2026-01-31.",
                    argument("where"),
                    quoted(text),
                    sign,
                )
            )
        return condition

    @property
    def is_ordering(self) -> bool:
        """Whether the sign is one of <, <=, > and >=."""
        return self.sign not in ("=", "!=")

    def outcome(self, cell: str, dialect: Dialect = _PLAIN) -> int:
        """MET, NOT_MET, or UNREADABLE for a cell that cannot be compared with the value."""
        if not self.is_ordering:
            like_thousands = self.number is not None and cell != self.value and EITHER_WAY.fullmatch(cell)
            if like_thousands and _number(cell, dialect) is None:
                return UNREADABLE
            return int(self._equals(cell, dialect) == (self.sign == "="))
        if cell.lower() in MISSING:
            return NOT_MET
        compare = COMPARISONS[self.sign]
        if self.number is None:
            day = _DATE.match(cell)
            return int(compare(day[0], self.value)) if day else UNREADABLE
        number = _number(cell, dialect)
        return UNREADABLE if number is None else int(compare(number, self.number))

    def _equals(self, cell: str, dialect: Dialect) -> bool:
        if cell == self.value or self.literal:
            return cell == self.value
        if self.number is not None:
            return _number(cell, dialect) == self.number
        word = self.value.lower()
        if word in MISSING:
            return cell.lower() in MISSING
        return word in ("true", "false") and cell.lower() == word  # each program has its own spelling

    def on_cells(self, batch: RowBatch, column: int) -> Outcomes:
        """Returns each row's outcome. Doubles settle most numbers; ties and other cells are read exactly."""
        dialect = batch.layout.dialect
        outcomes, settled = np.zeros(len(batch), np.int8), np.zeros(len(batch), bool)
        if self.number is not None:
            values, _ = plain_numbers(contents(batch.cells(column)), dialect.decimal_comma)
            settled = np.isfinite(values) & (values != float(self.number))
            outcomes[:] = COMPARISONS[self.sign](values, float(self.number))
        labels = emptied(batch, [column], settled).labels(column, missing=frozenset())
        each = np.array([self.outcome(text, dialect) for text in labels.texts()], np.int8)
        return np.where(settled, outcomes, each[labels.codes])

    def on_items(self, items: NDArray[Any]) -> Outcomes:
        """As `on_cells`, for a column in memory. An item means what it prints as."""
        outcomes, settled = np.zeros(len(items), np.int8), np.zeros(len(items), bool)
        if self.number is not None and items.dtype in (np.float64, np.int64):
            settled = np.isfinite(items) & (items != float(self.number))
            outcomes[:] = COMPARISONS[self.sign](items, float(self.number))
        texts, codes = distinct_items(items[~settled].astype(str))
        missing = MET if self.outcome("") == MET else NOT_MET
        each = [
            missing if is_missing(text) and text != self.value else self.outcome(text.strip())
            for text in texts
        ]
        outcomes[~settled] = np.array(each, np.int8)[codes]
        return outcomes


def _number(text: str, dialect: Dialect) -> Decimal | None:
    try:
        number = exact_value(text, dialect.decimal_comma, dialect.mark_is_certain)
    except HyptoolError:
        return None
    return None if number.is_nan() else number


@dataclass(frozen=True)
class Filter:
    """Conditions that must all be met. Without any, it is false and leaves nothing out."""

    conditions: tuple[Condition, ...] = ()
    columns: tuple[int, ...] = ()  # of each condition, once it is bound to a table

    @classmethod
    def parse(cls, where: Where) -> Self:
        texts = list(where) if isinstance(where, Iterable) and not isinstance(where, str) else [where]
        if where is not None and not all(isinstance(text, str) for text in texts):
            raise HyptoolError("where: give a condition such as 'status=OK', or a list of them.")
        return cls(tuple(Condition.parse(text) for text in texts if text is not None))

    def __bool__(self) -> bool:
        return bool(self.conditions)

    def __str__(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)

    def bound_to(self, table: Table) -> "Filter":
        columns = tuple(table.find(condition.column, argument("where")) for condition in self.conditions)
        return Filter(self.conditions, columns)

    def left_out(self, batch: RowBatch) -> Mask | None:
        """The rows that do not count, or None without conditions."""
        if not self:
            return None
        pairs = zip(self.conditions, self.columns, strict=True)
        return self._not_met(
            [condition.on_cells(batch, column) for condition, column in pairs],
            lambda row, index, reason: batch.fail(row, self.columns[index], reason),
        )

    def left_out_of(self, arrays: Sequence[NDArray[Any]]) -> Mask:
        """The rows that do not count, given each condition's column."""

        def fail(row: int, index: int, reason: str) -> NoReturn:
            name = self.conditions[index].column
            raise HyptoolError(worded("{}[{}]: found {}, {}", name, row, quoted(arrays[index][row]), reason))

        pairs = zip(self.conditions, arrays, strict=True)
        return self._not_met([condition.on_items(items) for condition, items in pairs], fail)

    def _not_met(self, outcomes: list[Outcomes], fail: Callable[[int, int, str], NoReturn]) -> Mask:
        """An unreadable cell is an error only if no other condition leaves its row out."""
        left_out: Mask = np.any([each == NOT_MET for each in outcomes], axis=0)
        for index, (condition, each) in enumerate(zip(self.conditions, outcomes, strict=True)):
            if (unreadable := (each == UNREADABLE) & ~left_out).any():
                kind = "a date like 2026-01-31" if condition.number is None else "a number like 1500 or 0.5"
                reason = worded(
                    "but `where` {} needs {}, or NA if it is missing.", quoted(condition.text), kind
                )
                fail(int(unreadable.argmax()), index, reason)
        return left_out

    def check_met(self, rows: int, left_out: int) -> None:
        """A filter that leaves out every row is far more often mistyped than meant."""
        if left_out and left_out == rows:
            raise HyptoolError(
                worded(
                    "{}: no row of {:,} has {}. Check the spelling and the capitals.",
                    argument("where"),
                    rows,
                    self,
                )
            )

    def describe(self, rows: int, left_out: int) -> str:
        return f"{rows - left_out:,} of {rows:,} rows have {self}"

    def notes(self, rows: int, left_out: int) -> list[str]:
        """A sentence for a report, if there are conditions."""
        return [f"{self.describe(rows, left_out)}. Only those count."] if self else []


NO_FILTER = Filter()

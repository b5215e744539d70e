"""A model's observations, and the checks that they get whether they come from a table or from Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

import numpy as np

from hyptool.decision.vocabulary import Column
from hyptool.errors import choose_from
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.pipelines.extra_columns import ExtraColumns
from hyptool.tables.read.arrays import MISSING
from hyptool.tables.read.table import plain_name

IMPOSSIBLE = "which neither hypothesis can produce. Correct the value, or the spec."


@dataclass(frozen=True)
class Observations:
    """The rows that have all their values. A label is its place in the column's labels."""

    values: dict[str, Array]
    present: Array  # of all the rows, which these are
    fail: Callable[[int, str], NoReturn]  # for a row among all, with a reason that completes "found X, ..."
    left_out: Array | None = None  # of all the rows, those that a filter leaves out

    def count_left_out(self) -> int:
        return 0 if self.left_out is None else int(np.count_nonzero(self.left_out))

    def missing(self) -> Array:
        """Of all the rows, those that would count but lack a value."""
        return ~self.present if self.left_out is None else ~(self.present | self.left_out)

    def refuse(self, bad: Array, reason: str) -> None:
        if bad.any():
            self.fail(int(np.flatnonzero(self.present)[bad.argmax()]), reason)

    def spread(self, results: Array, missing: object = np.nan) -> Array:
        """Results for these rows, in their places among all."""
        if len(results) == len(self.present):
            return results
        spread = np.full(len(self.present), missing, results.dtype)
        spread[self.present] = results
        return spread


def complete_rows(
    values: dict[str, Array],
    extra: ExtraColumns,
    fail: Callable[[int, str], NoReturn],
    left_out: Array | None,
) -> Observations:
    """Return the observations in the rows that have every needed value, and are not left out."""
    unchecked = extra.keys if extra.keep_missing else ()
    needed = (column for name, column in values.items() if name not in unchecked)
    present = reduce(np.logical_and, (column == column for column in needed))  # not NaN
    if left_out is not None:
        present &= ~left_out
    rows = slice(None) if present.all() else present
    return Observations({name: column[rows] for name, column in values.items()}, present, fail, left_out)


@ignore_float_errors
def check_whole(values: Array, fail: Callable[[int, str], NoReturn]) -> None:
    if (broken := values - np.floor(values) > 0).any():
        fail(int(broken.argmax()), "but the law counts, so it must be a whole number.")


def label_places(
    column: Column, words: Sequence[str], codes: Array, fail: Callable[[int, str], NoReturn]
) -> Array:
    """Return each row's place among the column's labels, or NaN if it is missing.

    The spec's own labels come first, since `null` may be one of them.
    """
    known: dict[str, float] = dict.fromkeys(MISSING, np.nan)
    known |= {label.casefold(): place for place, label in enumerate(column.labels)}
    exact = {label: float(place) for place, label in enumerate(column.labels)}
    place_of_word = [exact.get(word, known.get(word.strip().casefold(), -1)) for word in words]
    places = np.array(place_of_word, float)[codes]
    if (unknown := places < 0).any():
        row = int(unknown.argmax())
        fail(row, f"which is no outcome of the spec. {choose_from(words[codes[row]], column.labels)}")
    return np.asarray(places)


def candidate_columns(own: str, header: Sequence[str]) -> list[str]:
    """The columns with the model's own name, or else x. But X in the first place is R's row number."""
    usable = [name for place, name in enumerate(header) if place or name != "X" or name == own]
    for wanted in (own, "x"):
        for same in (str, plain_name):
            if found := [name for name in usable if same(name) == same(wanted)]:
                return found
    return []

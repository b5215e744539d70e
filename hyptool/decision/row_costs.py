"""Costs that differ from row to row, such as `miss: amount`, and the cheapest action for each row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.exact import Array, Exact, as_floats
from hyptool.numerics.expressions import Expression, unknown_name
from hyptool.numerics.numbers import format_number

SAVING = "saving"  # the statistic of a rule on each row's own costs: what an alarm is expected to save
SAME_COST = 1e-12  # relative; two expected costs that are closer than this differ only by rounding

# Raises the error for a row and some columns, with a reason that completes "found X, ...".
Fail = Callable[[int, Sequence[str], str], NoReturn]


class RowCost(NamedTuple):
    """A cost that is an expression of a table's columns."""

    key: str  # such as "costs.miss"
    text: str
    expression: Expression
    let: Mapping[str, Exact]  # the spec's own names, which come before columns of the same name

    @property
    def columns(self) -> list[str]:
        return [name for name in self.expression.names() if name not in self.let]

    def of(self, columns: Mapping[str, Array]) -> Array:
        """Return each row's cost, with NaN where it is undefined."""
        if missing := [name for name in self.columns if name not in columns]:
            raise HyptoolError(f"{self.key} uses {quoted(missing[0])}, but that column was not read.")
        return as_floats(self.expression.evaluate({**columns, **self.let}))

    def needs_rows(self) -> str:
        """Return the message for a command that has no table to take the columns from."""
        return (
            f"{self.key}: {unknown_name(self.columns[0], self.let)} If it is a column, each row has its own "
            "costs: use min-cost with decide or with data, or choose a rule without costs."
        )


Cost: TypeAlias = Exact | RowCost
ActionCosts: TypeAlias = Sequence[Sequence[Cost]]  # for each action, its cost under each hypothesis


def varying(table: ActionCosts) -> list[RowCost]:
    """Return the costs that depend on columns."""
    return [cost for action in table for cost in action if isinstance(cost, RowCost)]


def columns_of(costs: Iterable[Cost]) -> list[str]:
    """Return the columns that these costs use, each once."""
    return list(dict.fromkeys(name for cost in costs if isinstance(cost, RowCost) for name in cost.columns))


def cost_text(cost: Cost, digits: int | None = None) -> str:
    return cost.text if isinstance(cost, RowCost) else format_number(cost, digits)


def cost_of_rows(cost: Cost, columns: Mapping[str, Array]) -> Array:
    """Return each row's cost, or a single number if every row has the same."""
    return cost.of(columns) if isinstance(cost, RowCost) else as_floats(cost)


def check_amounts(costs: Sequence[RowCost], columns: Mapping[str, Array], used: Array, fail: Fail) -> None:
    """Refuse the first of the `used` rows with a missing or negative amount, or with such a cost."""
    for name, amounts in columns.items():
        if (bad := used & ~((amounts >= 0) & (amounts < np.inf))).any():
            row = int(bad.argmax())
            wanted = "is missing" if np.isnan(amounts[row]) else "is negative or infinite"
            fail(row, [name], f"but a cost needs {quoted(name)}, and it {wanted}. Give 0 or more.")
    for cost in costs:
        is_batch = not all(isinstance(value, Fraction) for value in cost.let.values())
        if is_batch or not cost.expression.operation:  # a plain column was checked above
            continue
        if (bad := used & ~(cost.of(columns) >= 0)).any():
            reason = f"for which {cost.key}, {quoted(cost.text)}, is negative or undefined."
            fail(int(bad.argmax()), cost.columns, reason)


def check_probabilities(scores: Array, fail: Callable[[int, str], NoReturn]) -> None:
    """Refuse the first score that is not a probability."""
    if (bad := (scores < 0) | (scores > 1)).any():
        fail(int(bad.argmax()), "but with data.probability a score must be from 0 to 1.")


def cheapest_actions(table: ActionCosts, posteriors: Sequence[Array], columns: Mapping[str, Array]) -> Array:
    """Return the place of each row's action with the lowest expected cost. A tie goes to the first.

    `posteriors` holds, for each hypothesis, its probability given each row.
    """
    chosen = np.zeros(len(posteriors[0]), np.int16)
    lowest = np.full(len(chosen), np.inf)
    for place, costs in enumerate(table):
        expected = sum(p * cost_of_rows(cost, columns) for p, cost in zip(posteriors, costs, strict=True))
        cheaper = expected < lowest * (1 - SAME_COST)
        chosen[cheaper] = place
        lowest = np.where(cheaper, expected, lowest)
    return chosen

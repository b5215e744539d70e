"""A user's function of theta, as `--expect` gives it: its values, and where it may not be smooth.

Values are mpmath numbers, so that nothing underflows and `1 - theta` keeps its digits. As with floats,
a pole is infinite and a value outside a function's domain is NaN.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.expressions import Expression, parse_expression

Real = Any  # an mpf, which carries its context

LARGEST_EXPONENT = 1e18
THETA = Expression(name="theta")


def _divide(x: Real, y: Real) -> Real:
    return x / y if y else x * x.context.inf


def _exp(x: Real) -> Real:
    return x.context.exp(x * x.context.inf if abs(x) > LARGEST_EXPONENT else x)


def _log(x: Real) -> Real:
    return x.context.ln(x) if x >= 0 else x.context.nan


def _sqrt(x: Real) -> Real:
    return x.context.sqrt(x) if x >= 0 else x.context.nan


def _power(x: Real, y: Real) -> Real:
    if abs(y) < 1000 and y == int(y):
        return x ** int(y) if y >= 0 else _divide(x.context.one, x ** -int(y))
    if x < 0 and x.context.isint(y):
        return _power(-x, y) * (1 if x.context.isint(y / 2) else -1)
    return _exp(y * _log(x))


def _ordered(choose: Callable[[Real, Real], Real], x: Real, y: Real) -> Real:
    """A comparison, min or max, none of which may hide a NaN."""
    return x.context.nan if x != x or y != y else x.context.mpf(choose(x, y))


_CHOICES: dict[str, Callable[[Real, Real], Real]] = {
    "min": min,
    "max": max,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_OPERATIONS: dict[str, Callable[..., Real]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "^": _power,
    "negative": operator.neg,
    "log": _log,
    "log10": lambda x: _log(x) / x.context.ln10,
    "exp": _exp,
    "sqrt": _sqrt,
    "abs": abs,
    "and": partial(_ordered, lambda x, y: bool(x and y)),
    "or": partial(_ordered, lambda x, y: bool(x or y)),
    **{name: partial(_ordered, choose) for name, choose in _CHOICES.items()},
}


def parse_function(text: str) -> Expression:
    """Return the tree of an expression or condition whose only name is theta, in any letter case."""
    f = parse_expression(text.lower().replace("\N{GREEK SMALL LETTER THETA}", "theta"), conditions=True)
    for name in f.names():
        if name != THETA.name:
            raise HyptoolError(f"{quoted(name)} is not known. Call the proportion theta.")
    return f


def value_of(f: Expression, theta: Real) -> Real:
    """Return f(theta), at the precision of theta's context."""
    if f.operation:
        return _OPERATIONS[f.operation](*[value_of(argument, theta) for argument in f.arguments])
    return theta if f.number is None else theta.context.fdiv(*f.number.as_integer_ratio())


def troubles(f: Expression) -> list[Expression]:
    """Return functions of theta, innermost first, away from whose zeros f is smooth."""
    found = dict.fromkeys(map(_trouble, f.parts()))
    return [trouble for trouble in found if trouble and trouble != THETA and trouble.names()]


def _trouble(part: Expression) -> Expression | None:
    """Return an expression near whose zeros this one operation may jump, bend or blow up, if there is one."""
    if part.operation in _CHOICES:
        return Expression("-", part.arguments)
    if part.operation == "/":
        return part.arguments[1]
    if part.operation in ("^", "log", "log10", "exp", "sqrt", "abs"):
        return part.arguments[0]
    return None

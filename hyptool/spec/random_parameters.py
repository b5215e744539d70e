"""A parameter that is not a number: a law in its place, or an expression of the spec's `unknown`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.arithmetic import OPERATIONS
from hyptool.numerics.exact import Array, Exact, as_batch, as_floats, ignore_float_errors
from hyptool.numerics.expressions import FUNCTIONS, Expression, parse_quantity, unknown_name
from hyptool.probability.family import family_names
from hyptool.spec.tree import Node

UNKNOWN = object()  # among a node's names, this stands for the value of the spec's unknown
OVERFLOW = 1e300  # a step of an expression stops here, so that exp(s) / (1 + exp(s)) is 1 far out
_CALL = re.compile(r"([A-Za-z][\w.]*)\s*\(")


def holds_law(node: Node) -> bool:
    """Tell whether a law is written where a number could stand."""
    if not isinstance(node.value, str):
        return isinstance(node.value, dict) and any(key.lower() == "dist" for key in node.value)
    text = node.value.strip()
    calls = [call for call in _CALL.finditer(text) if _names_a_law(call[1].lower())]
    if calls and not (calls[0].start() == 0 and _closes_at_the_end(text)):
        node.fail(
            f"found {node.found()}, but a law cannot be part of an expression. Move the arithmetic into "
            "its parameters, as in exponential(mean=2 * snr). Or name it in unknown, if all the samples of a "
            "decision share one draw."
        )
    return bool(calls)


def _names_a_law(word: str) -> bool:
    """Tell whether the word is a family, or at least more like one than like a function."""
    if word in FUNCTIONS:
        return False
    nearest = get_close_matches(word[:60], [*family_names(), *FUNCTIONS], n=1)
    return word.startswith("scipy.") or any(name not in FUNCTIONS for name in nearest)


def _closes_at_the_end(text: str) -> bool:
    """Tell whether the first bracket stays open until the end."""
    depths = np.cumsum([(letter == "(") - (letter == ")") for letter in text[text.index("(") : -1]])
    return bool((depths > 0).all())


def unknown_in(node: Node) -> str | None:
    """Return the name of the unknown, if the node's expression uses it."""
    if not any(value is UNKNOWN for value in node.names.values()):
        return None
    return next((name for name in node.names_used() if node.names.get(name) is UNKNOWN), None)


@dataclass(frozen=True)
class FunctionOfUnknown:
    """An expression as a function of the name `unknown`. Its other names have these `values`."""

    text: str
    unknown: str
    values: Mapping[str, Exact]

    @classmethod
    def read(cls, node: Node, unknown: str) -> "FunctionOfUnknown":
        others = [name for name in node.names_used() if name != unknown]
        for name in others:
            if name not in node.names:
                node.fail(unknown_name(name, node.names))
        return cls(" ".join(node.text().split()), unknown, {name: node.names[name] for name in others})

    def __call__(self, theta: Exact) -> Exact:
        expression, values = parse_quantity(self.text), {**self.values, self.unknown: theta}
        if np.ndim(theta):
            return as_batch(_in_doubles(expression, values))
        try:
            return expression.evaluate(values)
        except HyptoolError as error:
            raise HyptoolError(f"{quoted(self.text)} then {error}") from None

    @property
    def is_linear(self) -> bool:
        return self._degree(parse_quantity(self.text)) <= 1

    def _degree(self, expression: Expression) -> float:
        """Return the degree as a polynomial in the unknown, or infinity if it is not one."""
        if not expression.operation:
            return int(expression.name == self.unknown)
        degrees = [self._degree(argument) for argument in expression.arguments]
        if expression.operation in ("+", "-", "negative"):
            return max(degrees)
        if expression.operation == "*" or (expression.operation == "/" and not degrees[1]):
            return sum(degrees)
        return math.inf if any(degrees) else 0


@ignore_float_errors
def _in_doubles(expression: Expression, values: Mapping[str, Exact]) -> Array:
    """Return the values, which are NaN only where they are undefined, and never because of their size."""
    if not expression.operation:
        return as_floats(expression.evaluate(values))
    operands = [_in_doubles(argument, values) for argument in expression.arguments]
    return as_floats(np.clip(OPERATIONS[expression.operation].on_doubles(*operands), -OVERFLOW, OVERFLOW))

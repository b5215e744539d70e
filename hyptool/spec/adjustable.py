"""The number of a spec that `solve` or `size` varies: its own value, and how to write other values of it."""

import math
import re
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.expressions import decibels, evaluate
from hyptool.numerics.numbers import exact_log, format_number
from hyptool.spec.law_forms import as_mapping, is_law
from hyptool.spec.names import keys_using, with_names
from hyptool.spec.overrides import let_name
from hyptool.spec.tree import Node

DECIBELS = "dB"
_WITH_UNIT = re.compile(r"(.+?)( ?(?:/|per) ?[0-9.]* ?[a-z]+| ?hz)", re.IGNORECASE)


class Adjustable(NamedTuple):
    """A name or key of a spec. Its values are numbers of its `unit`: 13 for `13dB`, and 2 for `2/day`."""

    key: str
    own: float | None  # None if the spec leaves the key out
    unit: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether its values are numbers, as a batch needs, and not frequencies."""
        return self.unit in ("", DECIBELS)

    def text(self, value: float, digits: int | None = None) -> str:
        """Return the value as a spec would write it."""
        return format_number(value, digits) + self.unit

    def plain(self, value: float) -> float:
        """Return the value, with decibels as a ratio of powers."""
        return 10 ** (value / 10) if self.unit == DECIBELS else value

    def parse(self, text: str) -> float:
        """Return the value of a number that may or may not be written in this unit."""
        if self.unit != DECIBELS:
            return float(evaluate(text.removesuffix(self.unit), {}))
        written = decibels(text)
        return _in_decibels(evaluate(text, {})) if written is None else float(written)


def _in_decibels(ratio: Fraction) -> float:
    return 10 * exact_log(max(ratio, Fraction(0))) / math.log(10)


def find_adjustable(tree: Node, key: str) -> Adjustable:
    """Return the name of `let`, or the key such as `h1.mean`, with the value that the spec gives it."""
    key = key.strip()
    name = let_name(tree, key)
    if name and not keys_using(tree, name):
        raise HyptoolError(f"nothing in the spec uses {name}. Write it where its value belongs.")
    node = _node_at(with_names(tree), ["let", name] if name else key.split("."))
    if node is None:
        return Adjustable(key, None)
    if isinstance(node.value, str) and (written := decibels(node.value)) is not None:
        return Adjustable(key, float(written), DECIBELS)
    with suppress(HyptoolError):
        return Adjustable(key, float(node.number()))
    if isinstance(node.value, str) and (frequency := _WITH_UNIT.fullmatch(node.value)):
        with suppress(HyptoolError):
            return Adjustable(key, float(node._replace(value=frequency[1]).number()), frequency[2])
    has_parts = is_law(node) or isinstance(node.value, dict | list)
    fix = f"Name one number in it, such as {_first_part(key, node)}." if has_parts else "Name a number."
    raise HyptoolError(f"{quoted(key)} is {node.found()}, which is not a number. {fix}")


def _parts(node: Node) -> dict[str, Node]:
    if isinstance(node.value, list):
        return {str(place): item for place, item in enumerate(node.items(""))}
    if is_law(node):
        with suppress(HyptoolError):  # it is an expression such as sqrt(2)
            node = as_mapping(node)
    return node.entries("") if isinstance(node.value, dict) else {}


def _first_part(key: str, node: Node) -> str:
    return next((f"{key}.{part}" for part in _parts(node) if part != "dist"), "h1.mean")


def _node_at(node: Node, keys: list[str]) -> Node | None:
    for key in keys:
        parts = _parts(node)
        alike = (part for name, part in parts.items() if name.lower() == key.strip().lower())
        found = parts.get(key) or next(alike, None)
        if found is None or found.is_empty():
            return None
        node = found
    return node

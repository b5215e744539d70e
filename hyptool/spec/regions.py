"""The `reject` of a spec: comparisons joined by `and` and `or`, or a list of outcomes."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate, pairwise

from hyptool.decision.problem import Model
from hyptool.decision.vocabulary import Given
from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numerics.exact import Exact, as_floats
from hyptool.numerics.expressions import evaluate
from hyptool.numerics.numbers import is_plain_number, parse_number
from hyptool.probability.region import Interval, Label, outside, union
from hyptool.spec.tree import Node

LONGEST = 100_000
_COMPARISON = re.compile(r" ?(<=|>=|==|!=|<|>|=) ?")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DISTANCE = re.compile(r"(?:\||abs ?\() ?([a-z]+) ?(?:([-+])([^|]+))?[|)]", re.IGNORECASE)
_OUTCOMES = re.compile(r"(\w+) (?:in ?[{\[](.*)[}\]]|==? (.*))", re.IGNORECASE)
Intervals = tuple[Interval, ...]


def read_region(node: Node, model: Model) -> Given:
    names = model.region_names()
    labels = model.columns[0].labels if "x" in names else ()
    listed = [item.text() for item in node.items("")] if isinstance(node.value, list) else None
    text = "" if listed is not None else " ".join(node.text().split())
    with node.blamed():
        if len(text) > LONGEST:
            raise HyptoolError(f"it is over the limit of {LONGEST:,} characters.")
        if labels:
            return Given("x", _labels(_label_list(text, labels) if listed is None else listed, labels))
        if listed and model.statistic.continuous:
            raise HyptoolError(
                "a list gives single values, which a continuous law never takes. "
                f"Write an interval, like 1 <= {next(iter(names))} <= 3."
            )
        parser = _Parser(names, node.names)
        region = parser.either(text) if listed is None else parser.points(next(iter(names)), listed)
    return Given(parser.statistic or next(iter(names.values()))[0], region)


def _label_list(text: str, labels: tuple[str, ...]) -> list[str]:
    if text not in labels and text.lower() in ("never", "always"):
        return list(labels) if text.lower() == "always" else []
    match = None if text in labels else _OUTCOMES.fullmatch(text)
    return [text] if not match else [part.strip() for part in (match[2] or match[3] or "").split(",") if part]


def _labels(listed: list[str], labels: tuple[str, ...]) -> tuple[Label, ...]:
    chosen = set(listed)
    for unknown in sorted(chosen - set(labels)):
        raise HyptoolError(f"{quoted(unknown)} is not an outcome. {choose_from(unknown, labels[:20])}")
    return tuple(Label(label) for label in labels if label in chosen)


class _Parser:
    def __init__(self, names: Mapping[str, tuple[str, Exact]], values: Mapping[str, Exact]) -> None:
        """`names` are those of the statistic, and `values` those of the spec's `let`."""
        self.names, self.values, self.statistic = names, values, ""
        name = next(iter(names))
        self.examples = f"Write it like {name} >= 6, 1 < {name} <= 3, |{name} - 5| > 2 or [0, 1]."

    def either(self, text: str) -> Intervals:
        text = text.replace("\N{LESS-THAN OR EQUAL TO}", "<=").replace("\N{GREATER-THAN OR EQUAL TO}", ">=")
        return union(piece for part in re.split("(?i) or ", text) for piece in self.both(_unwrapped(part)))

    def both(self, text: str) -> Intervals:
        return _intersection([self.chain(_unwrapped(part)) for part in re.split("(?i) and ", text)])

    def chain(self, text: str) -> Intervals:
        if text.lower() in ("never", "always"):
            return (Interval(None, None),) if text.lower() == "always" else ()
        if (listed := _OUTCOMES.fullmatch(text)) and listed[2] is not None:
            return self.points(listed[1], [part for part in listed[2].split(",") if part.strip()])
        parts = _COMPARISON.split(text)
        if len(parts) not in (3, 5):
            raise HyptoolError(f"{quoted(text)} is not a comparison. {self.examples}")
        sides = pairwise(parts[::2])
        region = _intersection(
            [self.compare(a, sign, b) for (a, b), sign in zip(sides, parts[1::2], strict=True)]
        )
        if len(parts) == 5 and not region:
            raise HyptoolError(f"no value has {quoted(text)}. For two tails, join two comparisons with 'or'.")
        return region

    def compare(self, subject: str, sign: str, bound: str) -> Intervals:
        if self.is_statistic(bound) or not self.may_be_statistic(subject):
            subject, sign, bound = bound, _MIRRORED.get(sign, sign), subject
        if not self.may_be_statistic(subject) or not bound or self.is_statistic(bound):
            raise HyptoolError(f"it must compare the statistic with a number. {self.examples}")
        number = (
            math.copysign(math.inf, -1 if bound[0] == "-" else 1)
            if bound.lstrip("+-").lower() == "inf"
            else self.number(bound)
        )
        if not (distance := _DISTANCE.fullmatch(subject)):
            edge = self.scaled(subject, number)
            return _compared(sign, edge, edge, ray=True)
        center = -self.offset(distance[2], distance[3]) if distance[2] else Fraction(0)
        return _compared(
            sign, self.scaled(distance[1], center - number), self.scaled(distance[1], center + number)
        )

    def is_statistic(self, side: str) -> bool:
        """Tell whether one side of a comparison is the statistic, or its distance from a number."""
        distance = _DISTANCE.fullmatch(side)
        return self.may_be_statistic(side) and (distance[1] if distance else side).lower() in self.names

    def may_be_statistic(self, side: str) -> bool:
        return re.match(r"[a-z|]", side, re.IGNORECASE) is not None

    def number(self, text: str) -> Fraction:
        if not isinstance(number := evaluate(text, self.values), Fraction):
            raise HyptoolError(f"{quoted(text)} must have a single value.")
        return number

    def offset(self, sign: str, terms: str) -> Fraction:
        """Return what `|x - a + b|` adds to x. The sign belongs to the first term only."""
        if is_plain_number(terms):
            return parse_number(terms) * (-1 if sign == "-" else 1)
        return self.number(f"0 {sign} {terms.strip()}")

    def points(self, name: str, listed: list[str]) -> Intervals:
        values = [self.scaled(name, parse_number(text)) for text in listed]
        return union(Interval(value, value, True, True) for value in values)

    def scaled(self, name: str, number: Fraction | float) -> float:
        name = name.lower()
        if name in map(str.lower, self.values) and name in self.names:
            raise HyptoolError(
                f"{quoted(name)} is both the statistic and a name of let. Choose another name."
            )
        if name not in self.names:
            raise HyptoolError(f"{quoted(name)} is not the statistic here. Use {' or '.join(self.names)}.")
        statistic, factor = self.names[name]
        if self.statistic not in ("", statistic):
            raise HyptoolError(f"it mixes {self.statistic} and {statistic}. Use one statistic.")
        if not isinstance(factor, Fraction):
            raise HyptoolError(f"write it in terms of {statistic} to vary samples.")
        self.statistic = statistic
        return float(as_floats(number * factor))


def _unwrapped(text: str) -> str:
    """Return the text without a pair of parentheses that encloses all of it."""
    depths = accumulate((character == "(") - (character == ")") for character in text[:-1])
    return text[1:-1].strip() if text.startswith("(") and text.endswith(")") and all(depths) else text


def _compared(sign: str, low: float, high: float, ray: bool = False) -> Intervals:
    """x against `high` for a ray; otherwise the distance from the middle of `low` and `high`."""
    if sign in ("=", "==", "!="):
        ends = [end for end in (low, high) if math.isfinite(end) and low <= high]
        points = union(Interval(end, end, True, True) for end in ends)
        return outside(points) if sign == "!=" else points
    closed = sign in ("<=", ">")
    empty = high == -math.inf
    within = union([] if empty else [Interval.between(-math.inf if ray else low, high, closed, closed)])
    return within if "<" in sign else outside(within)


def _intersection(regions: list[Intervals]) -> Intervals:
    return outside(piece for region in regions for piece in outside(region))

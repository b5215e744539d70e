"""A spec as a tree of values that remember where they were written."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

import numpy as np

from hyptool.errors import HyptoolError, Message, choose_from, located, quoted, worded
from hyptool.numerics.exact import Exact, ParameterBatch
from hyptool.numerics.expressions import evaluate, parse_quantity
from hyptool.numerics.numbers import format_number, is_plain_number
from hyptool.numerics.rounding import moved_by_error
from hyptool.probability.family import Domain

DEEPEST = 32
MOST_VALUES = 500_000  # counting each use of an alias in full

# For advice only: words that spelling alone would lead to no key, or to the wrong one.
_ALSO_KNOWN_AS = {
    **dict.fromkeys(("two-sided", "two-tailed", "two.sided", "both"), "two"),
    **dict.fromkeys(("greater", "upper"), "right"),
    **dict.fromkeys(("less", "lower"), "left"),
    **dict.fromkeys(("sigma", "std", "scale"), "sd"),
    **dict.fromkeys(("gaussian", "gauss", "norm"), "normal"),
    **dict.fromkeys(("exp", "expon"), "exponential"),
    **dict.fromkeys(("chi-square", "chisquare", "chisq"), "chi2"),
    **dict.fromkeys(("bayes", "bayesian", "cost"), "min-cost"),
    "student": "t",
    "maximum-likelihood": "ml",
    "fa": "false_alarm",
    "ho": "h0",
    "null": "h0",
    "ha": "h1",
    "n": "samples",
    "np": "neyman-pearson",
    "mu": "mean",
    "variance": "var",
    "lambda": "rate",
    **dict.fromkeys(("prior", "prevalence", "base_rate"), "priors"),
    **dict.fromkeys(("arl", "arl0"), "run_length"),
    "ppv": "precision",
}
# For advice only: what other fields call the keys of a spec, and what has no key at all.
_ADVICE_FOR_SPECS = (
    (
        "pfa p_fa pf fa far fpr false_alarm false_alarm_rate false_positive_rate level significance type1",
        "The highest acceptable P_FA is alpha, as in alpha: 0.01.",
    ),
    (
        "pd p_d pdetect p_detect power sensitivity tpr detection_rate",
        "For the fewest false alarms at a given power, write recall: 0.9. To find the samples or the signal "
        "that a power needs, use the command size or solve.",
    ),
    (
        "pm pmiss p_miss pmd fnr miss_rate false_negative_rate type2",
        "The highest acceptable P_Miss is beta, for size, solve and sprt. For the fewest false alarms at a "
        "given P_Miss, write recall, which is 1 - P_Miss.",
    ),
    ("specificity tnr", "Write alpha, which is 1 - specificity."),
    (
        "fdr q qvalue q_value",
        "To limit the share of alarms that are false, write priors and precision, which is 1 - that share. "
        "To control the FDR of a table of p-values, use the command bh.",
    ),
    ("threshold cutoff cut", "To evaluate a threshold of your own, write reject, as in reject: x > 3."),
    (
        "mu sigma std variance scale noise",
        "It belongs to a hypothesis, as in h1: normal(mean=2, sd=1), where its key is h1.mean or h1.sd.",
    ),
    ("snr", "A name of your own goes in let, as in let: {snr: 13dB}, and the laws can then use it."),
)


class Node(NamedTuple):
    """`value` is text, a list of nodes, a dictionary of nodes, or an object given from Python."""

    value: Any
    origin: str  # such as "smoke.yaml, line 3"
    key: str = ""
    overrides: bool = False  # set from outside, so it wins over another way of saying the same
    names: Mapping[str, Exact] = {}  # what expressions may use; `items` and `entries` hand it down

    def place(self) -> str:
        is_its_own_argument = isinstance(self.origin, Message) and self.origin == self.key
        return (
            worded("{}, {}", self.origin, self.key) if self.key and not is_its_own_argument else self.origin
        )

    def blamed(self) -> AbstractContextManager[None]:
        """Errors raised inside get this node's place."""
        return located(self.place())

    def fail(self, message: str) -> NoReturn:
        raise HyptoolError(worded("{}: {}", self.place(), message)) from None

    def found(self) -> str:
        kinds: dict[type, str] = {dict: "a mapping", list: "a list"}
        return kinds.get(type(self.value)) or (quoted(self.value) if str(self.value) else "nothing")

    def is_empty(self) -> bool:
        return isinstance(self.value, str) and self.value.lower() in ("", "null", "~")

    def text(self) -> str:
        if not isinstance(self.value, str | Fraction):
            self.fail(f"found {self.found()}, but it must be a single value.")
        return str(self.value)

    def number(self) -> Exact:
        """Return the value of a number or an expression. It is a batch if a name in it is one."""
        return moved_by_error(self.evaluated())

    def evaluated(self) -> Exact:
        """Return the value for use in further expressions, which keeps any bound on its rounding."""
        if isinstance(self.value, ParameterBatch | Fraction):
            return self.value
        text = self.text()
        try:
            number = evaluate(text, self.names)
        except HyptoolError as error:
            self.fail(error.message)
        if not isinstance(number, Fraction) and np.isnan(number).any():
            self.fail(f"{self.found()} is undefined or too large at some values of its names.")
        return number

    def is_expression(self) -> bool:
        """Tell whether a number is written as anything more than 0.05, 1/6 or 5%."""
        return isinstance(self.value, str) and not is_plain_number(self.value)

    def names_used(self) -> list[str]:
        """Return the names in the expression that this node holds."""
        with self.blamed():
            return parse_quantity(self.value).names() if self.is_expression() else []

    def within(self, domain: Domain) -> Exact:
        number = self.number()
        allowed = domain.allows(number) if domain.allows else True
        if not (allowed if isinstance(allowed, bool) else allowed.all()):
            worked_out = self.is_expression() and isinstance(number, Fraction)
            value = f", which is {format_number(number, 12)}" if worked_out else ""
            self.fail(f"found {self.found()}{value}, but it must be {domain.wording}.")
        return number

    def word(self, known: Collection[str]) -> str:
        word = self.text().strip().lower().replace("_", "-").replace(" ", "-")
        if word not in known:
            self.fail(f"found {self.found()}. {nearest(word, known)}")
        return word

    def yes(self) -> bool:
        return self.word(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    def items(self, example: str) -> list["Node"]:
        if not isinstance(self.value, list):
            self.fail(f"found {self.found()}, but it must be a list such as {example}.")
        return [Node(item.value, item.origin, self.key, item.overrides, self.names) for item in self.value]

    def entries(self, example: str) -> dict[str, "Node"]:
        """A mapping whose keys are the user's own."""
        if not isinstance(self.value, dict):
            self.fail(f"found {self.found()}, but it must be a mapping such as {example}.")
        prefix = f"{self.key}." if self.key else ""
        return {
            key: Node(item.value, item.origin, prefix + key[:60], item.overrides, self.names)
            for key, item in self.value.items()
        }

    def fields(self, known: Collection[str], example: str) -> dict[str, "Node"]:
        """A mapping with known keys in any letter case. An empty value leaves its key out."""
        fields: dict[str, Node] = {}
        for key, item in self.entries(example).items():
            folded = key.strip().lower().replace("-", "_").replace(" ", "_")
            name = key if key in known else next((name for name in known if name.lower() == folded), key)
            place = item._replace(key=self.key)
            if name not in known:
                place.fail(f"unknown key {quoted(key)}. {_advice(key, item, known)}")
            if name in fields:
                place.fail(f"the key {quoted(key)} is given twice. Keep one.")
            fields[name] = item
        return {name: item for name, item in fields.items() if not item.is_empty()}


def _advice(key: str, item: Node, known: Collection[str]) -> str:
    if item.is_empty() and (":" in key or "=" in key):
        return "Write a colon and a space between a key and its value."
    if item.value == "" and key.isdigit():
        return "Write numbers with a decimal point, and without commas."
    if "h1" in known and "alpha" in known:
        if key.lower() in ("mean", "sd", "var", "p"):
            return f"It belongs to a hypothesis, as in h1.{key.lower()}."
        word = key.strip().lower().replace("-", "_").replace(" ", "_")
        for words, advice in _ADVICE_FOR_SPECS:
            if word in words.split():
                return advice
    return nearest(key, [*known, *item.names] if item.overrides and "let" in known else known)


def nearest(word: str, known: Collection[str]) -> str:
    """The fix for an unknown word."""
    meant = _ALSO_KNOWN_AS.get(word.lower())
    return f"Did you mean '{meant}'?" if meant in known else choose_from(word, known)


def one_of(fields: Mapping[str, Node], names: Collection[str]) -> list[str]:
    """Which of several ways to give one thing are in force."""
    given = [name for name in names if name in fields]
    return [name for name in given if fields[name].overrides] or given


def from_python(value: Any, origin: str) -> Node:
    budget: Iterator[int] = iter(range(MOST_VALUES))

    def convert(value: Any, depth: int) -> Node:
        if depth > DEEPEST or next(budget, None) is None:
            raise HyptoolError(
                worded("{}: over the limit of {} levels or {:,} values.", origin, DEEPEST, MOST_VALUES)
            )
        if isinstance(value, Mapping):
            return Node({str(key): convert(item, depth + 1) for key, item in value.items()}, origin)
        if isinstance(value, float) and math.isfinite(value) and float(f"{value:.15g}") != value:
            simple = Fraction(value).limit_denominator(10_000)  # 1 / 6 means one sixth
            value = str(simple) if float(simple) == value else value
        if isinstance(value, list | tuple):
            return Node([convert(item, depth + 1) for item in value], origin)
        scalar = (
            isinstance(value, str | int | float)
            or getattr(value, "ndim", None) == 0
            or hasattr(value, "as_tuple")
        )
        return Node("" if value is None else str(value) if scalar else value, origin)

    return convert(value, 0)

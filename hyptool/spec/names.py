"""The `let` of a spec: names for numbers, which any expression in the spec may use."""

import re
from collections.abc import Collection, Iterator
from fractions import Fraction

from hyptool.decision.vocabulary import NamedValue
from hyptool.errors import quoted
from hyptool.numerics.arithmetic import digit_counts
from hyptool.numerics.exact import Exact
from hyptool.numerics.expressions import FUNCTIONS, NAME
from hyptool.numerics.numbers import SECONDS
from hyptool.spec.keys import KEYS
from hyptool.spec.tree import Node

EXAMPLES = {"let": "{snr: 13dB, pulses: 10}", "unknown": "{s: exponential(mean=20)}"}
MOST_NAMES = 1000
LONGEST_NAME = 60  # characters
MOST_DIGITS = 2_000_000  # in the exact values of all names: 1e-99999 has 100,000, which take milliseconds

# Units of one letter stay free, since s, d and h are the usual symbols of other things.
_RESERVED: dict[str, Collection[str]] = {
    "key of a spec": KEYS,
    "function": FUNCTIONS,
    "constant": ("pi", "inf", "infinity"),
    "unit": ("db", "hz", "sec", "hr", "yr", *SECONDS),
    "statistic": ("x", "mean", "sum", "llr", "score"),
    "word of reject": ("and", "or", "in", "always", "never"),
}


def check_name(name: str, node: Node) -> None:
    """Refuse a name that an expression could not spell, or that already means something."""
    if not re.fullmatch(NAME, name) or len(name) > LONGEST_NAME:
        if node.is_empty() and re.search("[:=]", name):
            node.fail("write a colon and a space between a name and its value.")
        if node.is_empty() and name[:1].isdigit():
            node.fail("a comma starts the next name. Write numbers like 1000 or 0.5, without commas.")
        node.fail(
            f"{quoted(name)} is not a name. Start with a letter, and use up to {LONGEST_NAME} letters, "
            "digits and underscores."
        )
    for meaning, words in _RESERVED.items():
        if name.lower() in words:
            node.fail(f"{quoted(name)} is already a {meaning}. Choose another name, such as {name}_0.")


def definitions(tree: Node, section: str = "let") -> dict[str, Node]:
    """Return what the spec's `let`, or its `unknown`, says for each name, in order and not yet evaluated."""
    keys: dict[str, Node] = tree.value if isinstance(tree.value, dict) else {}
    for key, node in keys.items():
        if key.strip().lower() == section and not node.is_empty():
            return node._replace(key=key).entries(EXAMPLES[section])
    return {}


def with_names(tree: Node) -> Node:
    """Return the spec's tree, with the values of its `let` ready for every expression in it."""
    entries = definitions(tree)
    values: dict[str, Exact] = dict(tree.names)
    digits = 0.0
    for place, (name, node) in enumerate(entries.items()):
        if place == MOST_NAMES:
            node.fail(f"let has {len(entries):,} names, and the limit is {MOST_NAMES:,}.")
        check_name(name, node)
        if node.is_empty():
            node.fail(f"it has no value. Write it like {EXAMPLES['let']}.")
        for used in node.names_used():
            if used in entries and used not in values:
                node.fail(f"{quoted(used)} has no value yet. A name may use only those that come before it.")
        values[name] = node._replace(names=values).evaluated()
        digits += sum(digit_counts(values[name])) if isinstance(values[name], Fraction) else 0
        if digits > MOST_DIGITS:
            node.fail(
                f"the values of let need over {MOST_DIGITS:,} digits in all, which is the limit. "
                "Use fewer numbers with huge exponents."
            )
    return tree._replace(names=values)


def keys_using(tree: Node, name: str) -> set[str]:
    """Return the spec's keys, in lower case, that mention a name of `let` or a later one built on it."""
    affected = {name}
    for later, node in definitions(tree).items():
        if affected.intersection(_words(node)):
            affected.add(later)
    keys = {key.strip().lower() for key, node in tree.value.items() if affected.intersection(_words(node))}
    return keys - {"let"}


def _words(node: Node) -> Iterator[str]:
    """Yield every word in the values under a node. It may be a label or a unit as well as a name."""
    if isinstance(node.value, str):
        yield from re.findall(NAME, node.value)
    elif isinstance(node.value, dict | list):
        for item in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _words(item)


def named_values(tree: Node) -> tuple[NamedValue, ...]:
    """Return each name of `let` for the report. The tree must come from `with_names`."""
    return tuple(
        NamedValue(name, node.value if node.is_expression() else None, tree.names[name])
        for name, node in definitions(tree).items()
    )

"""The key `actions`, and what it shares with `hypotheses`."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from hyptool.decision.row_costs import Cost, RowCost
from hyptool.decision.vocabulary import Actions
from hyptool.errors import quoted
from hyptool.probability.family import NOT_NEGATIVE, Domain
from hyptool.spec.costs import read_cost
from hyptool.spec.tree import Node

MOST_CHOICES = 256  # hypotheses, and also actions
_ACTIONS = "{approve: {h1: 100}, review: {h0: 2, h1: 2}, block: {h0: 20}}"


def named_entries(node: Node, example: str) -> dict[str, Node]:
    """Return the hypotheses or the actions by name, after checking their number and their names."""
    entries = node.entries(example)
    if not 2 <= len(entries) <= MOST_CHOICES:
        node.fail(f"it has {len(entries):,}, but it must have 2 to {MOST_CHOICES}. Write it like {example}.")
    seen: dict[str, str] = {}
    for name in entries:
        if not name.strip():
            node.fail("one of them has no name. Give it one.")
        if (earlier := seen.setdefault(name.strip().lower(), name)) != name:
            node.fail(f"{quoted(earlier)} and {quoted(name)} differ only in case or spaces. Rename one.")
    return entries


def single_number(node: Node, domain: Domain) -> Fraction:
    """Return a number, but not a batch of them, which these rules solve one at a time."""
    number = node.within(domain)
    if not isinstance(number, Fraction):
        node.fail("it takes one value at a time.")
    return number


def _single_cost(node: Node) -> Cost:
    cost = read_cost(node)
    return cost if isinstance(cost, RowCost) else single_number(node, NOT_NEGATIVE)


def read_actions(fields: Mapping[str, Node], hypotheses: Sequence[str]) -> Actions:
    """Return each action's cost under each hypothesis, which is 0 where it is left out."""
    if "costs" in fields:
        fields["costs"].fail("actions stands in place of costs. Keep one or the other.")
    entries = named_entries(fields["actions"], _ACTIONS)
    costs = []
    for entry in entries.values():
        given = {} if entry.is_empty() else entry.fields(hypotheses, f"{{{hypotheses[-1]}: 50}}")
        by_name = {name: _single_cost(node) for name, node in given.items()}
        costs.append(tuple(by_name.get(name, Fraction(0)) for name in hypotheses))
    if all(row == costs[0] for row in costs):
        fields["actions"].fail("all have the same costs, so every rule is as good as any other. Change one.")
    return Actions(tuple(entries), tuple(costs))

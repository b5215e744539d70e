"""The `costs` of a spec. A cost is a number, or an expression of a table's columns."""

import numpy as np

from hyptool.decision.row_costs import Cost, RowCost
from hyptool.decision.vocabulary import Costs
from hyptool.numerics.expressions import parse_quantity
from hyptool.probability.family import NOT_NEGATIVE
from hyptool.spec.tree import Node

EXAMPLE = "{false_alarm: 1, miss: 50}"


def read_cost(node: Node) -> Cost:
    """Return a number, or a `RowCost` if the expression has a name that `let` does not give."""
    used = node.names_used()
    if all(name in node.names for name in used):
        return node.within(NOT_NEGATIVE)
    let = {name: node.names[name] for name in used if name in node.names}
    return RowCost(node.key, node.value, parse_quantity(node.value), let)


def read_costs(node: Node) -> Costs:
    fields = node.fields(Costs._fields, EXAMPLE)
    for name in Costs._fields:
        if name not in fields:
            node.fail(f"{name} is missing. Write it like {EXAMPLE}.")
    costs = Costs(*(read_cost(fields[name]) for name in Costs._fields))
    if not costs.varying and np.any(costs.false_alarm + costs.miss == 0):
        node.fail("both are 0, so every rule is as good as any other. Make one positive.")
    return costs

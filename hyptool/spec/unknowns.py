"""The model of a spec with an `unknown`: one random quantity that all the samples of a decision share."""

from collections.abc import Mapping
from typing import Any

from hyptool.decision.univariate.shared_unknown import SharedUnknown, Unknown
from hyptool.errors import quoted
from hyptool.numerics.exact import Exact
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.distribution import Hypothesis
from hyptool.spec.laws import read_law, read_mixing_law
from hyptool.spec.names import EXAMPLES, check_name
from hyptool.spec.random_parameters import UNKNOWN
from hyptool.spec.tree import Node

_OTHER_MODELS = ("data", "features", "arms", "hypotheses")


def check_suits_unknown(fields: Mapping[str, Node]) -> None:
    """Refuse an unknown in a spec whose model is not one variable's h0 and h1."""
    for key in _OTHER_MODELS:
        if key in fields and "unknown" in fields:
            fields["unknown"].fail(f"it cannot be used with {key}. It needs h0 and h1 of one variable.")


def read_shared_unknown(fields: Mapping[str, Node], samples: Exact, clt: bool) -> SharedUnknown:
    entries = fields["unknown"].entries(EXAMPLES["unknown"])
    if len(entries) != 1:
        fields["unknown"].fail(
            f"it has {len(entries):,} names, but it takes one, as in {EXAMPLES['unknown']}."
        )
    ((name, node),) = entries.items()
    check_name(name, node)
    if name in node.names:
        node.fail(f"{quoted(name)} is already a name of let. Choose another.")
    unknown = Unknown(name, read_mixing_law(node))

    hypotheses = [_hypothesis(fields[key], name) for key in ("h0", "h1") if key in fields]
    if not any(isinstance(hypothesis, Conditional) for hypothesis in hypotheses):
        node.fail(f"neither h0 nor h1 uses it. Write it in a parameter, as in normal({name}, 1).")
    with node.blamed():
        return SharedUnknown(unknown, hypotheses, samples, clt)


def _hypothesis(node: Node, unknown: str) -> Any:
    law = read_law(node._replace(names={**node.names, unknown: UNKNOWN}))
    if not isinstance(law, Hypothesis | Conditional):
        node.fail(f"found {law.text}, but a spec with an unknown needs laws of one variable.")
    return law

"""The key `hypotheses`, and priors by their names."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from hyptool.decision.choices.model import ManyHypotheses, ManyLaws, ManyNormals
from hyptool.errors import quoted
from hyptool.numerics.exact import Exact
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.families.table import Categorical
from hyptool.probability.family import Domain
from hyptool.probability.shares import normalised
from hyptool.probability.sums.llr_terms import require_single_problem
from hyptool.spec.choices import named_entries, single_number
from hyptool.spec.laws import read_law
from hyptool.spec.tree import Node

KEYS_THAT_APPLY = ("name", "let", "hypotheses", "samples", "priors", "actions", "rule", "rate")
_REPLACED = ("h0", "h1", "features", "data")
_HYPOTHESES = "{clear: normal(0, 3), steam: normal(4, 3), smoke: normal(8, 3)}"
_PRIOR = Domain("between 0 and 1", lambda p: (p >= 0) & (p <= 1))


def check_suits_hypotheses(fields: Mapping[str, Node]) -> None:
    """Refuse the keys that speak of one H0 and one H1."""
    for key, node in fields.items():
        if key in _REPLACED:
            node.fail(f"hypotheses stands in place of {key}. Keep one or the other.")
        if key == "costs":
            node.fail(
                "with hypotheses, give the costs in actions, as in {alarm: {clear: 1}, wait: {smoke: 50}}."
            )
        if key not in KEYS_THAT_APPLY:
            node.fail("it does not apply to hypotheses. Leave it out, or write two of them as h0 and h1.")


def read_hypotheses(node: Node, samples: Exact) -> ManyHypotheses:
    entries = named_entries(node, _HYPOTHESES)
    laws = {name: read_law(entry) for name, entry in entries.items()}
    first_name, first = next(iter(laws.items()))
    for name, law in laws.items():
        if not isinstance(law, Distribution | MvNormal):
            entries[name].fail(f"found {law.text}, but each hypothesis needs a fully known law.")
        if _kind(law) != _kind(first):
            entries[name].fail(
                f"it has {_kind(law)}, but {quoted(first_name)} has {_kind(first)}. Use laws of one kind."
            )
    with node.blamed():
        require_single_problem(samples, *(law for law in laws.values() if isinstance(law, Distribution)))
    if isinstance(first, MvNormal):
        if len({law.names for law in laws.values() if law.names}) > 1:
            node.fail(
                "the names of their columns differ. Give the same, in the same order, or give them once."
            )
        return ManyNormals(laws, samples)
    return ManyLaws(_with_common_labels(laws) if first.labels else laws, samples)


def _kind(law: Distribution | MvNormal) -> str:
    if isinstance(law, MvNormal):
        return f"{len(law.mean)} mvnormal columns"
    if law.labels:
        return "labels"
    return "discrete values" if law.discrete else "continuous values"


def _with_common_labels(tables: Mapping[str, Any]) -> dict[str, Distribution]:
    labels = tuple(dict.fromkeys(label for table in tables.values() for label in table.pmf))
    common: dict[str, Distribution] = {}
    for name, table in tables.items():
        common[name] = Categorical(table.pmf, labels)
        common[name].text = table.text
    return common


def read_hypothesis_priors(node: Node, names: Sequence[str]) -> tuple[Fraction, ...]:
    """Return the prior of each hypothesis. One that is left out gets what the others leave."""
    fields = node.fields(names, f"{{{names[0]}: 0.9, {names[1]}: 0.1}}")
    given = {name: single_number(item, _PRIOR) for name, item in fields.items()}
    missing = [name for name in names if name not in given]
    if len(missing) > 1:
        node.fail(f"{quoted(missing[0])} and {quoted(missing[1])} have none. Only one may be left out.")
    if missing:
        total = sum(given.values(), Fraction(0))
        if total > 1:
            node.fail(
                f"they add up to {format_number(total)}, which leaves nothing for {quoted(missing[0])}."
            )
        given[missing[0]] = 1 - total
    with node.blamed():
        return tuple(normalised([given[name] for name in names], "priors"))

"""The keys of a spec with `arms`."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from hyptool.comparison.named_tests import PROPORTION_TESTS, TESTS
from hyptool.decision.arms.model import ARMS, TEST_NAMES, TwoArms, are_bernoulli
from hyptool.numerics.exact import Exact
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import Domain
from hyptool.spec.laws import read_law
from hyptool.spec.tree import Node

KEYS_WITH_ARMS = ("name", "let", "arms", "samples", "ratio", "test", "tail", "alpha", "beta", "rule")
EXAMPLE = "{control: bernoulli(0.19), treatment: bernoulli(0.18)}"

_SIZE = Domain("a whole number from 1 to 1e10", lambda n: (n % 1 == 0) & (n >= 1) & (n <= 10**10))
_RATIO = Domain("from 0.001 to 1000", lambda ratio: (ratio * 1000 >= 1) & (ratio <= 1000))


def check_suits_arms(fields: Mapping[str, Node], rules: Sequence[str]) -> None:
    """Refuse any key or rule that has no meaning beside `arms`."""
    for key, node in fields.items():
        if key not in KEYS_WITH_ARMS:
            node.fail("it does not go with arms, which plan a test of two arms. Remove one of them.")
    for rule in rules:
        if rule != "significance":
            fields["rule"].fail(
                f"the rule {rule} does not go with arms. Choose their test with the key test."
            )


def read_arms(fields: Mapping[str, Node]) -> TwoArms:
    arms = fields["arms"].fields(ARMS, EXAMPLE)
    for name in ARMS:
        if name not in arms:
            fields["arms"].fail(f"{name} is missing. Write it like {EXAMPLE}.")
    control, treatment = (_law(arms[name]) for name in ARMS)
    is_bernoulli = are_bernoulli(control, treatment)
    if not is_bernoulli and not control.moments()[1]:
        arms["control"].fail("it has no spread, which a t test needs. Give it a variance above 0.")
    test = "fisher" if is_bernoulli else "welch"
    if "test" in fields:
        test = fields["test"].word(TESTS)
        if test not in TEST_NAMES:
            fields["test"].fail(f"a spec cannot plan the test {test}. Use one of: {', '.join(TEST_NAMES)}.")
        if test in PROPORTION_TESTS and not is_bernoulli:
            fields["test"].fail(f"{test} needs two bernoulli arms. Use welch or student.")
    return TwoArms(
        control,
        treatment,
        test,
        int(_single(fields["samples"], fields["samples"].within(_SIZE))) if "samples" in fields else None,
        _single(fields["ratio"], fields["ratio"].within(_RATIO)) if "ratio" in fields else Fraction(1),
    )


def _single(node: Node, value: Exact) -> Exact:
    """Return the value, unless it is a batch. The caller then reads the spec for one value at a time."""
    if np.size(value) > 1:
        node.fail("a spec with arms takes one value at a time.")
    return value


def _law(node: Node) -> Distribution:
    law = read_law(node)
    if not isinstance(law, Distribution) or law.labels:
        node.fail("an arm needs the law of one number, such as normal(0, 1) or bernoulli(0.1).")
    if not all(moment is not None and math.isfinite(_single(node, moment)) for moment in law.moments()):
        node.fail(f"{law.text} has no known, finite variance, which a test of means needs.")
    return law

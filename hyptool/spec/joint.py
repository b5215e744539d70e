"""The models of a spec that has several columns: `features`, or `mvnormal` hypotheses."""

from collections.abc import Mapping
from typing import Any

from hyptool.decision.llr_sum.model import Correlated, Features, Joint, check_llr_tail
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Exact
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.spec.laws import read_law
from hyptool.spec.tree import Node

MOST_FEATURES = 1000
_FEATURE = "{h0: bernoulli(0.02), h1: bernoulli(0.3)}"


def read_features(fields: Mapping[str, Node], samples: Exact, tail: Tail | None, clt: bool) -> Joint:
    node = fields["features"]
    for key in ("h0", "h1"):
        if key in fields:
            fields[key].fail("features stands in place of h0 and h1. Keep one or the other.")
    _check_test(fields, tail, clt)
    entries = node.entries(f"{{po_box: {_FEATURE}}}")
    if not 1 <= len(entries) <= MOST_FEATURES:
        node.fail(f"it has {len(entries):,} entries, but it must have 1 to {MOST_FEATURES:,}.")
    features = {name: _feature(entry) for name, entry in entries.items()}
    with node.blamed():
        return Features(features, samples)


def _feature(node: Node) -> OneVariable:
    fields, laws = node.fields(("h0", "h1"), _FEATURE), []
    for key in ("h0", "h1"):
        if key not in fields:
            node.fail(f"{key} is missing. Write it like {_FEATURE}.")
        laws.append(law := read_law(fields[key]))
        if not isinstance(law, Distribution):
            fields[key].fail(f"found {law.text}, but a feature needs a fully known law of one variable.")
    with node.blamed():
        return OneVariable(*laws)


def read_correlated(
    fields: Mapping[str, Node], h0: Any, h1: Any, samples: Exact, tail: Tail | None, clt: bool
) -> Joint:
    if h1 is None:
        fields["h0"].fail("mvnormal has no tails to test, so it needs an mvnormal h1. Add one.")
    for key, law in (("h0", h0), ("h1", h1)):
        if not isinstance(law, MvNormal):
            fields[key].fail(f"found {law.text}, but the other hypothesis is mvnormal. Make both so.")
    _check_test(fields, tail, clt)
    with fields["h1"].blamed():
        return Correlated(h0, h1, samples)


def _check_test(fields: Mapping[str, Node], tail: Tail | None, clt: bool) -> None:
    if clt:
        fields["approximation"].fail("clt is for the mean of one variable. Leave it out.")
    if tail:
        with fields["tail"].blamed():
            check_llr_tail(tail)

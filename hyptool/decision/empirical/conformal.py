"""Conformal p-values: the rank of a new score among those seen under H0."""

import numpy as np

from hyptool.decision.empirical.counted import log_share
from hyptool.decision.empirical.cuts import sides_of
from hyptool.decision.empirical.ranking import above, at_least
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Array


def conformal_log_pvalue(h0: Array, tail: Tail, values: Array) -> Array:
    """Return log p: (1 + scores of the sorted `h0` at least as extreme) / (n + 1), doubled for two tails."""
    order = np.argsort(values)  # searches in order stay in the processor's cache
    ordered, ranks = values[order], np.empty(len(values))
    as_extreme = [
        at_least(h0, ordered) if side == Tail.RIGHT else len(h0) - above(h0, ordered)
        for side in sides_of(tail)
    ]
    ranks[order] = np.minimum(len(as_extreme) * (1 + np.min(as_extreme, axis=0)), len(h0) + 1)
    return np.where(np.isnan(values), np.nan, log_share(ranks, len(h0) + 1))

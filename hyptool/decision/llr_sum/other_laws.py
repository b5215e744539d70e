"""The distribution of a summed log L when the observations follow other laws than the two that define L.

A held rule on llr needs it: its statistic stays as it was designed, while the true laws change.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.llr.log_ratio import log_ratio
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.sums.llr_terms import WIDEST_SUMMED_COUNT, Pair, measured_from, summands
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.term import Term

LOG_NEGLIGIBLE = -700  # of a density: far beyond it, another law's density may be 0 only by underflow


def rules_under(pairs: Sequence[Pair], true_pairs: Sequence[Pair]) -> SummedLlrRules:
    """Return the rules on log L of `pairs`, for observations that follow `true_pairs`, copies included."""
    sums, infinite_signs = [], []
    for hypothesis in (0, 1):
        unchanged, terms, signs = [], [], set()
        for pair, true_pair in zip(pairs, true_pairs, strict=True):
            pair, law = pair._replace(copies=true_pair.copies), (true_pair.h0, true_pair.h1)[hypothesis]
            signs |= _infinite_signs(pair, law)
            if law.same_as((pair.h0, pair.h1)[hypothesis]):
                unchanged.append(pair)
            else:
                terms.append(_term_under(pair, law))
        if unchanged:
            terms += [Term(each, each.laws[hypothesis], copies) for each, copies in summands(unchanged)]
        if len(signs) > 1 or any(term.log_finite == -math.inf for term in terms):
            raise HyptoolError("the held rule's log L is never finite here, or is infinite with either sign.")
        sums.append(SumDistribution(terms, of_ratio=True))
        infinite_signs.append(max(signs, default=1))
    return SummedLlrRules(sums, infinite_signs)


def _term_under(pair: Pair, law: Distribution) -> Term:
    """Return log L of all the pair's copies, each of which follows `law`."""
    h0, h1, copies = pair
    laws = [h0, h1, law]
    if copies > 1 and h0.sum_is_sufficient(h1):
        sums = [total for each in laws if (total := each.sampling_distribution(Fraction(copies)))]
        if len(sums) == len(laws) and not (law.discrete and sums[-1].spread > WIDEST_SUMMED_COUNT):
            laws, copies = sums, 1
    shiftable = [each for each in laws if isinstance(each, LocationScale)]
    if len(shiftable) == len(laws):
        laws = [measured_from(each, shiftable[0].location) for each in shiftable]
    return Term(log_ratio(laws[0], laws[1]), laws[2], copies)


@ignore_float_errors
def _infinite_signs(pair: Pair, law: Distribution) -> set[int]:
    """Return the signs of the infinite values that log L takes under `law`. Refuses if it is undefined."""
    if law.discrete != pair.h0.discrete or law.labels != pair.h0.labels:
        raise HyptoolError(f"{law.text} has other outcomes than the held rule's {pair.h0.text}.")
    x = _outcomes_to_check(Outcomes([pair.h0, pair.h1, law]))
    x = x[law.log_density(x) > LOG_NEGLIGIBLE]
    under_h0, under_h1 = (each.log_density(x) > -np.inf for each in (pair.h0, pair.h1))
    if (~under_h0 & ~under_h1).any():
        raise HyptoolError(
            f"{law.text} gives values that neither {pair.h0.text} nor {pair.h1.text} can, so the held rule's "
            "log L is undefined."
        )
    return {sign for sign, possible in ((1, under_h0), (-1, under_h1)) if not possible.all()}


def _outcomes_to_check(outcomes: Outcomes) -> Array:
    """Return some outcomes from each stretch on which the same laws are possible."""
    x = distinct(outcomes.fine_grid(), outcomes.breaks())
    x = x[np.isfinite(x)]
    if outcomes.discrete:
        return distinct(x - 1, x, x + 1)
    return np.setdiff1d(x[:-1] / 2 + x[1:] / 2, x)  # a single point, such as an edge, has no probability

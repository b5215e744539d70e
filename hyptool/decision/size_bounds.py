"""What can be proved about a rule's errors at sample sizes that were not tried."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.balance import Balancer
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.curve import Curve
from hyptool.decision.design import EQUAL_PRIORS
from hyptool.decision.goals import Level
from hyptool.decision.problem import Model, Problem, Tail
from hyptool.decision.threshold import log_eta
from hyptool.decision.variable import OneVariable
from hyptool.numbers import exact_log
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, quietly, real
from hyptool.probability.families.hypergeometric import Hypergeometric
from hyptool.probability.logspace import Tails, log_difference, log_sum
from hyptool.probability.score import Line

SIDES = {Tail.LEFT: (-1,), Tail.RIGHT: (1,), Tail.TWO: (-1, 1)}
LANES = 16_384


class Target(NamedTuple):
    """The most that the figure, `p_miss` or `p_err`, may be."""

    figure: str
    most: Fraction


def has_teeth(problem: Problem, rule: str, size: float, margin: float = 0) -> bool:
    """Whether the statistic's atoms weigh over `margin`. A sum of log L has some if L is flat in places."""
    model = problem.model
    if isinstance(model, OneVariable):
        if model.h0.discrete or "h1" not in CRITERIA[rule].needs or model.laws[0].pools_with(model.laws[1]):
            return model.h0.discrete
    elif all(column.whole or column.labels for column in model.columns):
        return True
    curve = model.roc()
    flat = curve.discrete | (curve.threshold[:-1] == curve.threshold[1:])
    share = max(np.diff(rate)[flat].sum() for rate in (curve.p_fa, curve.p_detect))
    return bool(share ** max(size, 1) > max(margin, 1e-9))


def draws_from_lot(model: Model) -> bool:
    return isinstance(model, OneVariable) and all(isinstance(law, Hypergeometric) for law in model.hypotheses)


def _direction(model: Model) -> int:
    """1 if L rises with the sum at every size, -1 if it falls, and 0 if neither is known."""
    if not (isinstance(model, OneVariable) and model.has_h1):
        return 0
    h0, h1 = model.laws
    one_lot = draws_from_lot(model) and model.single and h0.parameters[0] == h1.parameters[0]
    return int(np.sign(h1.center - h0.center)) if one_lot or h0.pools_with(h1) else 0


def tail_sides(problem: Problem, rule: str) -> tuple[int, ...]:
    """The tails of the sum, if the rule is a test with an equal share of alpha in each."""
    if rule == "neyman-pearson":
        return (direction,) if (direction := _direction(problem.model)) else ()
    exact = isinstance(problem.model, OneVariable) and problem.model.has_h1 and not problem.model.clt
    return SIDES.get(problem.tail, ()) if rule == "significance" and problem.tail and exact else ()


def never_rises(problem: Problem, rule: str, target: Target, size: float, margin: float) -> bool:
    """A rule that is optimal for the figure could ignore a further observation, so that cannot harm it.

    Going without a coin costs at most the weight of the atoms, which is harmless within the `margin`.
    """
    if target.figure == "p_err":
        weights, priors = CRITERIA[rule].weights, problem.priors or EQUAL_PRIORS
        return bool(weights and weights(problem)[0] * priors.h1 == weights(problem)[1] * priors.h0)
    most_powerful = rule == "neyman-pearson" or tail_sides(problem, rule) == (_direction(problem.model),)
    return most_powerful and not has_teeth(problem, rule, size, margin)


@quietly
def chernoff_size(problem: Problem, rule: str, target: Target) -> float | None:
    """A size from which the target is certainly met, for a problem of one observation.

    With psi(s) = log E0[L^s], the rule "log L > t" on n observations has P_FA <= exp(n psi - s t) and
    P_Miss <= exp(n psi + (1 - s) t). For tails of draws from a lot these hold too (Hoeffding 1963).
    """
    s, sides = np.linspace(0.005, 0.995, 199), tail_sides(problem, rule)
    criterion, log_most = CRITERIA[rule], exact_log(target.most)
    if _direction(problem.model) in sides or (rule == "neyman-pearson" and not draws_from_lot(problem.model)):
        assert problem.alpha
        priors, miss = problem.priors or EQUAL_PRIORS, target.most
        if target.figure == "p_err":
            miss = (miss - priors.h0 * problem.alpha) / priors.h1 if priors.h1 else Fraction(0)
        if miss <= 0:
            return None
        needed = s * exact_log(miss) + (1 - s) * exact_log(problem.alpha / max(len(sides), 1))
    elif (criterion.weights or rule == "minimax") and not draws_from_lot(problem.model):
        t = log_eta(*criterion.weights(problem)) if criterion.weights else real(0)
        needed = log_most - (1 - s) * t
        needed = np.minimum(needed, log_most + s * t) if target.figure == "p_err" else needed
    else:
        return None
    psi = _log_affinity(problem.model.roc(), s) + 1e-13
    size = np.where(psi < 0, needed / psi, np.inf).min()
    return float(max(math.ceil(size), 1)) if np.isfinite(size) else None


def _log_affinity(curve: Curve, s: Array) -> Array:
    """At least psi(s): the curve's segments pool outcomes, which only brings the hypotheses closer."""
    assert curve.log_fa is not None
    assert curve.log_detect is not None
    width, height = (log_difference(log[1:], log[:-1])[:, None] for log in (curve.log_fa, curve.log_detect))
    return log_sum((1 - s) * width + s * height)


class TailBounds(NamedTuple):
    """Bounds on P_Miss at every size from a to b, for a test on the tails of a sum of counts.

    From one size to the next, the sum and each critical value grow by between 0 and `step`.
    """

    laws_at: Callable[[Array], list[Distribution]]  # of the sum, under H0 and H1
    alpha: Fraction
    sides: tuple[int, ...]
    step: float

    def between(self, a: Array, b: Array) -> tuple[Array, Array]:
        parts = [self._bounds(a[i : i + LANES], b[i : i + LANES]) for i in range(0, len(a), LANES)]
        least, most = np.concatenate(parts, axis=1)
        return least, most

    @quietly
    def _bounds(self, a: Array, b: Array) -> tuple[Array, Array]:
        sizes, (at_a, at_b) = np.unique([a, b], return_inverse=True)
        h0, first, last = self.laws_at(sizes)[0], self.laws_at(a)[1], self.laws_at(b)[1]
        reach = (b - a) * self.step
        # The tails at the lower and the upper critical value, where P(sum <= it) is least and is most.
        least: dict[int, Tails] = {-1: (real(-np.inf), real(0)), 1: (real(0), real(-np.inf))}
        most = dict(least)
        for side in self.sides:
            low, high = self._critical(h0, side)
            least[side] = _extreme(last.log_tails(low[at_a]), first.log_tails(low[at_b] - reach), True)
            most[side] = _extreme(first.log_tails(high[at_b]), last.log_tails(high[at_a] + reach), False)
        return _between(most[-1], least[1]), _between(least[-1], most[1])

    def _critical(self, h0: Distribution, side: int) -> tuple[Array, Array]:
        """The test splits the sums after some value in this range, which is wide only at a near-tie."""
        found = Balancer(Line([h0], real(side), real(0)), Level(self.alpha / len(self.sides))).solve()
        cut = np.clip(np.floor(found.smaller[0]), h0.support[0] - 1, h0.support[1])
        return cut - found.doubtful, cut + found.doubtful


def _extreme(one: Tails, other: Tails, larger: bool) -> Tails:
    pick_lower, pick_upper = (np.maximum, np.minimum) if larger else (np.minimum, np.maximum)
    return pick_lower(one[0], other[0]), pick_upper(one[1], other[1])


def _between(low: Tails, high: Tails) -> Array:
    return np.where(high[0] < low[1], log_difference(high[0], low[0]), log_difference(low[1], high[1]))

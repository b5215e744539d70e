"""What can be proved about a rule's errors at sample sizes that were not tried.

There are two proofs. An optimal rule can only gain from more observations (`never_rises`). And the errors of
a rule on L fall exponentially with the size, so that a Chernoff bound covers all large sizes
(`chernoff_size`).
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.figures import EQUAL_PRIORS
from hyptool.decision.problem import Model, Problem
from hyptool.decision.roc.curve import Curve
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_difference, log_sum
from hyptool.numerics.numbers import exact_log
from hyptool.probability.distribution import Distribution

NEGLIGIBLE_ATOMS = 1e-9  # atoms with less probability than this in all do not count as a saw-tooth
EXPONENTS = np.linspace(0.005, 0.995, 199)  # the values of s among which the best Chernoff bound is sought
PSI_ROUNDING = 1e-13  # added to psi(s), so that rounding cannot make it too low


class Target(NamedTuple):
    """What a sample size must achieve: `figure` is at most `most`."""

    figure: str  # "p_miss" or "p_err"
    most: Fraction


def has_saw_tooth(problem: Problem, rule: str, size: float, margin: float = 0) -> bool:
    """Return whether the rule's statistic has atoms at this size, which make its error jump with the size.

    `problem` is for one observation. A discrete statistic always counts. With continuous observations, the
    summed log L has atoms if L is constant in places. They count if their probability exceeds `margin`.
    """
    model = problem.model
    if model.discrete:
        return True
    on_mean = not CRITERIA[rule].on_ratio or not model.independent
    if model.hypotheses and (on_mean or model.laws[0].sum_is_sufficient(model.laws[1])):
        return False  # the statistic is the mean of one continuous variable
    # L is constant along a straight segment of the ROC curve.
    curve = model.roc()
    straight = curve.discrete | (curve.threshold[:-1] == curve.threshold[1:])
    p_constant = max(np.diff(rate)[straight].sum() for rate in (curve.p_fa, curve.p_detect))
    # The sum is on an atom only if every observation falls in such a place.
    return bool(p_constant ** max(size, 1) > max(margin, NEGLIGIBLE_ATOMS))


def draws_from_lot(model: Model) -> bool:
    """Return whether the observation is a count among items drawn, without replacement, from a finite lot."""
    if not (model.hypotheses and model.discrete):
        return False
    from hyptool.probability.families.hypergeometric import Hypergeometric  # which loads SciPy

    return all(isinstance(law, Hypergeometric) for law in model.hypotheses)


def lot_size(hypergeometric: Distribution) -> Exact:
    items, _, _ = hypergeometric.parameters
    return items


def _tail_towards_h1(model: Model) -> Tail | None:
    """Return the tail of the sum towards which L rises at every size, or None if L may not be monotone."""
    if not (model.laws and model.has_h1 and model.independent):
        return None
    h0, h1 = model.laws
    equal_lots = draws_from_lot(model) and model.statistic.single and lot_size(h0) == lot_size(h1)
    if not (equal_lots or h0.sum_is_sufficient(h1)) or h1.center == h0.center:
        return None
    return Tail.RIGHT if h1.center > h0.center else Tail.LEFT


def tested_tail(problem: Problem, rule: str) -> Tail | None:
    """Return the tail of the exact significance test on the sum that the rule amounts to, or None."""
    criterion, model = CRITERIA[rule], problem.model
    if criterion.is_most_powerful:
        return _tail_towards_h1(model)
    exact = model.laws and model.has_h1 and model.independent and not model.clt
    return problem.tail if criterion.is_significance_test and exact else None


def never_rises(problem: Problem, rule: str, target: Target, size: float, margin: float) -> bool:
    """Return whether the target's figure cannot rise with the size, or only by `margin` from this size on.

    That holds for a rule that is optimal for the figure, since it could ignore a further observation. The
    most powerful rule needs a coin, and going without one costs at most the probability of the atoms.
    """
    if target.figure == "p_err":
        return _minimises_p_err(problem, rule)
    tail = tested_tail(problem, rule)
    tests_towards_h1 = tail is not None and tail == _tail_towards_h1(problem.model)
    most_powerful = CRITERIA[rule].is_most_powerful or tests_towards_h1
    return most_powerful and not has_saw_tooth(problem, rule, size, margin)


def _minimises_p_err(problem: Problem, rule: str) -> bool:
    """Return whether the rule's threshold on L is the ratio of the priors, as that of the MAP rule is."""
    weights = CRITERIA[rule].weights
    if not weights:
        return False
    for_h0, for_h1 = weights(problem)
    priors = problem.priors or EQUAL_PRIORS
    return bool(for_h0 * priors.h1 == for_h1 * priors.h0)


@ignore_float_errors
def chernoff_size(problem: Problem, rule: str, target: Target) -> float | None:
    """Return a size from which the target is certainly met, or None. `problem` is for one observation.

    With psi(s) = log E0[L^s] and 0 < s < 1, the rule "log L > t" on n observations has

        P_FA <= exp(n psi(s) - s t)   and   P_Miss <= exp(n psi(s) + (1 - s) t).

    So the target is met once n psi(s) is low enough, for any one s.
    """
    required = _required_exponent(problem, rule, target)
    if required is None:
        return None
    psi = _psi_upper_bound(problem.model.roc()) + PSI_ROUNDING
    size = np.where(psi < 0, required / psi, np.inf).min()
    return float(max(math.ceil(size), 1)) if np.isfinite(size) else None


def _required_exponent(problem: Problem, rule: str, target: Target) -> Array | None:
    """Return, for each s, how low n psi(s) must be to prove the target. None if the bounds do not apply."""
    criterion, model = CRITERIA[rule], problem.model
    tail, towards_h1 = tested_tail(problem, rule), _tail_towards_h1(model)
    if towards_h1 and tail in (towards_h1, Tail.TWO):
        # The bounds hold for a tail of draws from a lot too (Hoeffding, 1963).
        return _exponent_at_level(problem, target, tails=2 if tail == Tail.TWO else 1)
    if draws_from_lot(model) or not model.independent:
        return None
    if criterion.is_most_powerful:
        return _exponent_at_level(problem, target, tails=1)
    if criterion.weights:
        return _exponent_at_threshold(target, log_eta(*criterion.weights(problem)))
    if criterion.minimises_larger_error:  # so it does at least as well as "log L > 0"
        return _exponent_at_threshold(target, as_floats(0))
    return None


def _exponent_at_level(problem: Problem, target: Target, tails: int) -> Array | None:
    """Return the required n psi(s) for a test with alpha / `tails` on H1's side, by eliminating t."""
    assert problem.alpha
    most_miss = target.most
    if target.figure == "p_err":
        priors = problem.priors or EQUAL_PRIORS
        most_miss = (target.most - priors.h0 * problem.alpha) / priors.h1 if priors.h1 else Fraction(0)
    if most_miss <= 0:
        return None
    s = EXPONENTS
    return s * exact_log(most_miss) + (1 - s) * exact_log(problem.alpha / tails)


def _exponent_at_threshold(target: Target, t: Array) -> Array:
    """Return the required n psi(s) for the rule "log L > t". P_Err is at most the larger error."""
    s, log_most = EXPONENTS, exact_log(target.most)
    for_miss = log_most - (1 - s) * t
    for_false_alarm = log_most + s * t
    return as_floats(np.minimum(for_miss, for_false_alarm) if target.figure == "p_err" else for_miss)


def _psi_upper_bound(curve: Curve) -> Array:
    """Return an upper bound on psi(s) for each s, from the ROC curve of one observation.

    Each segment stands for one outcome, with its width as the probability under H0 and its height as that
    under H1. Merging outcomes like this can only make the hypotheses harder to tell apart.
    """
    assert curve.log_fa is not None
    assert curve.log_detect is not None
    log_p0 = log_difference(curve.log_fa[1:], curve.log_fa[:-1])[:, None]
    log_p1 = log_difference(curve.log_detect[1:], curve.log_detect[:-1])[:, None]
    return log_sum((1 - EXPONENTS) * log_p0 + EXPONENTS * log_p1)

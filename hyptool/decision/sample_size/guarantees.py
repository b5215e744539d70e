"""What can be proved about a rule's errors at sample sizes that were not tried."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import EQUAL_PRIORS
from hyptool.decision.problem import Model, Problem, Tail
from hyptool.decision.roc.curve import Curve
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.decision.univariate.model import OneVariable
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_difference, log_sum
from hyptool.numerics.numbers import exact_log


class Target(NamedTuple):
    """The most that the figure, `p_miss` or `p_err`, may be."""

    figure: str
    most: Fraction


def has_saw_tooth(problem: Problem, rule: str, size: float, margin: float = 0) -> bool:
    """Whether the statistic's atoms weigh over `margin`. A sum of log L has some if L is flat in places."""
    model = problem.model
    if isinstance(model, OneVariable):
        if model.h0.discrete or not CRITERIA[rule].on_ratio or model.laws[0].sum_is_sufficient(model.laws[1]):
            return model.h0.discrete
    elif all(column.whole or column.labels for column in model.columns):
        return True
    curve = model.roc()
    flat = curve.discrete | (curve.threshold[:-1] == curve.threshold[1:])
    share = max(np.diff(rate)[flat].sum() for rate in (curve.p_fa, curve.p_detect))
    return bool(share ** max(size, 1) > max(margin, 1e-9))


def draws_from_lot(model: Model) -> bool:
    if not (isinstance(model, OneVariable) and model.h0.discrete):
        return False
    from hyptool.probability.families.hypergeometric import Hypergeometric  # which loads SciPy

    return all(isinstance(law, Hypergeometric) for law in model.hypotheses)


def _towards_h1(model: Model) -> Tail | None:
    """The tail of the sum towards which L rises at every size, if that is known."""
    if not (isinstance(model, OneVariable) and model.has_h1):
        return None
    h0, h1 = model.laws
    one_lot = draws_from_lot(model) and model.single and h0.parameters[0] == h1.parameters[0]
    if not (one_lot or h0.sum_is_sufficient(h1)) or h1.center == h0.center:
        return None
    return Tail.RIGHT if h1.center > h0.center else Tail.LEFT


def tested_tail(problem: Problem, rule: str) -> Tail | None:
    """The tail of the exact test on the sum that the rule amounts to, if it does."""
    model = problem.model
    if rule == "neyman-pearson":
        return _towards_h1(model)
    exact = isinstance(model, OneVariable) and model.has_h1 and not model.clt
    return problem.tail if rule == "significance" and exact else None


def never_rises(problem: Problem, rule: str, target: Target, size: float, margin: float) -> bool:
    """A rule that is optimal for the figure could ignore a further observation, so that cannot harm it.

    Going without a coin costs at most the weight of the atoms, which is harmless within the `margin`.
    """
    if target.figure == "p_err":
        weights, priors = CRITERIA[rule].weights, problem.priors or EQUAL_PRIORS
        return bool(weights and weights(problem)[0] * priors.h1 == weights(problem)[1] * priors.h0)
    tail = tested_tail(problem, rule)
    most_powerful = rule == "neyman-pearson" or bool(tail and tail == _towards_h1(problem.model))
    return most_powerful and not has_saw_tooth(problem, rule, size, margin)


@ignore_float_errors
def chernoff_size(problem: Problem, rule: str, target: Target) -> float | None:
    """A size from which the target is certainly met, for a problem of one observation.

    With psi(s) = log E0[L^s], the rule "log L > t" on n observations has P_FA <= exp(n psi - s t) and
    P_Miss <= exp(n psi + (1 - s) t). For tails of draws from a lot these hold too (Hoeffding 1963).
    """
    s, tail, towards = np.linspace(0.005, 0.995, 199), tested_tail(problem, rule), _towards_h1(problem.model)
    criterion, log_most = CRITERIA[rule], exact_log(target.most)
    if (towards and tail in (towards, Tail.TWO)) or (
        rule == "neyman-pearson" and not draws_from_lot(problem.model)
    ):
        assert problem.alpha
        priors, miss = problem.priors or EQUAL_PRIORS, target.most
        if target.figure == "p_err":
            miss = (miss - priors.h0 * problem.alpha) / priors.h1 if priors.h1 else Fraction(0)
        if miss <= 0:
            return None
        needed = s * exact_log(miss) + (1 - s) * exact_log(problem.alpha / (2 if tail == Tail.TWO else 1))
    elif (criterion.weights or rule == "minimax") and not draws_from_lot(problem.model):
        t = log_eta(*criterion.weights(problem)) if criterion.weights else as_floats(0)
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

"""A rule put to work on observations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.decision.applied import applied_rule
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import design_rule
from hyptool.decision.problem import Problem
from hyptool.numerics.exact import Array, ignore_float_errors, ln


class Decided(NamedTuple):
    alarms: Array
    log_posterior: Array | None = None  # of H1, where there are priors and an L


class Detector:
    """One rule of a problem, designed once and then applied to values of its statistic."""

    def __init__(self, problem: Problem, rule: str) -> None:
        self.priors = problem.priors
        self.name = rule
        # A given region may have been saved without the laws that its errors came from.
        self.design = None if CRITERIA[rule].is_given else design_rule(problem, rule)
        self.rule = applied_rule(problem, rule, self.design)
        self.statistic = problem.model.statistic_named(self.rule.statistic)

    @ignore_float_errors
    def decide(self, values: Array, llr: Array | None, uniforms: Callable[[int], Array]) -> Decided:
        """Return the decision for each value, and by Bayes' rule the posterior for each `llr`.

        `uniforms(n)` gives n random numbers in [0, 1). It is called only if the rule flips a coin.
        """
        alarms = self.rule.alarms(values, uniforms)
        if llr is None or self.priors is None:
            return Decided(alarms)
        log_odds = llr + (ln(self.priors.h1) - ln(self.priors.h0))  # NaN where the data refute a prior of 1
        # log(odds / (1 + odds)), in a form that cannot overflow
        log_posterior = np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))
        return Decided(alarms, log_posterior)

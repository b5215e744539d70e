"""A rule put to work on observations."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.applied import applied_rule
from hyptool.decision.design import design_rule
from hyptool.decision.problem import Model, Problem
from hyptool.decision.samples import on_distinct, statistic_of, terms, totals_by_row
from hyptool.decision.univariate.model import OneVariable
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.probability.llr.log_ratio import LogRatio

Uniforms = Callable[[int], Array]


class Decided(NamedTuple):
    alarms: Array
    llr: Array | None = None  # NaN where neither hypothesis can produce the data
    log_posterior: Array | None = None  # of H1


def log_ratios(model: Model, observations: Mapping[str, Array]) -> Array | None:
    """log L of each single observation, or None if the model has no L."""
    if not (isinstance(model, OneVariable) and model.has_h1):
        return model.log_ratio(observations)
    (column,) = model.columns
    x = observations[column.name]
    llr = on_distinct(
        lambda values: as_floats(model.log_ratio({column.name: values})), x.ravel(), column.whole
    )
    return llr.reshape(x.shape)


@ignore_float_errors
def sample_statistics(model: Model, statistic: str, observations: Mapping[str, Array]) -> Array:
    """For raw observations, with a row for each decision and a column for each of its samples."""
    llr = log_ratios(model, observations) if statistic == "llr" else None
    values = observations[model.columns[0].name] if llr is None else llr
    if values.shape[1] == 1:
        return values[:, 0]
    return statistic_of(statistic, totals_by_row(terms(model, observations, llr)))


class Detector:
    """One rule of a problem, designed once and then applied to values of its statistic."""

    def __init__(self, problem: Problem, rule: str) -> None:
        self.problem, self.model = problem, problem.model
        # A given region may have been saved without the laws that its errors came from.
        self.design = None if rule == "given" else design_rule(problem, rule)
        self.rule = applied_rule(problem, rule, self.design)
        self.name, self.statistic = rule, self.rule.statistic

    @cached_property
    def llr_of_statistic(self) -> Callable[[Array], Array] | None:
        """Where the statistic alone determines log L."""
        model = self.model
        if self.statistic == "llr":
            return as_floats
        if not (isinstance(model, OneVariable) and model.has_h1 and model.sufficient):
            return None
        ratio = LogRatio(*map(model.sampling_distribution, model.laws))
        return lambda values: on_distinct(ratio, values, model.columns[0].whole)

    @ignore_float_errors
    def decide(self, values: Array, llr: Array | None, uniforms: Uniforms) -> Decided:
        alarms = self.rule.alarms(values, uniforms)
        if llr is None or self.problem.priors is None:
            return Decided(alarms, llr)
        h0, h1 = self.problem.priors
        log_odds = llr + (ln(h1) - ln(h0))  # NaN where the data refute a prior of 1
        return Decided(alarms, llr, np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds))))

"""A rule with several choices, put to work on observations."""

from collections.abc import Mapping

from hyptool.decision.choices.cheapest import Cheapest
from hyptool.decision.choices.design import design_choices
from hyptool.decision.choices.model import log_likelihoods
from hyptool.decision.choices.table import Partition, cost_table, priors_of
from hyptool.decision.problem import Problem, log_likelihoods_from_ratio
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_sum


class Chooser:
    """Applies the regions of a statistic if there is one, and otherwise compares the expected costs.

    Log likelihoods have a row for each hypothesis, and a column for each sample.
    """

    def __init__(self, problem: Problem, rule: str, partition: Partition | None = None) -> None:
        self.model = model = problem.model
        self.table = cost_table(problem, rule)
        self.log_priors = as_floats([ln(prior) for prior in priors_of(problem)])[:, None]
        # Without a statistic the rule needs no design, whose figures might take a long simulation.
        if partition is None and model.sufficient_statistic:
            partition = design_choices(problem, rule).partition
        self.partition = partition
        self.statistic = (
            model.statistic_named(partition.statistic) if partition and partition.statistic else None
        )
        self.cheapest = Cheapest(self.table)

    def of_samples(self, observations: Mapping[str, Array]) -> Array:
        """Return the place of the choice for each sample. Each array has one sample to a row."""
        if self.partition and self.statistic:
            return self.partition.choose(self.statistic.of_samples(observations))
        return self.cheapest(self.model.log_likelihoods(observations).sum(axis=2)).choice

    def log_likelihoods_at(self, values: Array) -> Array | None:
        """Return the log likelihoods at values of the statistic, or None if there are no laws to give any."""
        assert self.statistic
        if len(self.log_priors) > 2:
            return log_likelihoods(self.statistic.laws, values)
        log_ratio_of = self.statistic.log_ratio_of
        return log_likelihoods_from_ratio(log_ratio_of(values)) if log_ratio_of else None

    @ignore_float_errors
    def log_posteriors(self, logs: Array) -> Array:
        """Return the log of each hypothesis's probability by Bayes' rule, and NaN where none is possible."""
        joint = logs + self.log_priors
        joint -= joint.max(axis=0)
        return as_floats(joint - log_sum(joint))

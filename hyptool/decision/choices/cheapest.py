"""The choice of least expected cost at given observations, from their log likelihoods.

One product of matrices settles most observations. Where several choices come close, they are compared two
at a time, in logs and without the costs that they share. So a hypothesis that is 1e-500 times as likely as
the others can still decide.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hyptool.decision.choices.table import NO_CHOICE, CostTable
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_sum, magnitude
from hyptool.probability.distribution import Distribution

CLOSE = 1e-9  # relative; choices whose costs are this close get the careful comparison
UNDERFLOW = 1e-290  # so do those whose scaled costs are all below this


def log_densities(laws: Sequence[Distribution], x: Array) -> Array:
    """Return the log densities at x, with a row for each law. They are -inf for NaN, and never +inf."""
    logs = np.stack([law.log_density(x) for law in laws])
    return as_floats(np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf))


class CheapestChoices(NamedTuple):
    """Each array has an entry for each observation."""

    choice: Array  # `NO_CHOICE` where no hypothesis can produce the observation
    tied: Array  # another choice costs the same, up to rounding


class Cheapest:
    """Finds the cheapest choice. Log likelihoods have a row for each hypothesis.

    A regret is a cost less the lowest under the same hypothesis, here as a share of the largest such regret.
    """

    @ignore_float_errors
    def __init__(self, table: CostTable) -> None:
        costs = as_floats(table.costs)
        regrets = costs - costs.min(axis=0)
        largest = regrets.max(axis=0)
        self.regrets = regrets / np.where(largest > 0, largest, 1)
        self.log_weights = as_floats([ln(weight) for weight in table.weights]) + np.log(largest)
        # A choice that repeats an earlier one never wins, and would make every observation a tie.
        _, first_rows = np.unique(self.regrets[:, self.log_weights > -np.inf], axis=0, return_index=True)
        self.is_repeat = ~np.isin(np.arange(len(costs)), first_rows)

    @ignore_float_errors
    def scaled_regrets(self, log_likelihoods: Array) -> Array:
        """Return each choice's expected regret, over the largest weighted likelihood of the observation."""
        weighted = log_likelihoods + self.log_weights[:, None]
        regrets: Array = self.regrets @ np.nan_to_num(np.exp(weighted - weighted.max(axis=0)))
        regrets[self.is_repeat] = np.inf
        return regrets

    def lead(self, log_likelihoods: Array) -> Array:
        """Return by how much the second cheapest choice exceeds the cheapest, on that scale."""
        regrets = np.partition(self.scaled_regrets(log_likelihoods), 1, axis=0)
        return as_floats(regrets[1] - regrets[0])

    @ignore_float_errors
    def __call__(self, log_likelihoods: Array) -> CheapestChoices:
        """Return the cheapest choice at each observation. A tie goes to the first."""
        regrets = self.scaled_regrets(log_likelihoods)
        is_close = regrets <= regrets.min(axis=0) * (1 + CLOSE) + UNDERFLOW
        choice = is_close.argmax(axis=0)
        tied = np.zeros(len(choice), bool)
        near_ties = np.flatnonzero(is_close.sum(axis=0) > 1)
        alternatives = is_close[:, near_ties]
        for alternative in np.flatnonzero(alternatives.any(axis=1)).tolist():
            places = near_ties[alternatives[alternative] & (choice[near_ties] < alternative)]
            if len(places):
                log_ratio, rounding = self.log_saving_ratio(
                    choice[places], [alternative], log_likelihoods[:, places]
                )
                wins = log_ratio > rounding
                tied[places] = ~wins & (tied[places] | ~(log_ratio < -rounding))
                choice[places[wins]] = alternative
        return CheapestChoices(np.where(log_likelihoods.max(axis=0) > -np.inf, choice, NO_CHOICE), tied)

    def log_saving_ratio(
        self, current: Array, alternatives: ArrayLike, log_likelihoods: Array
    ) -> tuple[Array, Array]:
        """Return log(cost saved / cost added) by a change to the alternative, and its rounding error."""
        saving = (self.regrets[current] - self.regrets[np.asarray(alternatives)]).T
        terms = log_likelihoods + self.log_weights[:, None] + np.log(np.abs(saving))
        saved = log_sum(np.where(saving > 0, terms, -np.inf))
        added = log_sum(np.where(saving < 0, terms, -np.inf))
        return saved - added, 4 * EPSILON * (magnitude(saved) + magnitude(added) + 8)

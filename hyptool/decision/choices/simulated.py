"""The confusion matrix by Monte Carlo, where no formula gives it. The seed is fixed, so results repeat."""

import math

import numpy as np

from hyptool.decision.accuracy import simulation_margin
from hyptool.decision.choices.cheapest import Cheapest
from hyptool.decision.choices.table import CostTable, Partition, priors_of
from hyptool.decision.problem import Model, Problem
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Random, as_floats, ignore_float_errors

SEED = 0
TARGET_ERROR = 0.01  # the relative error at which the trials stop
LARGEST_ERROR = 0.5  # a larger relative error is refused
FIRST_TRIALS = 2000  # under each hypothesis; each later round doubles the total
USUAL_WORK = 10**8  # log densities of single values, which take a few seconds
MOST_WORK = 2 * 10**9
VALUES_AT_ONCE = 1 << 19


def _choices_made(model: Model, cheapest: Cheapest, hypothesis: int, random: Random, trials: int) -> Array:
    """Return the cheapest choice for each of so many random samples from the hypothesis."""
    observations = model.draw(hypothesis, random, (trials, int(model.samples)))
    return cheapest(model.log_likelihoods(observations).sum(axis=2)).choice


@ignore_float_errors
def simulated_partition(problem: Problem, table: CostTable) -> Partition:
    """Return the shares of each choice in equally many trials under each hypothesis.

    The relative error is that of P_ERR, or of the expected cost, at a confidence of 99.9%.
    """
    model, cheapest = problem.model, Cheapest(table)
    hypotheses = len(model.hypothesis_names)
    per_trial = hypotheses * int(model.samples) * len(model.columns)
    if FIRST_TRIALS * hypotheses * per_trial > MOST_WORK:
        raise HyptoolError(
            f"these laws need a simulation, and {FIRST_TRIALS:,} trials of each would pass the limit of "
            f"{MOST_WORK:,} likelihoods. Use fewer samples or hypotheses."
        )
    step = max(1, VALUES_AT_ONCE // per_trial)
    costs = as_floats(table.costs).T * as_floats(priors_of(problem))[:, None]
    streams = [np.random.default_rng([SEED, hypothesis]) for hypothesis in range(hypotheses)]
    counts = np.zeros((hypotheses, len(table.choices)))
    trials, more = 0, FIRST_TRIALS
    while True:
        for hypothesis, random in enumerate(streams):
            for start in range(0, more, step):
                chosen = _choices_made(model, cheapest, hypothesis, random, min(step, more - start))
                counts[hypothesis] += np.bincount(np.maximum(chosen, 0), minlength=len(table.choices))
        trials += more
        more = trials
        error = _relative_error(counts / trials, costs, trials)
        if error < TARGET_ERROR or 2 * trials * hypotheses * per_trial > USUAL_WORK:
            break
    if not error < LARGEST_ERROR:
        raise HyptoolError(
            f"these laws need a simulation, and wrong choices are too rare for its {trials:,} trials under "
            "each hypothesis. Use fewer samples, or compare two hypotheses at a time, which needs none."
        )
    return Partition(np.log(counts / trials), error, "simulated", trials=trials)


def _relative_error(confusion: Array, costs: Array, trials: int) -> float:
    """Return the half-width of a 99.9% interval for the expected cost, as a share of its lower end."""
    means = (confusion * costs).sum(axis=1)
    variance = (confusion * (costs - means[:, None]) ** 2).sum()
    half_width = simulation_margin(variance, np.ptp(costs, axis=1).max(), trials)
    lowest = means.sum() - half_width
    return float(half_width / lowest) if lowest > 0 else math.inf

"""How many steps one test of fixed size needs, for the errors that a plan has."""

import math
from collections.abc import Callable
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from hyptool.decision.constraints import FalseAlarmLevel
from hyptool.decision.problem import Problem
from hyptool.decision.streams.plan import SamplingPlan
from hyptool.decision.vocabulary import RuleKind
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, as_batch, as_floats, ln

MOST_STEPS = 10**12
MOST_GUESSES = 8  # from the normal approximation, before plain bisection takes over
FIRST_BATCH, MOST_BATCHED = 64, 300_000  # sizes tried without a coin, where many are solved at once
MOST_ALONE = 60  # and where each is solved by itself
LARGEST_GROWTH = 8  # of the size, from one guess to the next


def fixed_samples(
    problem: Problem, plan: SamplingPlan, alpha: Fraction, beta: Fraction, guess: float
) -> int | None:
    """Return the fewest steps at which the best test without a coin is within alpha and beta.

    With a coin, the Neyman-Pearson test only gains from more steps. So find the first size that is enough for
    that test, and count up from there. None means that no such size was found.
    """
    if not (0 < alpha < 1 and 0 < beta < 1):
        return None

    def log_miss(steps: Exact, randomize: bool) -> Array:
        solution = plan.fixed_model(steps).constrained_rule(FalseAlarmLevel(alpha), randomize=randomize)
        return as_floats(solution.rates.log_miss).ravel()

    most = plan.most_steps or MOST_STEPS
    try:
        first = _first_with_coin(
            lambda n: log_miss(Fraction(n), randomize=True).item(), alpha, beta, guess, most
        )
        if first is None:
            return None
        if not plan.fixed_model(Fraction(min(2, most))).takes_batches(problem, RuleKind.LIKELIHOOD_RATIO):
            sizes = range(first, min(first + MOST_ALONE, most + 1))
            return next((n for n in sizes if log_miss(Fraction(n), randomize=False).item() <= ln(beta)), None)
        count = FIRST_BATCH
        while first <= most and count < MOST_BATCHED:
            batch = np.arange(first, min(first + count, most + 1))
            enough = log_miss(as_batch(batch), randomize=False) <= ln(beta)
            if enough.any():
                return int(batch[enough.argmax()])
            first, count = first + count, 4 * count
    except HyptoolError:  # a size that is out of reach; the plan's own figures still stand
        pass
    return None


def _first_with_coin(
    log_miss: Callable[[int], float], alpha: Fraction, beta: Fraction, guess: float, most: int
) -> int | None:
    """Return the first size up to `most` at which the falling `log_miss` is within beta."""

    def distance(miss: float) -> float:
        """Return the shift, in sds, that gives a normal test these errors. It grows as sqrt(size)."""
        z = [-NormalDist().inv_cdf(min(max(p, 1e-300), 1 - 1e-16)) for p in (float(alpha), miss)]
        return max(sum(z), 1e-9)

    failing, enough = 0, most + 1
    guesses = 0
    while enough - failing > 1:
        size = min(max(math.ceil(guess), failing + 1), enough - 1)
        log_error = log_miss(size)
        if log_error <= ln(beta):
            enough = size
        else:
            failing = size
        guesses += 1
        if guesses < MOST_GUESSES:
            guess = size * min((distance(float(beta)) / distance(math.exp(log_error))) ** 2, LARGEST_GROWTH)
        else:
            guess = min((failing + enough) / 2, 2 * failing)
    return enough if enough <= most else None

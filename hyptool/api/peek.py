"""What testing at every look costs, and the boundaries that repair it."""

import math
from collections.abc import Iterable
from fractions import Fraction

from scipy.special import log_ndtr

from hyptool.errors import HyptoolError, argument, choose_from, located, quoted, worded
from hyptool.numerics.numbers import (
    Probability,
    exact_log,
    parse_level,
)
from hyptool.pipelines.look_times import Times, information_fractions, planned_rows, with_look_at_plan
from hyptool.progress import progress
from hyptool.sequential.boundaries import BOUNDARIES, Peek, naive, spending_boundaries
from hyptool.sequential.look_power import relative_sizes

SMALLEST_ALPHA, LARGEST_ALPHA = Fraction(1, 10**100), Fraction(1, 2)
# Outside these, the ratio of two sample sizes would lose some of its 6 digits.
LEAST_POWER_OVER_ALPHA, LARGEST_POWER = Fraction(1, 100), Fraction(999_999, 10**6)
TAILS = ("left", "right", "two")

WITHOUT_PLAN = worded(
    "These boundaries take the last time as the end of the test, so adding or moving that "
    "look moves them all. Once a test is under way, give the rows so far with `planned`, "
    "which keeps the boundaries used."
)
WITH_PLAN = worded(
    "The times and `final` must not depend on the results. Keep `planned`, `alpha`, `tail` "
    "and the earlier times the same at every look."
)


def peek(
    looks: int | str | None = None,
    *,
    tail: str,
    alpha: float | str = 0.05,
    times: Times | None = None,
    planned: float | str | None = None,
    final: bool = False,
    power: float | str | None = None,
) -> Peek:
    """The false-alarm rate of testing a z statistic at `alpha` at every look, and boundaries that keep it.

    `times` are the shares of the data seen at each look, ending in 1, or else the sample sizes. Without
    them, the looks are evenly spaced.

    For a test under way, `times` are the rows at each look so far, and `planned` the rows planned in all.
    Alpha is then spent by rows over planned rows, so a later look never moves an earlier boundary. A look
    at or past the plan spends the rest, as does the last one if `final`.

    With `power`, each boundary also gets the largest sample that it needs (`inflation`) and its mean sample
    under H1 (`expected_h1`), both over that of a fixed test with the same alpha and power.
    """
    plan = planned_rows(planned, final)
    shares, level = information_fractions(looks, times, plan), _level(alpha)
    final = bool(final) or shares[-1] >= 1
    solvers = BOUNDARIES if plan is None else spending_boundaries(final)
    side = str(tail).strip().lower()
    if side not in TAILS:
        raise HyptoolError(
            worded("{}: found {}. {}", argument("tail"), quoted(tail), choose_from(side, TAILS))
        )
    sides, sign = 2 if side == "two" else 1, -1 if side == "left" else 1
    log_alpha = exact_log(level / sides)
    wanted_power = None if power is None else _power(power, level)

    uncorrected = _probabilities(naive(shares, log_alpha, sides).log_spent)
    found = {}
    sizes = {}
    with progress("Integrating", len(solvers)) as advance:
        for name, solve in solvers.items():
            found[name] = solve(shares, log_alpha, sides)
            if wanted_power and final:
                sizes[name] = relative_sizes(shares, found[name].z, log_alpha, sides, wanted_power)
            elif wanted_power:
                whole_test = with_look_at_plan(shares)
                z = spending_boundaries(final=True)[name](whole_test, log_alpha, sides).z
                sizes[name] = relative_sizes(whole_test, z, log_alpha, sides, wanted_power)
            advance(1)
    return Peek(
        looks=len(shares),
        alpha=float(level),
        tail=side,
        times=shares,
        naive_alpha=uncorrected[-1],
        naive_alpha_by_look=uncorrected,
        boundaries={name: tuple((sign * b.z).tolist()) for name, b in found.items()},
        nominal_p={name: _probabilities(log_ndtr(-b.z) + math.log(sides)) for name, b in found.items()},
        alpha_spent={name: _probabilities(b.log_spent) for name, b in found.items()},
        planned=None if plan is None else float(plan),
        final=final,
        notes=() if times is None else (WITHOUT_PLAN if plan is None else WITH_PLAN,),
        power=wanted_power,
        inflation={name: size.largest for name, size in sizes.items()} or None,
        expected_h1={name: size.mean_h1 for name, size in sizes.items()} or None,
    )


def _probabilities(logs: Iterable[float]) -> tuple[Probability, ...]:
    return tuple(Probability.from_log(min(log, 0)) for log in logs)


def _level(alpha: float | str) -> Fraction:
    with located(argument("alpha")):
        level = parse_level(alpha)
        if not SMALLEST_ALPHA <= level <= LARGEST_ALPHA:
            raise HyptoolError(
                f"found {quoted(alpha)}. Give a false-alarm rate from 1e-100 to 0.5, like 0.05."
            )
    return level


def _power(power: float | str, alpha: Fraction) -> float:
    with located(argument("power")):
        chance = parse_level(power)
        if not alpha + LEAST_POWER_OVER_ALPHA <= chance <= LARGEST_POWER:
            raise HyptoolError(
                f"found {quoted(power)}. Give a power from 0.01 above alpha to 0.999999, like 0.9."
            )
    return float(chance)

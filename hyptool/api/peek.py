"""What testing at every look costs, and the boundaries that repair it."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from scipy.special import log_ndtr

from hyptool.errors import HyptoolError, choose_from, located, quoted
from hyptool.numerics.numbers import (
    Probability,
    exact_log,
    format_number,
    parse_count,
    parse_level,
    parse_number,
)
from hyptool.progress import progress
from hyptool.sequential.boundaries import BOUNDARIES, Peek, naive, spending_boundaries

MOST_LOOKS = 1000
SMALLEST_GAP = Fraction(1, 10**6)
SMALLEST_ALPHA, LARGEST_ALPHA = Fraction(1, 10**100), Fraction(1, 2)
TAILS = ("left", "right", "two")
Times = Iterable[float | str] | str

WITHOUT_PLAN = (
    "These boundaries take the last time as the end of the test, so adding or moving that look moves them "
    "all. Once a test is under way, give the rows so far with --planned, which keeps the boundaries used."
)
WITH_PLAN = (
    "The times and --final must not depend on the results. Keep --planned, --alpha, --tail and the earlier "
    "times the same at every look."
)


def peek(
    looks: int | str | None = None,
    *,
    tail: str,
    alpha: float | str = 0.05,
    times: Times | None = None,
    planned: float | str | None = None,
    final: bool = False,
) -> Peek:
    """The false-alarm rate of testing a z statistic at `alpha` at every look, and boundaries that keep it.

    `times` are the shares of the data seen at each look, ending in 1, or else the sample sizes. Without
    them, the looks are evenly spaced.

    For a test under way, `times` are the rows at each look so far, and `planned` the rows planned in all.
    Alpha is then spent by rows over planned rows, so a later look never moves an earlier boundary. A look
    at or past the plan spends the rest, as does the last one if `final`.
    """
    plan = _plan(planned, final)
    shares, level = _shares(looks, times, plan), _level(alpha)
    final = bool(final) or shares[-1] >= 1
    solvers = BOUNDARIES if plan is None else spending_boundaries(final)
    side = str(tail).strip().lower()
    if side not in TAILS:
        raise HyptoolError(f"--tail: found {quoted(tail)}. {choose_from(side, TAILS)}")
    sides, sign = 2 if side == "two" else 1, -1 if side == "left" else 1
    log_alpha = exact_log(level / sides)

    uncorrected = _probabilities(naive(shares, log_alpha, sides).log_spent)
    found = {}
    with progress("Integrating", len(solvers)) as advance:
        for name, solve in solvers.items():
            found[name] = solve(shares, log_alpha, sides)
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
    )


def _plan(planned: float | str | None, final: bool) -> Fraction | None:
    if planned is None:
        if final:
            raise HyptoolError("--final needs the rows that were planned. Add them, like --planned 10000.")
        return None
    with located("--planned"):
        if (plan := parse_number(planned)) <= 0:
            raise HyptoolError(f"found {quoted(planned)}. Give the rows planned in all, like 10000.")
    return plan


def _probabilities(logs: Iterable[float]) -> tuple[Probability, ...]:
    return tuple(Probability.from_log(min(log, 0)) for log in logs)


def _level(alpha: float | str) -> Fraction:
    with located("--alpha"):
        level = parse_level(alpha)
        if not SMALLEST_ALPHA <= level <= LARGEST_ALPHA:
            raise HyptoolError(
                f"found {quoted(alpha)}. Give a false-alarm rate from 1e-100 to 0.5, like 0.05."
            )
    return level


def _shares(looks: int | str | None, times: Times | None, plan: Fraction | None) -> tuple[float, ...]:
    """Each look's share of the planned rows, or without a plan, of the last look's."""
    with located("--looks"):
        count = None if looks is None else parse_count(looks, least=1)
        if count and count > MOST_LOOKS:
            raise HyptoolError(
                f"found {quoted(looks)}, but the most is {MOST_LOOKS:,}. For more, use hyptool monitor."
            )
    if times is not None:
        with located("--times"):
            values = _increasing(times.split(",") if isinstance(times, str) else list(times), count)
            if plan is None:
                _check_complete(values)
            else:
                _check_against_plan(values, plan)
            whole = plan or values[-1]
            _check_gaps(values, max(whole, values[-1]))
        return tuple(float(value / whole) for value in values)
    if plan is not None:
        raise HyptoolError("--planned needs the rows at each look so far. Add them, like --times 5000,8000.")
    if count is None:
        raise HyptoolError("give the number of looks, as in --looks 5, or their --times.")
    return tuple(look / count for look in range(1, count + 1))


def _increasing(times: list[str] | list[float | str], looks: int | None) -> list[Fraction]:
    if not 1 <= len(times) <= MOST_LOOKS:
        raise HyptoolError(f"found {len(times):,} times. Give from 1 to {MOST_LOOKS:,}.")
    if looks not in (None, len(times)):
        raise HyptoolError(f"found {len(times)} times, but --looks is {looks}. Give one time for each look.")
    values = [parse_number(time) for time in times]
    for earlier, later in pairwise([Fraction(0), *values]):
        if later <= earlier:
            raise HyptoolError(
                f"{format_number(later)} is not above {format_number(earlier)}. "
                "Give increasing times above 0, like 0.3,0.6,1 or 5000,8000."
            )
    return values


def _check_complete(times: list[Fraction]) -> None:
    if abs(times[-1] - 1) > 1e-12 and any(time.denominator != 1 for time in times):
        raise HyptoolError(
            f"the last time is {format_number(times[-1])}. End with 1, as in 0.3,0.6,1, or give sample "
            "sizes, as in 30,60,100. If more looks are to come, add --planned 1."
        )


def _check_against_plan(times: list[Fraction], plan: Fraction) -> None:
    if times[0] < 1 < plan and plan.denominator == 1:
        raise HyptoolError(
            f"{format_number(times[0])} looks like a share, but --planned is {format_number(plan)} rows. "
            "Give the rows at each look, or keep the shares and use --planned 1."
        )
    for earlier, later in pairwise(times):
        if earlier >= plan:
            raise HyptoolError(
                f"the look at {format_number(earlier)} reached the planned {format_number(plan)} and spent "
                f"all of alpha, so none is left for one at {format_number(later)}. The test ended there."
            )


def _check_gaps(times: list[Fraction], longest: Fraction) -> None:
    for earlier, later in pairwise([Fraction(0), *times]):
        if later - earlier < SMALLEST_GAP * longest:
            raise HyptoolError(
                f"{format_number(later)} is too close to {format_number(earlier)}. "
                "Keep looks at least a millionth of the data apart."
            )

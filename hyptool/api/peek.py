"""What testing at every look costs, and the boundaries that repair it."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from scipy.special import log_ndtr

from hyptool.errors import HyptoolError, choose_from, located, quoted
from hyptool.numbers import Probability, exact_log, format_number, parse_count, parse_level, parse_number
from hyptool.progress import progress
from hyptool.sequential.boundaries import BOUNDARIES, Peek, naive

MOST_LOOKS = 1000
SMALLEST_GAP = Fraction(1, 10**6)
SMALLEST_ALPHA, LARGEST_ALPHA = Fraction(1, 10**100), Fraction(1, 2)
TAILS = ("left", "right", "two")


def peek(
    looks: int | str | None = None,
    *,
    tail: str,
    alpha: float | str = 0.05,
    times: Iterable[float | str] | str | None = None,
) -> Peek:
    """The false-alarm rate of testing a z statistic at `alpha` at every look, and boundaries that keep it.

    `times` are the shares of the data seen at each look, ending in 1, or else the sample sizes. Without
    them, the looks are evenly spaced.
    """
    shares, level = _shares(looks, times), _level(alpha)
    side = str(tail).strip().lower()
    if side not in TAILS:
        raise HyptoolError(f"--tail: found {quoted(tail)}. {choose_from(side, TAILS)}")
    sides, sign = 2 if side == "two" else 1, -1 if side == "left" else 1
    log_alpha = exact_log(level / sides)

    uncorrected = _probabilities(naive(shares, log_alpha, sides).log_spent)
    found = {}
    with progress("Integrating", len(BOUNDARIES)) as advance:
        for name, solve in BOUNDARIES.items():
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
    )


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


def _shares(looks: int | str | None, times: Iterable[float | str] | str | None) -> tuple[float, ...]:
    with located("--looks"):
        count = None if looks is None else parse_count(looks, least=1)
        if count and count > MOST_LOOKS:
            raise HyptoolError(
                f"found {quoted(looks)}, but the most is {MOST_LOOKS:,}. For more, use hyptool monitor."
            )
    if times is not None:
        with located("--times"):
            return _uneven_shares(times.split(",") if isinstance(times, str) else list(times), count)
    if count is None:
        raise HyptoolError("give the number of looks, as in --looks 5, or their --times.")
    return tuple(look / count for look in range(1, count + 1))


def _uneven_shares(times: list[str] | list[float | str], looks: int | None) -> tuple[float, ...]:
    if not 1 <= len(times) <= MOST_LOOKS:
        raise HyptoolError(f"found {len(times):,} times. Give from 1 to {MOST_LOOKS:,}.")
    if looks not in (None, len(times)):
        raise HyptoolError(f"found {len(times)} times, but --looks is {looks}. Give one time for each look.")
    values = [parse_number(time) for time in times]
    steps = list(pairwise([Fraction(0), *values]))
    for earlier, later in steps:
        if later <= earlier:
            raise HyptoolError(
                f"{format_number(later)} is not above {format_number(earlier)}. "
                "Give increasing times above 0, like 0.3,0.6,1."
            )
    if abs(values[-1] - 1) > 1e-12 and any(value.denominator != 1 for value in values):
        raise HyptoolError(
            f"the last time is {format_number(values[-1])}. "
            "End with 1, as in 0.3,0.6,1, or give sample sizes, as in 30,60,100."
        )
    for earlier, later in steps:
        if later - earlier < SMALLEST_GAP * values[-1]:
            raise HyptoolError(
                f"{format_number(later)} is too close to {format_number(earlier)}. "
                "Keep looks at least a millionth of the data apart."
            )
    return tuple(float(value / values[-1]) for value in values)

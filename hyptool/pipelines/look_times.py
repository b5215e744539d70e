"""The times of a group-sequential test's looks, checked and turned into shares of the data."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise

from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.numbers import (
    format_number,
    parse_count,
    parse_number,
)

MOST_LOOKS = 1000
SMALLEST_GAP = Fraction(1, 10**6)
Times = Iterable[float | str] | str


def planned_rows(planned: float | str | None, final: bool) -> Fraction | None:
    if planned is None:
        if final:
            raise HyptoolError(
                worded("`final` needs the rows that were planned. Add them, like `planned=10000`.")
            )
        return None
    with located(argument("planned")):
        if (plan := parse_number(planned)) <= 0:
            raise HyptoolError(f"found {quoted(planned)}. Give the rows planned in all, like 10000.")
    return plan


def information_fractions(
    looks: int | str | None, times: Times | None, plan: Fraction | None
) -> tuple[float, ...]:
    """Each look's share of the planned rows, or without a plan, of the last look's."""
    with located(argument("looks")):
        count = None if looks is None else parse_count(looks, least=1)
        if count and count > MOST_LOOKS:
            raise HyptoolError(
                f"found {quoted(looks)}, but the most is {MOST_LOOKS:,}. For more, use hyptool monitor."
            )
    if times is not None:
        with located(argument("times")):
            values = _increasing(times.split(",") if isinstance(times, str) else list(times), count)
            if plan is None:
                _check_complete(values)
            else:
                _check_against_plan(values, plan)
            whole = plan or values[-1]
            _check_gaps(values, max(whole, values[-1]))
        return tuple(float(value / whole) for value in values)
    if plan is not None:
        raise HyptoolError(
            worded("`planned` needs the rows at each look so far. Add them, like `times='5000,8000'`.")
        )
    if count is None:
        raise HyptoolError(worded("give the number of looks, as in `looks=5`, or their `times`."))
    return tuple(look / count for look in range(1, count + 1))


def with_look_at_plan(shares: tuple[float, ...]) -> tuple[float, ...]:
    """Return the shares of a test under way, and of one more look that ends it at the planned rows."""
    return *shares, max(1.0, shares[-1] + float(SMALLEST_GAP))


def _increasing(times: list[str] | list[float | str], looks: int | None) -> list[Fraction]:
    if not 1 <= len(times) <= MOST_LOOKS:
        raise HyptoolError(f"found {len(times):,} times. Give from 1 to {MOST_LOOKS:,}.")
    if looks not in (None, len(times)):
        raise HyptoolError(
            worded("found {} times, but `looks` is {}. Give one time for each look.", len(times), looks)
        )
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
            worded(
                "the last time is {}. End with 1, as in 0.3,0.6,1, or give sample sizes, as in "
                "30,60,100. If more looks are to come, add `planned=1`.",
                format_number(times[-1]),
            )
        )


def _check_against_plan(times: list[Fraction], plan: Fraction) -> None:
    if times[0] < 1 < plan and plan.denominator == 1:
        raise HyptoolError(
            worded(
                "{} looks like a share, but `planned` is {} rows. Give the rows at each look, or keep "
                "the shares and use `planned=1`.",
                format_number(times[0]),
                format_number(plan),
            )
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

"""What the estimate of a proportion is given: counts, a Beta prior, another arm, a function to average."""

import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.estimation.posterior import LogitBeta
from hyptool.numerics.numbers import parse_count
from hyptool.pipelines.estimate.flips import FlipCounts, read_flips, tally
from hyptool.probability.families.beta import Beta
from hyptool.spec.laws import parse_law, read_law
from hyptool.spec.tree import from_python
from hyptool.tables.read.options import ReadOptions

MOST_TRIALS = 10**13


def prior_shapes(prior: Any) -> tuple[Fraction, Fraction]:
    law = (
        parse_law(prior, argument("prior"))
        if isinstance(prior, str)
        else read_law(from_python(prior, "prior"))
    )
    with located(argument("prior")):
        if not isinstance(law, Beta):
            raise HyptoolError(f"found {law.text}, but it must be a Beta law. The flat one is beta(1, 1).")
        if law.a + law.b > MOST_TRIALS:
            raise HyptoolError(f"found {law.text}, but a + b may be at most 1e13.")
    # A shape any nearer to 1 would put an end of the HDI beyond the reach even of logs.
    return law.a.limit_denominator(10**15), law.b.limit_denominator(10**15)


def posterior_expectation(text: str, posterior: LogitBeta) -> tuple[float, float | None]:
    from hyptool.estimation.closed_form import closed_form
    from hyptool.estimation.expression import parse_function

    with located(argument("expect")):
        f = parse_function(text)
    a, b, mode = posterior.a, posterior.b, posterior.mode()
    if found := closed_form(f, a, b, mode):
        return found
    from hyptool.estimation.expectation import expectation, value_at  # which loads mpmath

    with located(worded("{} {}", argument("expect"), quoted(text))):
        return expectation(f, a, b), None if mode is None else value_at(f, mode)


def _count(value: object) -> int:
    count = parse_count(value)
    if count > MOST_TRIALS:
        raise HyptoolError(f"found {quoted(value)}, but a count may be at most 1e13.")
    return count


def read_other_arm(versus: str | tuple[int, int]) -> FlipCounts:
    parts = versus.split("/") if isinstance(versus, str) else versus
    if isinstance(parts, list | tuple) and len(parts) == 2:
        successes, trials = map(_count, parts)
        if successes <= trials:
            return FlipCounts(successes, trials - successes)
    raise HyptoolError(f"found {quoted(versus)}. Give the other arm's successes and trials, like 46/120.")


def read_counts(
    file: str | os.PathLike[str] | None,
    successes: int | str | None,
    failures: int | str | None,
    flips: str | Iterable[object] | None,
    column: str | int | None,
    options: ReadOptions,
) -> FlipCounts:
    counted = successes is not None or failures is not None
    if counted + (flips is not None) + (file is not None) != 1:
        raise HyptoolError(
            worded("give the data in one way: `successes` with `failures`, or `flips`, or a file.")
        )
    if file is not None:
        return read_flips(file, column, options)
    if column is not None:
        raise HyptoolError(worded("`column` names a column of a file, but no file is given."))
    if options.where:
        raise HyptoolError(worded("`where` picks rows of a file, but no file is given."))
    if flips is not None:
        with located(argument("flips")):
            return tally(flips)
    if successes is None or failures is None:
        raise HyptoolError(worded("give both `successes` and `failures`, even if one is 0."))
    with located(argument("successes")):
        heads = _count(successes)
    with located(argument("failures")):
        return FlipCounts(heads, _count(failures))

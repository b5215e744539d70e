"""A proportion, estimated the frequentist way and the Bayesian way."""

import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from hyptool.errors import HyptoolError, located, quoted
from hyptool.estimation.level import interval_level
from hyptool.estimation.posterior import LogitBeta, clopper_pearson, log_exceeds
from hyptool.estimation.proportion import BetaLaw, OtherArm, ProportionEstimate
from hyptool.numerics.numbers import Probability, parse_count, parse_number
from hyptool.pipelines.flips import FlipCounts, read_flips, tally
from hyptool.probability.families.beta import Beta
from hyptool.spec.laws import parse_law, read_law
from hyptool.spec.tree import from_python
from hyptool.tables.read.options import ReadOptions, Where

MOST_TRIALS = 10**13
NO_PEEKING = (
    "P(theta > other) is no licence to peek: stopping when it first looks good raises the false-alarm rate. "
    "To test as data arrives, see hyptool peek and hyptool monitor."
)


def estimate_proportion(
    file: str | os.PathLike[str] | None = None,
    *,
    successes: int | str | None = None,
    failures: int | str | None = None,
    flips: str | Iterable[object] | None = None,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    prior: Any = "beta(1, 1)",
    level: float | str = 0.95,
    above: float | str | None = None,
    expect: str | None = None,
    versus: str | tuple[int, int] | None = None,
) -> ProportionEstimate:
    """Estimate theta from counts, from `flips` (H and T, or 1 and 0), or from a table's column of flips.

    `expect` is a function of theta to average over the posterior, such as `"theta**2"`. `versus` is another
    arm's successes and trials, as `"K/N"` or `(K, N)`. Of a table, only the rows that meet `where`, such as
    "arm=B", count.
    """
    confidence, (a, b) = interval_level(level), _shapes(prior)
    with located("--above"):
        threshold = None if above is None else parse_number(above)
        if threshold is not None and not 0 <= threshold <= 1:
            raise HyptoolError(f"found {quoted(above)}, but a proportion is from 0 to 1. Write 0.3 or 30%.")
    with located("--versus"):
        arm = None if versus is None else _other_arm(versus)
    counts = _counts(file, successes, failures, flips, column, ReadOptions(sheet, decimal, where))
    trials = counts.successes + counts.failures

    posterior = LogitBeta(a + counts.successes, b + counts.failures)
    other = LogitBeta(a + arm.successes, b + arm.failures) if arm else None
    mode = posterior.mode()
    average, shortcut = (None, None) if expect is None else _expected(expect, posterior)
    return ProportionEstimate(
        column=counts.column,
        successes=counts.successes,
        failures=counts.failures,
        missing=counts.missing,
        level=float(confidence),
        mle=counts.successes / trials if trials else None,
        confidence=clopper_pearson(counts.successes, counts.failures, confidence),
        prior=_law(LogitBeta(a, b)),
        posterior=_law(posterior),
        mean=float(posterior.a / (posterior.a + posterior.b)),
        map=None if mode is None else float(mode),
        credible=posterior.equal_tailed(confidence),
        hdi=posterior.highest_density(confidence),
        above=None if threshold is None else float(threshold),
        p_above=None if threshold is None else Probability.from_log(posterior.log_above(threshold)),
        expression=expect,
        expect=average,
        expect_at_map=shortcut,
        versus=OtherArm(arm.successes, arm.failures, _law(other)) if arm and other else None,
        p_greater=Probability.from_log(log_exceeds(posterior, other)) if other else None,
        notes=(*counts.notes, NO_PEEKING) if other else counts.notes,
    )


def _law(law: LogitBeta) -> BetaLaw:
    return BetaLaw("beta", float(law.a), float(law.b))


def _shapes(prior: Any) -> tuple[Fraction, Fraction]:
    law = parse_law(prior, "--prior") if isinstance(prior, str) else read_law(from_python(prior, "prior"))
    with located("--prior"):
        if not isinstance(law, Beta):
            raise HyptoolError(f"found {law.text}, but it must be a Beta law. The flat one is beta(1, 1).")
        if law.a + law.b > MOST_TRIALS:
            raise HyptoolError(f"found {law.text}, but a + b may be at most 1e13.")
    # A shape any nearer to 1 would put an end of the HDI beyond the reach even of logs.
    return law.a.limit_denominator(10**15), law.b.limit_denominator(10**15)


def _expected(text: str, posterior: LogitBeta) -> tuple[float, float | None]:
    from hyptool.estimation.closed_form import closed_form
    from hyptool.estimation.expression import parse_expression

    with located("--expect"):
        f = parse_expression(text)
    a, b, mode = posterior.a, posterior.b, posterior.mode()
    if found := closed_form(f, a, b, mode):
        return found
    from hyptool.estimation.expectation import expectation, value_at  # which loads mpmath

    with located(f"--expect {quoted(text)}"):
        return expectation(f, a, b), None if mode is None else value_at(f, mode)


def _count(value: object) -> int:
    count = parse_count(value)
    if count > MOST_TRIALS:
        raise HyptoolError(f"found {quoted(value)}, but a count may be at most 1e13.")
    return count


def _other_arm(versus: str | tuple[int, int]) -> FlipCounts:
    parts = versus.split("/") if isinstance(versus, str) else versus
    if isinstance(parts, list | tuple) and len(parts) == 2:
        successes, trials = map(_count, parts)
        if successes <= trials:
            return FlipCounts(successes, trials - successes)
    raise HyptoolError(f"found {quoted(versus)}. Give the other arm's successes and trials, like 46/120.")


def _counts(
    file: str | os.PathLike[str] | None,
    successes: int | str | None,
    failures: int | str | None,
    flips: str | Iterable[object] | None,
    column: str | int | None,
    options: ReadOptions,
) -> FlipCounts:
    counted = successes is not None or failures is not None
    if counted + (flips is not None) + (file is not None) != 1:
        raise HyptoolError("give the data in one way: --successes with --failures, or --flips, or a file.")
    if file is not None:
        return read_flips(file, column, options)
    if column is not None:
        raise HyptoolError("--column names a column of a file, but no file is given.")
    if options.where:
        raise HyptoolError("--where picks rows of a file, but no file is given.")
    if flips is not None:
        with located("--flips"):
            return tally(flips)
    if successes is None or failures is None:
        raise HyptoolError("give both --successes and --failures, even if one is 0.")
    with located("--successes"):
        heads = _count(successes)
    with located("--failures"):
        return FlipCounts(heads, _count(failures))

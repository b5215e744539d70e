"""A proportion, estimated the frequentist way and the Bayesian way."""

import os
from collections.abc import Iterable
from typing import Any

from hyptool.errors import HyptoolError, argument, located, quoted
from hyptool.estimation.level import interval_level
from hyptool.estimation.posterior import LogitBeta, clopper_pearson, log_exceeds
from hyptool.estimation.proportion import BetaLaw, OtherArm, ProportionEstimate
from hyptool.numerics.numbers import Probability, parse_number
from hyptool.pipelines.estimate.proportion import (
    posterior_expectation,
    prior_shapes,
    read_counts,
    read_other_arm,
)
from hyptool.tables.read.options import ReadOptions, Where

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
    confidence, (a, b) = interval_level(level), prior_shapes(prior)
    with located(argument("above")):
        threshold = None if above is None else parse_number(above)
        if threshold is not None and not 0 <= threshold <= 1:
            raise HyptoolError(f"found {quoted(above)}, but a proportion is from 0 to 1. Write 0.3 or 30%.")
    with located(argument("versus")):
        arm = None if versus is None else read_other_arm(versus)
    counts = read_counts(file, successes, failures, flips, column, ReadOptions(sheet, decimal, where))
    trials = counts.successes + counts.failures

    posterior = LogitBeta(a + counts.successes, b + counts.failures)
    other = LogitBeta(a + arm.successes, b + arm.failures) if arm else None
    mode = posterior.mode()
    average, shortcut = (None, None) if expect is None else posterior_expectation(expect, posterior)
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

"""The reports of `estimate`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hyptool.errors import worded
from hyptool.numerics.numbers import Probability, format_number

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hyptool.estimation.means import MeanEstimate
    from hyptool.estimation.proportion import BetaLaw, ProportionEstimate

DIGITS = 6


def _digits_to_resolve(low: float, high: float) -> int:
    """Enough to show the width of an interval, however narrow."""
    share = (high - low) / max(abs(low), abs(high), 1e-300)
    return min(15, max(DIGITS, 3 - math.floor(math.log10(share)))) if 0 < share < 1 else DIGITS


def _interval(ends: tuple[float, float]) -> str:
    return " to ".join(format_number(end, _digits_to_resolve(*ends)) for end in ends)


def _chance(p: Probability) -> str:
    """Near certainty is not shown as certainty."""
    if p.log > -1e-300:
        return "1, to 300 digits"
    return f"1 - {format_number(-p.log, 3)}" if p.log > -1e-6 else format_number(p, DIGITS)


def percent(level: float) -> str:
    return f"{format_number(100 * level, 15)}%"


def beta_text(law: "BetaLaw") -> str:
    return f"beta(a={format_number(law.a, 15)}, b={format_number(law.b, 15)})"


def _source(column: str | None, missing: int) -> str:
    return (f" in column {column}" if column else "") + (f", and {missing:,} missing" if missing else "")


def render_proportion(result: "ProportionEstimate") -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Assumed, facts, heading, line

    level, digits = percent(result.level), _digits_to_resolve(*result.credible)

    def number(value: float | None, otherwise: str = "") -> str:
        return otherwise if value is None else format_number(value, digits)

    trials = result.successes + result.failures
    yield heading(f"Successes: {result.successes:,} of {trials:,}{_source(result.column, result.missing)}")
    yield ""
    yield heading("Frequentist: from the data alone")
    yield facts(
        [
            ("MLE", number(result.mle, "none, without data")),
            (f"{level} confidence", f"{_interval(result.confidence)} (Clopper-Pearson)"),
        ]
    )
    yield ""
    prior = beta_text(result.prior)
    yield Assumed(
        heading(f"Bayesian: given the prior {prior}"),
        [
            f"The intervals are at {level}. The confidence interval is Clopper-Pearson's.",
            f"The Bayesian figures assume the prior {prior}. The credible interval has equal tails.",
        ],
    )
    rows = [
        ("Posterior", beta_text(result.posterior)),
        ("Mean", number(result.mean)),
        ("MAP", number(result.map, "not unique")),
        (f"{level} credible", f"{_interval(result.credible)} (equal tails)"),
        (
            f"{level} HDI",
            f"{_interval(result.hdi)} (highest density)" if result.hdi else "no single interval",
        ),
    ]
    if result.above is not None and result.p_above is not None:
        rows.append((f"P(theta > {format_number(result.above, 12)})", _chance(result.p_above)))
    if result.expression is not None:
        rows.append(("f(theta)", result.expression))
        rows.append(("E[f(theta)]", number(result.expect)))
        shortcut = f"{number(result.expect_at_map)} (a shortcut that ignores the uncertainty)"
        rows.append(("f(MAP)", "undefined" if result.expect_at_map is None else shortcut))
    if (arm := result.versus) and result.p_greater is not None:
        rows.append(("Other arm", f"{arm.successes:,} of {arm.successes + arm.failures:,}, same prior"))
        rows.append(("P(theta > other)", _chance(result.p_greater)))
    yield facts(rows)
    for sentence in result.notes:
        yield ""
        yield line(sentence)


def render_mean(result: "MeanEstimate") -> Iterator["RenderableType"]:
    from hyptool.report.terminal import assumed_facts, heading, line

    digits = max(9, _digits_to_resolve(*result.interval) if result.interval else 0)
    blocks = f"{result.blocks:,} random block{'s' * (result.blocks > 1)}, seed {result.seed}"
    yield heading(f"Values: {result.samples:,}{_source(result.column, result.missing)}")
    rows = [
        ("Mean", format_number(result.mean, digits)),
        ("Median of means", f"{format_number(result.median_of_means, digits)} ({blocks})"),
    ]
    if result.interval and result.sd:
        rows.append((f"{percent(result.level)} interval", f"{_interval(result.interval)} (a bound)"))
        sd = format_number(result.sd, DIGITS)
        rows.append(("Assumes", f"independent rows with one mean, and an sd of at most {sd}"))
    else:
        rows.append(("Interval", worded("needs `sd`, a bound on the standard deviation")))
    yield assumed_facts(rows, but=["Mean", "Median of means"])
    yield from map(line, result.notes)

"""The report of `compare`: one comparison in words, or several as a table."""

import math
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from hyptool.comparison.inference import Level
from hyptool.comparison.results import Comparisons
from hyptool.errors import worded
from hyptool.numerics.numbers import Probability, format_number
from hyptool.report.compare_facts import Facts, Findings, confidence, distinguishing_labels
from hyptool.report.terminal import Grid, facts, heading, line

DIGITS = 4
MOST_ROWS = 40  # of several comparisons on a terminal
_STATISTICS = {"z": "z", "mann-whitney": "W"}  # any test with degrees of freedom has t


def render_comparisons(
    results: Comparisons, findings: Findings, assumed: Facts, whole: bool
) -> Iterator[RenderableType]:
    """Yields the report. Unless it must be `whole`, a long table is cut short."""
    for label, text in findings.warnings():
        yield line(f"{label}: {text}", "bold red")
        yield ""
    if len(results) == 1:
        yield from _one(results.first(), findings.level, assumed)
    else:
        yield from _several(results, findings.level, len(results) if whole else MOST_ROWS)
        yield ""
        yield facts(assumed)


def _one(row: dict[str, Any], level: Level, assumed: Facts) -> Iterator[RenderableType]:
    subject = f"{row['treatment']} against {row['control']}"
    if row["column"] not in (None, row["treatment"]):
        subject = f"{row['column']}: {subject}"
    yield heading(", ".join([subject, *(f"{name} = {cell}" for name, cell in row["groups"].items())]))
    yield line(_who_is_ahead(row))
    yield line(_how_sure(row, level))
    yield ""
    digits = _digits_of_means(row)
    arms = [
        [row[arm], _count(row[f"n_{arm}"]), _number(row[f"mean_{arm}"], digits)]
        for arm in ("control", "treatment")
    ]
    yield Grid(["", "n", "rate" if row["test"].startswith("poisson") else "mean"], arms)
    yield ""
    yield facts([*_figures(row, level), *assumed])


def _who_is_ahead(row: dict[str, Any]) -> str:
    treatment, control, difference = row["treatment"], row["control"], row["difference"]
    if row["test"] == "mann-whitney" and not math.isnan(row["statistic"]):
        share = row["statistic"] / (row["n_control"] * row["n_treatment"])
        side = "ahead of" if share > 0.5 else "behind" if share < 0.5 else "level with"
        return f"In rank, {treatment} is {side} {control}: it is larger in {share:.1%} of all pairs."
    if math.isnan(difference):
        return "An arm has no values."
    if difference == 0:
        return f"On average, {treatment} is level with {control}."
    side = "ahead of" if difference > 0 else "behind"
    lift = f" ({_percent(row['lift'])})" if row["mean_control"] > 0 else ""
    return f"On average, {treatment} is {side} {control} by {_number(abs(difference))}{lift}."


def _how_sure(row: dict[str, Any], level: Level) -> str:
    if math.isnan(row["log_pvalue"]):
        return "With too few values, or no spread, there is no test."
    at_alpha = f"at {format_number(level.alpha, 12)} (p = {_p(row['log_pvalue'])})"
    if level.rejects(row["log_pvalue"]):
        return f"That is significant {at_alpha}."
    if level.tail != "two":
        return f"It is not significantly {'larger' if level.tail == 'right' else 'smaller'} {at_alpha}."
    return f"That could be chance: it is not significant {at_alpha}."


def estimates_in_words(row: dict[str, Any], level: Level) -> Facts:
    """Returns the difference and the lift, each with its interval."""
    figures = []
    if not math.isnan(row["difference"]):
        interval = _interval(row["low"], row["high"])
        figures.append(("Difference", _with_interval(_number(row["difference"]), interval, level)))
    if row["mean_control"] > 0 and not math.isnan(row["lift"]):  # over a negative mean it would mislead
        interval = _lift_interval(row["lift_low"], row["lift_high"])
        figures.append(("Lift", _with_interval(_percent(row["lift"]), interval, level)))
    return figures


def _figures(row: dict[str, Any], level: Level) -> Facts:
    figures = estimates_in_words(row, level)
    if not math.isnan(row["df"]):
        figures.append(("Statistic", f"t = {_number(row['statistic'])}, df = {_number(row['df'])}"))
    elif row["test"] in _STATISTICS and not math.isnan(row["statistic"]):
        digits = 15 if row["test"] == "mann-whitney" else DIGITS
        figures.append(("Statistic", f"{_STATISTICS[row['test']]} = {_number(row['statistic'], digits)}"))
    if row["log_p_split"] is not None:
        figures.append(("Split", f"p_split = {_p(row['log_p_split'])}, for the arms' sizes against the plan"))
    return figures


def _several(results: Comparisons, level: Level, most: int) -> Iterator[RenderableType]:
    title, labels = distinguishing_labels(results)
    of_lift = results.test[0].startswith("poisson")
    header = [
        *labels,
        "difference",
        "lift",
        f"{confidence(level)} interval{' of lift' if of_lift else ''}",
        "p",
    ]
    rows = []
    for index in range(min(most, len(results))):
        if of_lift:
            interval = _lift_interval(results.lift_low[index], results.lift_high[index])
        else:
            interval = _interval(results.low[index], results.high[index])
        rows.append(
            [
                *(cells[index] for cells in labels.values()),
                _number(results.difference[index]),
                _percent(results.lift[index]) if results.mean_control[index] > 0 else "NA",
                interval or "NA",
                _p(results.log_pvalue[index]),
            ]
        )
    yield heading(title)
    yield Grid(header, rows, text_columns=len(labels))
    if len(results) > most:
        yield line(
            worded("{:,} more: add `output='FILE'` or `format='csv'` for all.", len(results) - most), "dim"
        )


def _digits_of_means(row: dict[str, Any]) -> int:
    """Returns enough digits to show the difference between the means, however large they are."""
    share = abs(row["difference"]) / max(abs(row["mean_control"]), abs(row["mean_treatment"]), 1e-300)
    return min(15, DIGITS - math.floor(math.log10(share))) if 0 < share < 1 else DIGITS


def _number(value: float, digits: int = DIGITS) -> str:
    """Returns the value to so many significant digits, but never with whole digits rounded to 0."""
    if math.isnan(value):
        return "NA"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else format_number(value, digits)


def _count(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.15g}"


def _percent(value: float) -> str:
    if not math.isfinite(value):
        return _number(value)
    return f"{'+' if value > 0 else ''}{_number(100 * value, DIGITS - 1)}%"


def _p(log_p: float) -> str:
    return "NA" if math.isnan(log_p) else format_number(Probability.from_log(log_p), DIGITS - 1)


def _interval(low: float, high: float) -> str | None:
    if math.isnan(low):
        return None
    share = (high - low) / max(abs(low), abs(high), 1e-300)
    digits = min(15, max(DIGITS, 2 - math.floor(math.log10(share)))) if 0 < share < 1 else DIGITS
    return f"{_number(low, digits)} to {_number(high, digits)}"


def _lift_interval(low: float, high: float) -> str | None:
    if math.isnan(low):
        return None
    return "unbounded" if math.isinf(low) and math.isinf(high) else f"{_percent(low)} to {_percent(high)}"


def _with_interval(estimate: str, interval: str | None, level: Level) -> str:
    return f"{estimate}, {confidence(level)} interval {interval}" if interval else estimate

"""The report on control charts: their run lengths and delays side by side, and what `--explain` adds."""

import math
from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart import has_goal, wanted_run_length
from hyptool.decision.streams.chart_design import ChartDesign
from hyptool.decision.streams.ewma import Ewma
from hyptool.decision.streams.laws import side_of_h1
from hyptool.decision.streams.limit_text import DIGITS_ON_COUNTS
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.numbers import format_number
from hyptool.report.designs.boundaries import digits_for
from hyptool.report.designs.llr_meaning import render_formula
from hyptool.report.notation import duration, false_alarms, figure
from hyptool.report.terminal import Grid, assumption, facts, heading

METHODS = {
    "exact": "exact",
    "numerical": "computed numerically",
    "bound": "worst cases over all laws with these moments, so the true run length is no shorter",
    "clt": "approximate: a step is treated as normal (central limit theorem)",
}
REASONS = {
    "cusum": "S is the most evidence for H1 in any stretch of steps that ends now. On log L, no rule with "
    "this run length has a shorter worst-case delay.",
    "shiryaev-roberts": "R adds up L over every stretch of steps that ends now. No rule with this run length "
    "is quicker, on average, for a change long after the start, if it restarts after each false alarm.",
    "ewma": "z is an average in which each older step counts less. A small weight suits a small shift.",
    "shewhart": "It has no memory, so it is quick for a large shift and slow for a small one.",
}
WALK_METHOD = (
    "The mean steps to the alarm from each value s of the statistic obey A(s) = 1 + E[A(next value); no "
    "alarm]. That equation is solved on ever finer grids until they agree, and the figure is A(0)."
)
GEOMETRIC_METHOD = "Each step alarms with the same chance p, so the mean number of steps is 1 / p."
OFF_TARGET = 1e-3  # relative; a run length further than this above its target is remarked on


def render_charts(result: Designs[ChartDesign]) -> Iterator[RenderableType]:
    designs, problem = result.designs, result.problem
    titles = {"run_length": "Run length", "delay": "Delay", "steady_delay": "Steady delay"}
    if problem.stream.horizon:
        titles["p_fa"] = f"P_FA in {int(problem.stream.horizon):,}"
    shown = [key for key in titles if any(getattr(design, key) is not None for design in designs)]
    rows = [
        [each.rule, each.alarm, *(figure(getattr(each, key), each.relative_error) for key in shown)]
        for each in designs
    ]
    yield from ("", Grid(["Rule", "Alarm when", *(titles[key] for key in shown)], rows, 2))
    yield from ("", heading("The statistics, which start at 0"))
    yield facts((design.rule, design.statistic + _handbook(design)) for design in designs)
    if any(design.chart.on_ratio and design.k is None for design in designs):
        yield from render_formula(problem.model, "log L")
    if problem.rate is not None:
        yield from ("", heading("In time, on average"))
        yield facts((design.rule, _times(design, float(problem.rate), problem)) for design in designs)
    yield ""
    yield from map(assumption, _notes(problem, designs))


def _handbook(design: ChartDesign) -> str:
    """Return the chart in the units of x, if its statistic is in others."""
    if design.h is None or not design.chart.has_memory:
        return ""
    if isinstance(design.chart, Ewma):
        mean, sd = design.chart.mean, design.chart.long_run_sd
        digits = digits_for(mean, sd) + 1
        limits = sorted(mean + sd * limit for limit in design.chart.boundaries())
        where = " or ".join(format_number(limit, digits) for limit in limits)
        return f". The moving average of the readings alarms at {where}"
    if design.k is None or not design.chart.on_ratio:
        return ""
    model = design.chart.model
    # On counts, a rounded k or h could fall on the other side of a value that the sum can take.
    k_digits, h_digits = (DIGITS_ON_COUNTS + 2, DIGITS_ON_COUNTS) if model.discrete else (8, 6)
    x, k, h = model.statistic.name, format_number(design.k, k_digits), format_number(design.h, h_digits)
    step = f"k - {x}" if design.tail == Tail.LEFT else f"{x} - k"
    of_step = "" if design.tail == Tail.TWO else f" of {step}"
    return f". This is the handbook's CUSUM{of_step}, with k = {k} and h = {h}"


def _times(design: ChartDesign, rate: float, problem: Problem) -> str:
    false_alarm = false_alarms(design.run_length / rate, problem.alpha_unit, problem.rate_unit)
    if design.steady_delay is None or design.steady_delay == math.inf:
        return false_alarm
    delay = duration(design.steady_delay / rate, problem.rate_unit).removeprefix("every ")
    return f"{false_alarm}; a change noticed after {delay if ' ' in delay else f'1 {delay}'}"


def _notes(problem: Problem, designs: Sequence[ChartDesign]) -> Iterator[str]:
    samples = int(problem.model.samples)
    step = "one observation" if samples == 1 else f"a group of {samples:,} observations"
    yield f"A step is {step}, and steps are independent. Run length: the mean steps to a false alarm."
    delays = {design.rule: design.steady_delay for design in designs if design.steady_delay is not None}
    if delays:
        yield (
            "Delay: the mean steps to the alarm if H1 holds from the first. Steady delay: if H1 begins after "
            "a long spell without an alarm."
        )
    for design in designs:
        if design.delay is not None and design.steady_delay is None:
            yield f"{design.rule} has no steady delay: its statistic rises at every step until it alarms."
    if problem.stream.limit is not None:
        instead = ", in place of the run length that the spec asks for" if has_goal(problem) else ""
        yield f"The spec's limit is evaluated{instead}."
    elif has_goal(problem):
        target = float(wanted_run_length(problem))
        if longer := [each.rule for each in designs if each.run_length > target * (1 + OFF_TARGET)]:
            yield f"For {' and '.join(longer)}, no limit gives a run length of exactly {figure(target)}."
        if len(delays) > 1:
            yield f"After a long quiet spell, {min(delays, key=delays.__getitem__)} notices H1 soonest."
    two_sided = [design.rule for design in designs if design.tail == Tail.TWO]
    if 0 < len(two_sided) < len(designs):
        yield f"Only {' and '.join(two_sided)} would also notice a change the other way. tail sets the sides."
    if silent := [design.rule for design in designs if design.delay == math.inf]:
        yield f"Even under H1, {' and '.join(silent)} would never alarm."
    for method in dict.fromkeys(design.method for design in designs):
        using = [design for design in designs if design.method == method]
        subject = (
            "Figures" if len(using) == len(designs) else f"For {', '.join(d.rule for d in using)}, figures"
        )
        error = max(design.relative_error for design in using)
        accuracy = f", to a relative error of {format_number(error, 1)}" if method == "numerical" else ""
        yield f"{subject} are {METHODS[method]}{accuracy}."


def explain_charts(result: Designs[ChartDesign]) -> Iterator[RenderableType]:
    for design in result.designs:
        yield from ("", heading(f"{design.rule}: {CRITERIA[design.rule].summary}"))
        yield facts(_derivation(result.problem, design))


def _derivation(problem: Problem, design: ChartDesign) -> Iterator[tuple[str, str]]:
    chart, error = design.chart, design.relative_error
    yield "Why", REASONS[design.rule]
    yield "Statistic", design.statistic
    if chart.on_ratio and design.k is not None and design.h and design.limit:
        x, k = chart.model.statistic.name, format_number(design.k, 8)
        step = f"{k} - {x}" if side_of_h1(chart.model) < 0 else f"{x} - {k}"
        yield "log L", f"{format_number(design.limit / design.h, 6)} * ({step.replace('- -', '+ ')})"
    if problem.stream.limit is None and has_goal(problem):
        target = figure(float(wanted_run_length(problem)))
        yield "Alarm when", f"{design.alarm}: the lowest limit whose run length reaches {target}"
    else:
        yield "Alarm when", f"{design.alarm}, as given"
    yield "Method", WALK_METHOD if chart.has_memory else GEOMETRIC_METHOD
    yield "Under H0", f"{figure(design.run_length, error)} steps"
    if design.delay is not None:
        yield "Under H1", f"{figure(design.delay, error)} steps"
    if design.steady_delay is not None and chart.has_memory:
        yield (
            "Steady delay",
            f"{figure(design.steady_delay, error)} steps: A(s) under H1, averaged over the law of s after a "
            "long time under H0 without an alarm",
        )

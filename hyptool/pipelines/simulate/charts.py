"""Monte Carlo run lengths of control charts, through the code that `monitor` runs.

A chart restarts after each alarm, so the gaps between its alarms on one long stream are independent runs.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.results import Checked, SimulatedChart
from hyptool.decision.streams.chart import ControlChart
from hyptool.decision.streams.chart_design import ChartDesign
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.pipelines.simulate.checks import MOST_DRAWS, MeanLength, check_trials, checked_chance
from hyptool.pipelines.simulate.drawing import block_size, check_drawable
from hyptool.progress import progress

SHORTER = "Simulate a shorter run_length or a lower limit."


def simulate_charts(
    problem: Problem, designs: Sequence[ChartDesign], trials: int, seed: int, level: Fraction
) -> list[SimulatedChart]:
    """Return each chart's figures beside their means over `trials` runs, with intervals at `level`."""
    with located(problem.source):
        check_drawable(problem.model, range(2 if problem.model.has_h1 else 1))
        for design in designs:
            check_trials(design.rule, problem.model, _steps_per_trial(design), trials, SHORTER)
        with progress("Simulating", trials * sum(map(_steps_per_trial, designs))) as advance:
            return [_simulated(problem, design, trials, seed, level, advance) for design in designs]


def _steps_per_trial(design: ChartDesign) -> float:
    return design.run_length + (design.delay or 0)


def _simulated(
    problem: Problem,
    design: ChartDesign,
    trials: int,
    seed: int,
    level: Fraction,
    advance: Callable[[float], None],
) -> SimulatedChart:
    horizon = float(problem.stream.horizon or 0)

    def mean_length(hypothesis: int, exact: float) -> tuple[Checked, int]:
        """Return the check of the mean run, and the number of runs that ended within the horizon."""
        mean, early = MeanLength(exact), 0
        for lengths in _run_lengths(design.chart, hypothesis, trials, seed, advance):
            mean.add(lengths)
            early += int(np.count_nonzero(lengths <= horizon))
        return mean.checked(level, design.relative_error), early

    run_length, early = mean_length(0, design.run_length)
    delay = None if design.delay is None else mean_length(1, design.delay)[0]
    p_fa = None if design.p_fa is None else checked_chance(design.p_fa, early, trials, level)
    return SimulatedChart(design.rule, design.method, run_length, delay, p_fa)


def _run_lengths(
    chart: ControlChart, hypothesis: int, trials: int, seed: int, advance: Callable[[float], None]
) -> Iterator[Array]:
    """Yield, some at a time, the lengths of the first `trials` runs under the hypothesis."""
    model, rule = chart.model, chart.running(restart=True)
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(hypothesis,)))
    block = block_size(model, 1)
    last_alarm = 0
    while trials:
        if rule.samples * int(model.samples) > 3 * MOST_DRAWS:
            raise HyptoolError("the chart alarms far less often than its design says. Use exact laws.")
        steps = _drawn_steps(chart, hypothesis, random, block)
        before = rule.samples
        alarms = (before + 1 + np.flatnonzero(rule.alarms(rule.observe(steps))))[:trials]
        advance(block)
        if len(alarms):
            yield np.diff(alarms, prepend=last_alarm)
            last_alarm = int(alarms[-1])
            trials -= len(alarms)


@ignore_float_errors
def _drawn_steps(chart: ControlChart, hypothesis: int, random: np.random.Generator, count: int) -> Array:
    model = chart.model
    steps = chart.steps(chart.terms(model.draw(hypothesis, random, count * int(model.samples))))
    if np.isnan(steps).any():
        raise HyptoolError("a random draw is beyond what doubles can hold, so the chart cannot be simulated.")
    return steps

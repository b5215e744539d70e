"""Monte Carlo errors and mean samples of plans: many runs side by side, through `monitor`'s own rule."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.results import SimulatedPlan
from hyptool.decision.streams.plan import SamplingPlan
from hyptool.decision.streams.plan_design import PlanDesign
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, Random, ignore_float_errors
from hyptool.pipelines.simulate.checks import MeanLength, check_trials, checked_chance
from hyptool.pipelines.simulate.drawing import block_size, blocks, check_drawable
from hyptool.progress import progress
from hyptool.sequential.plans import FOR_H0, FOR_H1, GO_ON, running_sums


def simulate_plans(
    problem: Problem, designs: Sequence[PlanDesign], trials: int, seed: int, level: Fraction
) -> list[SimulatedPlan]:
    """Return each plan's figures beside their estimates from `trials` runs, with intervals at `level`."""
    hypotheses = range(2 if problem.model.has_h1 else 1)
    with located(problem.source):
        check_drawable(problem.model, hypotheses)
        for design in designs:
            steps = _steps_at_once(design) * len(hypotheses)
            check_trials(design.rule, problem.model, steps, trials, "Simulate a plan with fewer samples.")
        with progress("Simulating", trials * len(hypotheses) * len(designs)) as advance:
            return [_simulated(design, trials, seed, level, advance) for design in designs]


def _steps_at_once(design: PlanDesign) -> int:
    """Return how many steps to draw for each run that is under way. A lot's are all drawn together."""
    if design.plan.from_lot and design.max_samples:
        return design.max_samples
    return math.ceil(max(design.expected_samples_h0, design.expected_samples_h1 or 0))


def _simulated(
    design: PlanDesign, trials: int, seed: int, level: Fraction, advance: Callable[[float], None]
) -> SimulatedPlan:
    plan, steps = design.plan, _steps_at_once(design)
    means = [MeanLength(mean) for mean in (design.expected_samples_h0, design.expected_samples_h1) if mean]
    errors = [0, 0]
    runs_at_once = block_size(plan.model.with_samples(plan.model.samples * steps), trials)
    for hypothesis, runs, random in blocks([trials] * len(means), runs_at_once, seed):
        decisions, lengths = _runs(plan, hypothesis, random, runs, steps)
        errors[hypothesis] += int(np.count_nonzero(decisions == (FOR_H0 if hypothesis else FOR_H1)))
        means[hypothesis].add(lengths)
        advance(runs)
    unseen = design.max_samples if design.stages and design.max_samples else 1
    h0, *h1 = (mean.checked(level, design.relative_error, unseen) for mean in means)
    p_fa = checked_chance(design.p_fa, errors[0], trials, level)
    p_miss = None if design.p_miss is None else checked_chance(design.p_miss, errors[1], trials, level)
    return SimulatedPlan(design.rule, design.method, p_fa, p_miss, h0, h1[0] if h1 else None)


@ignore_float_errors
def _runs(plan: SamplingPlan, hypothesis: int, random: Random, runs: int, steps: int) -> tuple[Array, Array]:
    """Return the decision and the length of each run. Those under way draw `steps` more, until none is."""
    rule = plan.running()
    decisions, lengths = [], []
    sums, before = np.zeros(runs), 0
    while len(sums):
        drawn = {name: x.ravel() for name, x in plan.draw(hypothesis, random, len(sums), steps).items()}
        new_steps = plan.steps(plan.terms(drawn))
        if np.isnan(new_steps).any():
            raise HyptoolError(
                "a random draw is beyond what doubles can hold, so the plan cannot be simulated."
            )
        paths = running_sums(sums, new_steps.reshape(len(sums), steps))
        decided = rule.decisions(before, paths)
        first = (decided != GO_ON).argmax(axis=1)
        at_first = decided[np.arange(len(sums)), first]
        stopped = at_first != GO_ON
        decisions.append(at_first[stopped])
        lengths.append(before + 1 + first[stopped])
        sums, before = paths[~stopped, -1], before + steps
    return np.concatenate(decisions), np.concatenate(lengths)

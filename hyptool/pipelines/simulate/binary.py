"""Monte Carlo estimates of each binary rule's error rates, with Clopper-Pearson intervals."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.applied import applied_rule
from hyptool.decision.design import Design
from hyptool.decision.problem import Problem
from hyptool.decision.results import SimulatedDesign
from hyptool.errors import located
from hyptool.pipelines.simulate.checks import checked_chance
from hyptool.pipelines.simulate.drawing import block_size, blocks, check_drawable
from hyptool.progress import progress
from hyptool.tables.parallel import ordered_map


def simulate_binary(
    problem: Problem, designs: Sequence[Design], trials: int, seed: int, level: Fraction
) -> tuple[SimulatedDesign, ...]:
    """Return each design's error rates in `trials` samples per hypothesis, with intervals at `level`."""
    model = problem.model
    hypotheses = range(2 if any(each.p_miss is not None for each in designs) else 1)
    with located(problem.source):
        check_drawable(model, hypotheses)
        step = block_size(model, trials * len(hypotheses))
        rules = [applied_rule(problem, each.rule, each) for each in designs]
    statistics = {each.statistic for each in rules}

    def run(block: tuple[int, int, np.random.Generator]) -> tuple[int, int, list[int]]:
        hypothesis, size, random = block
        observations = model.draw(hypothesis, random, (size, int(model.samples)))
        flips = random.random(size if any(each.randomize for each in designs) else 0)
        values = {name: model.statistic_named(name).of_samples(observations) for name in statistics}
        alarms = (each.alarms(values[each.statistic], lambda _: flips) for each in rules)
        return hypothesis, size, [int(np.count_nonzero(alarm)) for alarm in alarms]

    alarms = np.zeros((2, len(designs)), np.int64)
    with located(problem.source), progress("Simulating", trials * len(hypotheses)) as advance:
        for hypothesis, size, raised in ordered_map(run, blocks([trials] * len(hypotheses), step, seed)):
            alarms[hypothesis] += raised
            advance(size)
    return tuple(
        _compared(each, int(false_alarms), trials - int(hits), trials, level)
        for each, (false_alarms, hits) in zip(designs, alarms.T, strict=True)
    )


def _compared(
    design: Design, false_alarms: int, misses: int, trials: int, level: Fraction
) -> SimulatedDesign:
    p_fa = checked_chance(design.p_fa, false_alarms, trials, level)
    p_miss = None if design.p_miss is None else checked_chance(design.p_miss, misses, trials, level)
    return SimulatedDesign(design.rule, design.method, p_fa, p_miss)

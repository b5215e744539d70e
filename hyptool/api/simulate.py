"""`hyptool.simulate`."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from hyptool.api.design import design
from hyptool.decision.applied import applied_rule
from hyptool.decision.design import Design, left_out_notes
from hyptool.decision.detector import sample_statistics
from hyptool.decision.results import Checked, SimulatedDesign, Simulation
from hyptool.errors import located
from hyptool.estimation.posterior import clopper_pearson
from hyptool.numerics.numbers import Probability, parse_count, parse_level
from hyptool.pipelines.drawing import block_size, blocks, check_drawable
from hyptool.progress import progress
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec
from hyptool.tables.parallel import ordered_map


def simulate(
    spec: Spec,
    trials: int | str = 100_000,
    rule: str | Iterable[str] | None = None,
    set: Settings = (),
    seed: int | str = 0,
    level: float | str = 0.999,
) -> Simulation:
    """Each rule's errors on random raw observations, beside the computed ones. The rules share the draws."""
    with located("--trials"):
        count = parse_count(trials, 1)
    with located("--seed"):
        start = parse_count(seed)
    with located("--level"):
        confidence = parse_level(level)
    designed = design(spec, rule, set)
    model, designs = designed.problem.model, designed.designs
    hypotheses = range(2 if any(each.p_miss is not None for each in designs) else 1)
    with located(designed.problem.source):
        check_drawable(model, hypotheses)
        step = block_size(model, count * len(hypotheses))
        rules = [applied_rule(designed.problem, each.rule, each) for each in designs]
    statistics = {each.statistic for each in rules}

    def run(block: tuple[int, int, np.random.Generator]) -> tuple[int, int, list[int]]:
        hypothesis, size, random = block
        observations = model.draw(hypothesis, random, (size, int(model.samples)))
        flips = random.random(size if any(each.randomize for each in designs) else 0)
        values = {name: sample_statistics(model, name, observations) for name in statistics}
        alarms = (each.alarms(values[each.statistic], lambda _: flips) for each in rules)
        return hypothesis, size, [int(np.count_nonzero(alarm)) for alarm in alarms]

    alarms = np.zeros((2, len(designs)), np.int64)
    with located(designed.problem.source), progress("Simulating", count * len(hypotheses)) as advance:
        for hypothesis, size, raised in ordered_map(run, blocks([count] * len(hypotheses), step, start)):
            alarms[hypothesis] += raised
            advance(size)
    simulated = tuple(
        _compared(each, int(false_alarms), count - int(hits), count, confidence)
        for each, (false_alarms, hits) in zip(designs, alarms.T, strict=True)
    )
    return Simulation(
        name=designed.name,
        trials=count,
        seed=start,
        level=float(confidence),
        designs=simulated,
        understood=designed.understood,
        left_out=designed.left_out,
        notes=left_out_notes(designed.left_out),
    )


def _compared(
    design: Design, false_alarms: int, misses: int, trials: int, level: Fraction
) -> SimulatedDesign:
    def checked(exact: Probability, errors: int) -> Checked:
        low, high = clopper_pearson(errors, trials - errors, level)
        return Checked(exact, errors / trials, low, high, errors, low <= exact <= high)

    p_miss = None if design.p_miss is None else checked(design.p_miss, misses)
    return SimulatedDesign(design.rule, design.method, checked(design.p_fa, false_alarms), p_miss)

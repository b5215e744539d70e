"""The confusion matrix of a rule with several choices, checked on random raw observations."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from hyptool.decision.choices.chooser import Chooser
from hyptool.decision.choices.design import ChoiceDesign
from hyptool.decision.choices.simulated import VALUES_AT_ONCE
from hyptool.decision.problem import Problem
from hyptool.decision.results import Checked, SimulatedChoices
from hyptool.errors import located
from hyptool.numerics.exact import Array
from hyptool.pipelines.simulate.checks import checked_chance
from hyptool.pipelines.simulate.drawing import block_size, blocks, check_drawable
from hyptool.progress import progress
from hyptool.tables.parallel import ordered_map


def simulate_choices(
    problem: Problem, designs: Sequence[ChoiceDesign], trials: int, seed: int, level: Fraction
) -> tuple[SimulatedChoices, ...]:
    """Return how often each choice is made in `trials` samples per hypothesis, with intervals at `level`."""
    model = problem.model
    hypotheses = len(model.hypothesis_names)
    with located(problem.source):
        check_drawable(model, range(hypotheses))
        step = block_size(model, trials * hypotheses)
    if not model.sufficient_statistic:  # then each observation has a likelihood under every hypothesis
        step = max(1, min(step, VALUES_AT_ONCE // (hypotheses * int(model.samples))))
    choosers = [Chooser(problem, design.rule, design.partition) for design in designs]

    def run(block: tuple[int, int, np.random.Generator]) -> tuple[int, int, list[Array]]:
        hypothesis, size, random = block
        observations = model.draw(hypothesis, random, (size, int(model.samples)))
        counted = [
            np.bincount(np.maximum(each.of_samples(observations), 0), minlength=len(each.table.choices))
            for each in choosers
        ]
        return hypothesis, size, counted

    counts = [np.zeros((hypotheses, len(design.shares)), np.int64) for design in designs]
    with located(problem.source), progress("Simulating", trials * hypotheses) as advance:
        for hypothesis, size, counted in ordered_map(run, blocks([trials] * hypotheses, step, seed)):
            for total, part in zip(counts, counted, strict=True):
                total[hypothesis] += part
            advance(size)
    return tuple(
        _compared(design, total, trials, level) for design, total in zip(designs, counts, strict=True)
    )


def _compared(design: ChoiceDesign, counts: Array, trials: int, level: Fraction) -> SimulatedChoices:
    @cache  # a large matrix has few different counts
    def interval(events: int, out_of: int) -> Checked:
        return checked_chance(0, events, out_of, level)

    def checked(designed: float, events: int) -> Checked:
        found = interval(events, trials)
        low = high = designed
        if own_trials := design.partition.trials:  # the design is an estimate too
            own = interval(round(designed * own_trials), own_trials)
            low, high = own.low, own.high
        return replace(found, exact=designed, agrees=found.low <= high and low <= found.high)

    confusion = {
        truth: {choice: checked(p, events) for (choice, p), events in zip(row.items(), counted, strict=True)}
        for (truth, row), counted in zip(design.confusion.items(), counts.tolist(), strict=True)
    }
    return SimulatedChoices(design.rule, design.method, confusion)

"""Monte Carlo errors of a test of two arms: random experiments, each tested by `compare`'s own code."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import TESTS_OF_MOMENTS
from hyptool.decision.arms.design import ArmsDesign
from hyptool.decision.arms.model import TwoArms, arms_of
from hyptool.decision.problem import Problem
from hyptool.decision.results import SimulatedDesign
from hyptool.errors import located
from hyptool.numerics.exact import Random
from hyptool.pipelines.simulate.checks import checked_chance
from hyptool.pipelines.simulate.drawing import block_size, blocks, check_drawable
from hyptool.progress import progress
from hyptool.tables.parallel import ordered_map

FEWEST_PER_BLOCK = 2000  # experiments; with fewer, calling the test would take most of the time


def simulate_arms(
    problem: Problem, designs: Sequence[ArmsDesign], trials: int, seed: int, level: Fraction
) -> list[SimulatedDesign]:
    """Return the test's errors in `trials` experiments under each hypothesis, with intervals at `level`."""
    model, (design,) = arms_of(problem), designs
    with located(problem.source):
        check_drawable(model, range(2))
        values_per_arm = 1 if model.is_bernoulli or model.is_normal else sum(model.sizes) // 2
        at_once = block_size(model.with_samples(values_per_arm), 2 * trials)

    def run(block: tuple[int, int, Random]) -> tuple[int, int, int]:
        hypothesis, experiments, random = block
        truth = model.under(hypothesis)
        counts = [min(at_once, experiments - start) for start in range(0, experiments, at_once)]
        control, treatment = (
            Moments.concatenated([_random_arms(truth, arm, count, random) for count in counts])
            for arm in range(2)
        )
        log_pvalues = TESTS_OF_MOMENTS[design.test](control, treatment, design.level).log_pvalue
        return hypothesis, experiments, int(np.count_nonzero(design.level.rejects(log_pvalues)))

    rejections = [0, 0]
    with located(problem.source), progress("Simulating", 2 * trials) as advance:
        work = blocks([trials, trials], max(at_once, FEWEST_PER_BLOCK), seed)
        for hypothesis, experiments, rejected in ordered_map(run, work):
            rejections[hypothesis] += rejected
            advance(experiments)
    p_fa = checked_chance(design.p_fa, rejections[0], trials, level, design.margin("p_fa"))
    p_miss = checked_chance(design.p_miss, trials - rejections[1], trials, level, design.margin("p_miss"))
    return [SimulatedDesign(design.rule, design.method, p_fa, p_miss)]


def _random_arms(model: TwoArms, arm: int, experiments: int, random: Random) -> Moments:
    """Return one arm of each experiment. Rates and normal arms need only their sufficient statistics."""
    size = model.sizes[arm]
    if model.is_bernoulli:
        successes = random.binomial(size, float(model.mean(arm)), experiments)
        return Moments.of_counts(successes, np.full(experiments, size))
    if model.is_normal:  # in the control's sds from its mean, which changes no t statistic
        mean, sd = arm * model.difference / model.sd(0), model.sd(arm) / model.sd(0)
        means = random.normal(mean, sd / size**0.5, experiments)
        return Moments.of_normal(size, means, sd**2 * random.chisquare(size - 1, experiments))
    return Moments.of_rows(model.law(arm).draw(random, (experiments, size)))

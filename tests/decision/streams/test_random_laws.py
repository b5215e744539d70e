"""Every rule for streams against a simulation on SciPy's laws, over seeded random pairs of laws.

The simulation is written from each rule's definition, and shares no code with `monitor`.
"""

import math
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import hyptool

RUNS = 10_000
LONGEST_RUN = 1000  # that is simulated; a chart may never alarm, if only H1 can raise it
RUN_LENGTH = 30
QUIET_SPELL = 50  # steps, after which a chart's state has settled
STANDARD_ERRORS = 4.5
ROUNDING = 1e-9  # a statistic this near a limit has reached it

# Each family, from one parameter between 0.8 and 3: as a spec writes it, and in SciPy.
FAMILIES = [
    lambda a: (f"normal({a}, 1)", stats.norm(a)),
    lambda a: (f"normal(1, {a})", stats.norm(1, a)),
    lambda a: (f"laplace({a}, 1)", stats.laplace(a)),
    lambda a: (f"t(5, {a}, 1)", stats.t(5, a)),
    lambda a: (f"gamma({a}, 1)", stats.gamma(a)),
    lambda a: (f"exponential({a})", stats.expon(scale=1 / a)),
    lambda a: (f"lognormal({a} / 2, 0.5)", stats.lognorm(0.5, scale=math.exp(a / 2))),
    lambda a: (f"beta({a}, 2)", stats.beta(a, 2)),
    lambda a: (f"uniform(0, {a})", stats.uniform(0, a)),
    lambda a: (f"poisson({a})", stats.poisson(a)),
    lambda a: (f"binomial(6, {a} / 5)", stats.binom(6, a / 5)),
    lambda a: (f"bernoulli({a} / 5)", stats.bernoulli(a / 5)),
]


class Case(NamedTuple):
    spec: dict
    laws: tuple
    random: np.random.Generator

    @property
    def discrete(self):
        return hasattr(self.laws[0], "pmf")

    def draw(self, hypothesis, runs):
        return self.laws[hypothesis].rvs((self.spec["samples"], runs), random_state=self.random)

    def reading(self, hypothesis, runs):
        """A step's x: the sum of counts, or else the mean."""
        x = self.draw(hypothesis, runs)
        return x.sum(axis=0) if self.discrete else x.mean(axis=0)

    def moments_of_reading(self, hypothesis):
        law, samples = self.laws[hypothesis], self.spec["samples"]
        scale = samples if self.discrete else 1
        return scale * law.mean(), scale * law.std() / math.sqrt(samples)

    def log_ratio(self, hypothesis, runs):
        x = self.draw(hypothesis, runs)
        h0, h1 = (law.logpmf(x) if self.discrete else law.logpdf(x) for law in self.laws)
        return (h1 - h0).sum(axis=0)

    def design(self, rule, **keys):
        return hyptool.design(self.spec | {"rule": rule} | keys)[rule]


def random_case(seed, samples=1):
    random = np.random.default_rng(seed)
    low = random.uniform(0.8, 1.2)
    parameters = random.permutation([low, low * random.uniform(1.8, 2.5)])
    (h0, law0), (h1, law1) = (FAMILIES[seed % len(FAMILIES)](round(float(a), 2)) for a in parameters)
    return Case({"h0": h0, "h1": h1, "samples": samples}, (law0, law1), random)


def some_cases(first):
    """Every third family, from this one on, so that the tests stay quick. The last case has groups."""
    seeds = range(first, len(FAMILIES), 3)
    return pytest.mark.parametrize(("seed", "samples"), [*((seed, 1) for seed in seeds), (9 + first, 2)])


def assert_is_mean(value, sample, design):
    spread = max(sample.std(), 1 / math.sqrt(len(sample)))  # a rare outcome may be unseen
    allowed = STANDARD_ERRORS * spread / math.sqrt(len(sample)) + value * design.relative_error
    assert abs(value - sample.mean()) <= allowed


def check_chart(design, update, alarms, horizon=10):
    """`update` takes the states and the hypothesis, and returns the states one step later."""

    def lengths(states, hypothesis):
        ended = []
        while len(states):
            states = update(states, hypothesis)
            going_on = ~alarms(states)
            ended.append(len(states) - going_on.sum())
            states = states[going_on]
        return np.repeat(1 + np.arange(len(ended)), ended)

    start = np.zeros(RUNS)
    if design.run_length < LONGEST_RUN:
        quiet = lengths(start, 0)
        assert_is_mean(design.run_length, quiet, design)
        assert_is_mean(design.p_fa, quiet <= horizon, design)
    if design.delay > LONGEST_RUN:  # a chart on x can be all but blind to a fall in spread
        return
    assert_is_mean(design.delay, lengths(start, 1), design)
    settled = start
    for _ in range(QUIET_SPELL):
        settled = update(settled, 0)
        settled = settled[~alarms(settled)]
    assert_is_mean(design.steady_delay, lengths(settled, 1), design)


def chart_design(case, rule, **keys):
    design = case.design(rule, run_length=RUN_LENGTH, horizon=10, **keys)
    assert design.run_length >= RUN_LENGTH
    return design


@some_cases(0)
def test_cusum(seed, samples):
    case = random_case(seed, samples)
    design = chart_design(case, "cusum")
    check_chart(
        design,
        lambda s, hypothesis: np.maximum(0, s + case.log_ratio(hypothesis, len(s))),
        lambda s: s >= design.limit * (1 - ROUNDING),
    )


@some_cases(1)
def test_cusum_with_a_reference(seed, samples):
    case = random_case(seed, samples)
    (mean, sd), (changed, _) = map(case.moments_of_reading, (0, 1))
    side = -1 if changed < mean else 1
    k = round(float(mean + side * sd / 4), 2)
    design = chart_design(case, "cusum", reference=k)
    check_chart(
        design,
        lambda s, hypothesis: np.maximum(0, s + side * (case.reading(hypothesis, len(s)) - k)),
        lambda s: s >= design.limit * (1 - ROUNDING),
    )


@some_cases(1)
def test_shiryaev_roberts(seed, samples):
    case = random_case(seed, samples)
    design = chart_design(case, "shiryaev-roberts")
    check_chart(
        design,
        lambda r, hypothesis: (1 + r) * np.exp(case.log_ratio(hypothesis, len(r))),
        lambda r: r >= design.limit * (1 - ROUNDING),
    )


@some_cases(2)
def test_ewma(seed, samples):
    case = random_case(seed, samples)
    weight = round(case.random.uniform(0.1, 0.5), 2)
    design = chart_design(case, "ewma", weight=weight)
    mean, sd = case.moments_of_reading(0)
    limit = design.limit * sd * math.sqrt(weight / (2 - weight))
    distance = {"left": np.negative, "right": np.positive, "two": np.abs}[design.tail]
    check_chart(
        design,
        lambda z, hypothesis: (1 - weight) * z + weight * (case.reading(hypothesis, len(z)) - mean),
        lambda z: distance(z) >= limit * (1 - ROUNDING),
    )


@some_cases(0)
def test_shewhart(seed, samples):
    case = random_case(seed, samples)
    (mean, sd), (changed, _) = map(case.moments_of_reading, (0, 1))
    side = -1 if changed < mean else 1
    design = case.design("shewhart", limit=0.7, horizon=2, tail="left" if side < 0 else "right")
    for hypothesis, length in enumerate((design.run_length, design.delay)):
        assert_is_mean(1 / length, side * (case.reading(hypothesis, RUNS) - mean) >= 0.7 * sd, design)


def check_plan(design, run):
    """`run` takes the hypothesis, and returns whether each run decided for H1, and its samples."""
    (false_alarms, samples_h0), (hits, samples_h1) = run(0), run(1)
    assert_is_mean(design.p_fa, false_alarms, design)
    assert_is_mean(design.p_miss, ~hits, design)
    assert_is_mean(design.expected_samples_h0, samples_h0, design)
    assert_is_mean(design.expected_samples_h1, samples_h1, design)


@some_cases(2)
def test_sprt(seed, samples):
    case = random_case(seed, samples)
    design = case.design("sprt", alpha=0.05, beta=0.1)
    assert design.p_fa <= 0.05 * (1 + design.relative_error)
    assert design.p_miss <= 0.1 * (1 + design.relative_error)
    lower, upper = design.limit

    def run(hypothesis):
        sums, samples = np.zeros(RUNS), np.zeros(RUNS)
        while (going_on := (lower < sums) & (sums < upper)).any():
            sums[going_on] += case.log_ratio(hypothesis, going_on.sum())
            samples += going_on
        return sums >= upper, samples

    check_plan(design, run)


@pytest.mark.parametrize("seed", range(len(FAMILIES)))
def test_staged(seed):
    case = random_case(seed)
    mean, sd = case.laws[0].mean(), case.laws[0].std()
    accept, reject, last = (round(float(cut), 2) for cut in (3 * mean - sd, 3 * mean + 2 * sd, 7 * mean + sd))
    stages = [
        {"samples": 3, "accept": accept, "reject": reject},
        {"samples": 4, "accept": last, "reject": last},
    ]
    if case.discrete:
        accept, reject, last = math.floor(accept), math.ceil(reject), math.floor(last)
        stages = [
            {"samples": 3, "accept": accept, "reject": reject},
            {"samples": 4, "accept": last, "reject": last + 1},
        ]

    def run(hypothesis):
        sums = case.laws[hypothesis].rvs((7, RUNS), random_state=case.random).cumsum(axis=0)
        going_on = (accept < sums[2]) & (sums[2] < reject)
        return np.where(going_on, sums[6] > last, sums[2] >= reject), np.where(going_on, 7, 3)

    check_plan(case.design("staged", stages=stages), run)

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from hyptool.probability.families.bernoulli import Bernoulli
from hyptool.probability.families.exponential import Exponential
from hyptool.probability.families.normal import Normal
from hyptool.probability.families.poisson import Poisson
from hyptool.sequential.mixture_choice import mixture_test
from hyptool.sequential.path import MOST_POINTS, PathRecorder
from hyptool.sequential.ratio_rules import MixtureRule
from hyptool.sequential.stream_rule import Stop, StreamRule

NULLS = {
    "normal": Normal(Fraction(3), Fraction(2)),
    "bernoulli": Bernoulli(Fraction(3, 10)),
    "rare bernoulli": Bernoulli(Fraction(1, 1000)),
    "poisson": Poisson(Fraction(5, 2)),
    "rare poisson": Poisson(Fraction(1, 100)),
    "exponential": Exponential(Fraction(4)),
}
TAILS = ["left", "right", "two"]


def averaged_by_quadrature(name, tail, x):
    n, total = len(x), mpmath.fsum(x)
    prior, ratio, left, right = {
        "normal": (
            lambda d: mpmath.npdf(d, 0, 0.5),
            lambda d: mpmath.exp((d * (total - 3 * n) - n * d * d / 2) / 4),
            [-9, -1, 0],
            [0, 1, 9],
        ),
        "bernoulli": (
            lambda p: 1,
            lambda p: (p / 0.3) ** total * ((1 - p) / 0.7) ** (n - total),
            [0, 0.3],
            [0.3, 1],
        ),
        "poisson": (
            lambda r: mpmath.exp(-r),
            lambda r: r**total * mpmath.exp((1 - r) * 2.5 * n),
            [0, 1],
            [1, 3, 50],
        ),
        "exponential": (
            lambda r: mpmath.exp(-r),
            lambda r: r**n * mpmath.exp((1 - r) * 4 * total),
            [1, 3, 50],
            [0, 1],
        ),
    }[name]
    sides = {"left": [left], "right": [right], "two": [left, right]}[tail]
    weighted = sum(mpmath.quad(lambda u: prior(u) * ratio(u), side) for side in sides)
    return float(mpmath.log(weighted / sum(mpmath.quad(prior, side) for side in sides)))


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("name", ["normal", "bernoulli", "poisson", "exponential"])
def test_each_mixture_is_the_average_over_its_prior(name, tail):
    x = NULLS[name].draw(np.random.default_rng(4), 12)
    test = mixture_test(NULLS[name], tail, Fraction(1, 2))
    (llr,) = test(np.array([12.0]), test.statistic(x).sum(keepdims=True))
    assert llr == pytest.approx(averaged_by_quadrature(name, tail, x), abs=1e-11)


def test_a_billion_observations_keep_their_digits():
    n, successes = 10**9, 300_060_000
    (llr,) = mixture_test(NULLS["bernoulli"], "two", None)(np.array([n], float), np.array([successes], float))
    with mpmath.workdps(40):
        p = mpmath.mpf(3) / 10
        truth = mpmath.beta(successes + 1, n - successes + 1) / p**successes / (1 - p) ** (n - successes)
        assert llr == pytest.approx(float(mpmath.log(truth)), abs=1e-10)


@pytest.mark.parametrize("z", [-999, -1001, -1e10])
def test_a_wild_value_on_the_other_side_is_no_evidence(z):
    (llr,) = mixture_test(NULLS["normal"], "right", None)(np.ones(1), np.array([z * math.sqrt(2)]))
    with mpmath.workdps(50):
        truth = mpmath.log(mpmath.sqrt(2) * mpmath.ncdf(z)) + mpmath.mpf(z) ** 2 / 2
    assert llr == pytest.approx(float(truth), abs=1e-9)


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("name", NULLS)
def test_every_null_keeps_its_alpha_when_watched_throughout(name, tail):
    runs, rows, alpha = 300, 1000, 0.2
    test = mixture_test(NULLS[name], tail, None)
    totals = test.statistic(NULLS[name].draw(np.random.default_rng(5), (runs, rows))).cumsum(axis=1)
    llr = test(np.broadcast_to(np.arange(1.0, rows + 1), totals.shape), totals)
    alarms = np.mean(llr.max(axis=1) >= -math.log(alpha))
    assert alarms <= alpha + 2 * math.sqrt(alpha * (1 - alpha) / runs)


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("name", NULLS)
def test_skipping_rows_and_batching_change_nothing(name, tail):
    random, test = np.random.default_rng(6), mixture_test(NULLS[name], tail, None)
    x = NULLS[name].draw(random, 30_000)
    x[5000:] = np.sort(x[5000:])[:: -1 if tail == "right" else 1]  # drifts away, to be caught late
    steps = test.statistic(x)
    llr = test(np.arange(1.0, len(x) + 1), steps.cumsum())
    for alpha in (Fraction(1, 1000), Fraction(1, 10**50_000)):
        crossed = np.flatnonzero(llr >= math.log(alpha.denominator))
        samples = crossed[0] + 1 if len(crossed) else len(x)
        rule = MixtureRule(alpha, test)
        recorder = PathRecorder(rule)
        for batch in np.split(steps, [1, 40, 2000, 2000, 21_000]):
            if rule.decision == "undecided":
                recorder.record(rule.observe(batch))
        assert (rule.samples, rule.peak) == (samples, pytest.approx(max(0, llr[:samples].max()), rel=1e-12))
        path = recorder.path()
        assert len(path.llr) <= MOST_POINTS + 2
        assert path.samples[-1] == samples
        assert path.llr[1:] == pytest.approx(llr[path.samples[1:].astype(int) - 1], rel=1e-12)


@pytest.mark.parametrize("name", NULLS)
def test_a_late_peak_is_found_among_long_stretches(name):
    test = mixture_test(NULLS[name], "two", None)
    x = NULLS[name].draw(np.random.default_rng(7), 400_000)
    x[300_000:] = np.sort(x[300_000:])  # far from the null, and back again
    steps, rule = test.statistic(x), MixtureRule(Fraction(1, 10**50_000), test)
    for batch in np.array_split(steps, 7):
        rule.observe(batch)
    llr = test(np.arange(1.0, len(x) + 1), steps.cumsum())
    assert 300_000 < llr.argmax() < 400_000
    assert rule.peak == pytest.approx(llr.max(), rel=1e-12)


class RunOfThree(StreamRule):
    """Stops at the third positive step in a row: a rule whose state is no sum."""

    def update(self, steps):
        lengths = [self.state]
        for step in steps:
            lengths.append(lengths[-1] + 1 if step > 0 else 0)
        return np.array(lengths[1:])

    def first_stop(self, states):
        reached = np.flatnonzero(states >= 3)
        return Stop(int(reached[0]), "h1") if len(reached) else None


def test_a_rule_needs_only_an_update_and_a_stop():
    rule = RunOfThree()
    recorder = PathRecorder(rule)
    for steps in ([1, 1, -1, 1], [], [1, 1, 1, -1]):
        recorder.record(rule.observe(np.array(steps)))
    assert (rule.decision, rule.samples) == ("h1", 6)
    assert recorder.path().llr.tolist() == [0, 1, 2, 0, 1, 2, 3]

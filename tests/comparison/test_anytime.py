"""The anytime test survives a dashboard, which looks again and again until well past the plan."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import hyptool
from hyptool.comparison.anytime import PLANNED_OVER_PRIOR, TMixture, anytime
from hyptool.comparison.commonest import count_uncommon, extremes_of_rows
from hyptool.comparison.inference import TAILS, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import infer
from hyptool.sequential.two_arms import AnytimeRule, RunningArm

RUNS = 1000
MOST_SIZE = 0.05 + 2 * math.sqrt(0.05 * 0.95 / RUNS)  # alpha, and two standard errors of the simulation
LOOKS = np.unique(np.geomspace(0.01, 3, 80).round(3))  # as shares of the plan


def revenue(random, shape, buyers):
    return (random.random(shape) < buyers) * random.lognormal(3, 1, shape)


def of_values(draw):
    return lambda random, rows, arm, time: Moments.of_rows(draw(random, (RUNS, rows), arm), extremes=True)


def of_rate(rate):
    return lambda random, rows, arm, time: Moments.of_counts(
        random.binomial(rows, rate(arm, time), RUNS), np.full(RUNS, rows)
    )


# The planned rows, the true difference, and what draws an arm's new rows.
OUTCOMES = {
    "normal": (1000, 0, of_values(lambda random, shape, arm: random.normal(size=shape))),
    "wider treatment": (1000, 0, of_values(lambda random, shape, arm: random.normal(0, 3**arm, shape))),
    "narrower treatment": (1000, 0, of_values(lambda random, shape, arm: random.normal(0, 3.0**-arm, shape))),
    "lognormal": (1000, 0, of_values(lambda random, shape, arm: random.lognormal(3, 1, shape))),
    "2% buyers": (3000, 0, of_values(lambda random, shape, arm: revenue(random, shape, 0.02))),
    "top ratings": (
        4000,
        -0.08,
        of_values(lambda random, shape, arm: 5.0 - 4 * (random.random(shape) < 0.01 + 0.02 * arm)),
    ),
    "rare": (200_000, 0, of_rate(lambda arm, time: 0.001)),
    "drifting": (20_000, 0, of_rate(lambda arm, time: 0.1 + 0.08 * math.sin(4 * time))),
    "rare, tripled": (200_000, 0.002, of_rate(lambda arm, time: 0.001 * 3**arm)),
}


def dashboard(outcome, share):
    """Yields both arms of every run at each look."""
    planned, _, draw = OUTCOMES[outcome]
    random, runs = np.random.default_rng(16), np.tile(np.arange(RUNS), 2)
    arms = [draw(random, 0, 0, 0)] * 2
    for time in LOOKS:
        for arm, own_share in enumerate([1 - share, share]):
            if new := round(time * planned * own_share) - int(arms[arm].count[0]):
                arms[arm] = Moments.concatenated([arms[arm], draw(random, new, arm, time)]).pooled(runs, RUNS)
        yield arms


@pytest.mark.parametrize("share", [0.5, 0.1], ids=["50:50", "90:10"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_dashboard_keeps_alpha_and_coverage(outcome, share):
    planned, truth, _ = OUTCOMES[outcome]
    rejected, missed, fixed = np.zeros((3, RUNS), bool), np.zeros(RUNS, bool), np.zeros(RUNS, bool)
    for arms in dashboard(outcome, share):
        mixture = TMixture(*arms, planned)
        rejected |= [Level().rejects(mixture.log_pvalue(tail)) for tail in TAILS]
        found = anytime(*arms, Level(), planned, np.minimum(*(arm.uncommon for arm in arms)))
        missed |= (found.low > truth) | (found.high < truth)
        fixed |= np.abs(mixture.t) > 1.96
    assert missed.mean() <= MOST_SIZE
    if truth:
        assert rejected[0].mean() > 0.8
    else:
        assert rejected.mean(axis=1).max() <= MOST_SIZE
        assert fixed.mean() > 0.1 or outcome == "narrower treatment"  # a fixed cut would not survive


def test_monitor_keeps_alpha_on_a_file_that_is_sorted_by_arm():
    random, alarms = np.random.default_rng(16), 0
    for _ in range(RUNS):
        rule = AnytimeRule(Level(), (5000, 5000))
        rule.control.add(random.normal(size=5000), np.ones(5000, bool))
        rule.observe(np.column_stack([np.ones(5000), random.normal(size=5000)]))
        alarms += rule.decided
    assert alarms / RUNS <= 0.05


@pytest.mark.parametrize(("common", "step"), [(9.99, 5), (5, -1), (0, 1)])
@pytest.mark.parametrize("sign", [1, -1], ids=["at one end", "in the middle"])
@pytest.mark.parametrize("away", [19, 20])
def test_the_interval_waits_for_20_values_away_from_the_commonest(common, step, sign, away):
    steps = np.arange(1, away + 1)
    y = np.repeat(np.append(np.full(300, common), common + step * steps * sign**steps), 2)
    rows = {"arm": ["a", "b"] * (300 + away), "y": y}
    assert math.isnan(hyptool.compare(rows, arm="arm", anytime=True, planned=600).low[0]) == (away < 20)
    spec = {"arms": {"control": "normal(0, 1)", "treatment": "normal(1, 1)"}, "samples": 300, "alpha": 0.05}
    pieces = (
        {name: cells[start : start + 50] for name, cells in rows.items()} for start in range(0, 650, 50)
    )
    lows = hyptool.monitor(spec, pieces, arm="arm", column="y", trace=True).trace.low
    assert np.flatnonzero(~np.isnan(lows)).tolist() == ([639] if away == 20 else [])


def test_a_running_arm_has_the_moments_of_its_rows_so_far():
    random, arm = np.random.default_rng(3), RunningArm()
    values, is_own = np.rint(random.normal(size=200) * np.linspace(0, 2, 200)), random.random(200) < 0.5
    for rows in np.split(np.arange(200), [1, 50, 51, 150, 160, 170, 180]):
        arm.add(values[rows], is_own[rows])
        so_far = np.where(is_own & (np.arange(200) <= rows[:, None]), values, np.nan)
        for name, expected in vars(Moments.of_rows(so_far)).items():
            assert getattr(arm.moments(slice(None)), name) == pytest.approx(expected, abs=1e-9)
        uncommon = count_uncommon(extremes_of_rows(so_far))
        assert arm.uncommon.counts().tolist() == uncommon.tolist()


def normal_arms(size, shift=0.3):
    random = np.random.default_rng(1)
    return [Moments.of_rows(random.normal(mean, 1, (1, size))) for mean in (0, shift)]


@pytest.mark.parametrize("tail", ["two", "right"])
def test_p_is_one_over_the_averaged_ratio_of_t_densities(tail):
    found = anytime(*normal_arms(60, 0.9), Level(0.05, tail), 200, 60)
    t, df, prior_sd = found.statistic[0], found.df[0], math.sqrt(PLANNED_OVER_PRIOR * 120 / 200)
    least = -12 if tail == "two" else 0
    total, _ = integrate.quad(
        lambda nc: stats.nct.pdf(t, df, nc) * stats.norm.pdf(nc, 0, prior_sd), least, 14
    )
    ratio = total / stats.t.pdf(t, df) * (1 if tail == "two" else 2)
    assert math.exp(found.log_pvalue[0]) == pytest.approx(1 / ratio, rel=1e-6)


@pytest.mark.parametrize("tail", TAILS)
def test_the_interval_ends_where_p_is_alpha(tail):
    control, treatment = normal_arms(50)
    found = anytime(control, treatment, Level(0.05, tail), 400, 50)
    end = found.high if tail == "left" else found.low
    moved = Moments(**vars(treatment) | {"origin": treatment.origin - end})
    assert math.exp(anytime(control, moved, Level(0.05, tail), 400, 50).log_pvalue[0]) == pytest.approx(0.05)


@pytest.mark.parametrize("size", [20, 100, 50_000])
def test_at_the_plan_the_interval_is_not_much_wider_than_the_fixed_one(size):
    arms = normal_arms(size)
    wide, fixed = anytime(*arms, Level(), 2 * size, size), infer("welch", *arms, np.array(False), Level())
    assert 1.5 < (wide.high - wide.low) / (fixed.high - fixed.low) < 1.7


def test_small_arms_get_no_p_and_few_events_no_interval():
    def compared(*counts):
        return hyptool.compare(counts=counts, anytime=True, planned=1000).first()

    assert math.isnan(compared("0/19", "400/500")["pvalue"])
    few = compared("19/5000", "200/5000")
    assert few["pvalue"] < 1e-9
    assert math.isnan(few["low"])
    assert "approximate" in few["understood"]["Test"]
    assert compared("20/5000", "200/5000")["low"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anytime": True}, "needs the rows planned"),
        ({"planned": 100}, "only for `anytime`"),
        ({"anytime": True, "planned": 0}, "planned"),
        ({"anytime": True, "planned": 100, "test": "welch"}, "does not go with test"),
        ({"anytime": True, "planned": 100, "unit": "user"}, "does not go with unit"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.compare({"arm": ["a", "b"], "y": [1, 2], "user": [1, 2]}, arm="arm", column="y", **options)

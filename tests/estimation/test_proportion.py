import json
import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError


def estimate(successes, failures, **options):
    return hyptool.estimate_proportion(successes=successes, failures=failures, **options)


@pytest.mark.parametrize(("successes", "failures"), [(1, 1), (7, 2), (1, 400), (520, 480), (3e8, 7e8)])
@pytest.mark.parametrize("level", [0.5, 0.999])
def test_intervals_agree_with_scipy(successes, failures, level):
    result = estimate(successes, failures, level=level, prior="beta(0.5, 2)", above=0.3)
    law, miss = stats.beta(successes + 0.5, failures + 2), (1 - level) / 2
    low, high = result.credible
    assert [law.cdf(low), law.sf(high)] == pytest.approx([miss, miss], rel=1e-7, abs=0)
    low, high = result.hdi
    assert law.cdf(high) - law.cdf(low) == pytest.approx(level, rel=1e-7)
    assert law.pdf(low) == pytest.approx(law.pdf(high), rel=1e-7, abs=0)
    low, high = result.confidence
    trials = successes + failures
    tails = [stats.binom.sf(successes - 1, trials, low), stats.binom.cdf(successes, trials, high)]
    assert tails == pytest.approx([miss, miss], rel=1e-7, abs=0)
    assert result.p_above == pytest.approx(law.sf(0.3), rel=1e-8, abs=0)


def test_a_rare_event_in_a_billion_trials():
    """SciPy's betaincinv(1000, 1e9, 0.025) is twice the true quantile."""
    low, high = estimate(999, 10**9 - 1).credible
    assert [low * 1e9, high * 1e9] == pytest.approx(stats.gamma(1000).interval(0.95), rel=1e-5)


@pytest.mark.parametrize(
    ("successes", "failures", "prior", "mode", "hdi"),
    [
        (0, 0, "beta(1,1)", None, None),
        (0, 0, "beta(.5,.5)", None, None),
        (9, 0, "beta(1,1)", 1, (0.05**0.1, 1)),
        (0, 9, "beta(1,1)", 0, (0, 1 - 0.05**0.1)),
        (0, 0, "beta(.5,1)", 0, (0, 0.95**2)),
        (0, 0, "beta(1,.5)", 1, (1 - 0.95**2, 1)),
    ],
)
def test_modes_at_the_edges(successes, failures, prior, mode, hdi):
    result = estimate(successes, failures, prior=prior)
    assert (result.map, result.hdi) == (mode, hdi and pytest.approx(hdi, rel=1e-12))
    assert (result.mle is None) == (result.confidence == (0, 1)) == (successes + failures == 0)


def test_probabilities_below_any_double():
    assert estimate(0, 0, prior="beta(0.001, 1)").credible[0].log == pytest.approx(1000 * math.log(0.025))
    assert estimate(0, 4999, above=0.5).p_above.log == pytest.approx(5000 * math.log(0.5), rel=1e-13)
    assert [estimate(1, 1, above=end).p_above for end in (0, 1)] == [1, 0]


@pytest.mark.parametrize(
    ("successes", "failures", "other", "shape"),
    [
        (4, 3, (2, 8), 1),
        (29, 1e9, (49, 1e9), 1),
        (0, 0, (3e11, 1e12), 1),
        (99, 2000, (2000, 2100), 1),
        (2, 0, (1, 1), 0.001),
    ],
)
def test_p_greater_agrees_with_the_finite_sum(successes, failures, other, shape):
    result = estimate(successes, failures, versus=other, prior=f"beta(1, {shape})")
    with mpmath.workdps(40):
        b, c, d = failures + mpmath.mpf(shape), other[0] + 1, other[1] - other[0] + mpmath.mpf(shape)
        terms = (mpmath.beta(c + i, b + d) / (b + i) / mpmath.beta(1 + i, b) for i in range(successes + 1))
        truth = mpmath.log(mpmath.fsum(terms) / mpmath.beta(c, d))
    assert result.p_greater.log == pytest.approx(float(truth), rel=1e-10)


@pytest.mark.parametrize("flips", ["HhT1 0", [1, 1, 0, 1, 0], np.array([1, 1, 0, 1, 0]) > 0, iter("HHTHT")])
def test_flips_in_any_form(flips):
    assert hyptool.estimate_proportion(flips=flips) == estimate(3, 2)


@pytest.mark.parametrize(
    "text", ["H\nh\nT\nH\nt\n", "T\n1\n1\n1\n0\n", "id,flip\n1,H\n2,NA\n3,1.0\n4,TRUE\n5,T\n6,0\n"]
)
def test_flips_from_a_table(tmp_path, text):
    (tmp_path / "f.csv").write_text(text)
    result = hyptool.estimate_proportion(tmp_path / "f.csv")
    assert (result.successes, result.failures, result.missing) == (3, 2, text.count("NA"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "in one way"),
        ({"flips": "HT", "successes": 1}, "in one way"),
        ({"successes": 1}, "both `successes` and `failures`"),
        ({"successes": 1.5, "failures": 1}, "^successes[:,]"),
        ({"successes": 1, "failures": 1e20}, "^failures[:,]"),
        ({"flips": "HTX"}, "flip 3 is 'X'"),
        ({"flips": [0, 2]}, "flip 2"),
        ({"flips": "H", "prior": "normal(0, 1)"}, "^prior.*Beta"),
        ({"flips": "H", "prior": "beta(0, 0)"}, "^prior[:,]"),
        ({"flips": "H", "level": 95}, "95%"),
        ({"flips": "H", "above": 30}, "^above[:,]"),
        ({"flips": "H", "versus": "5/3"}, "^versus[:,]"),
        ({"flips": "H", "versus": "0.3"}, "^versus[:,]"),
        ({"flips": "T", "expect": "1/theta"}, "^expect.*diverges"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.estimate_proportion(**arguments)


def test_the_report_labels_its_schools_and_warns_against_peeking(shell, tmp_path):
    text = shell("hyptool estimate proportion --flips HHT --versus 1/9 --expect theta --plot p.png").stdout
    assert all(words in text for words in ("Frequentist", "Bayesian", "no licence to peek", "f(MAP)"))
    assert (tmp_path / "p.png").stat().st_size


def test_a_pipe_of_flips(shell):
    assert (
        json.loads(shell("hyptool estimate proportion --format json", "1\n0\n1\n1\n").stdout)["mle"] == 0.75
    )
    refused = shell("hyptool estimate proportion", "1\n0\n2\n")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "line 3" in refused.stderr


def test_yes_and_no_are_flips(tmp_path):
    (tmp_path / "x.csv").write_text("Yes\nno\nyes\n")
    result = hyptool.estimate_proportion(tmp_path / "x.csv")
    assert (result.successes, result.failures) == (2, 1)


def test_scripts_too_are_warned_against_peeking():
    assert "no licence to peek" in hyptool.estimate_proportion(flips="HT", versus="1/3").notes[0]


@pytest.mark.parametrize(("successes", "shown"), [(99, "1 - 7.89e-31"), (9999, "1, to 300 digits")])
def test_near_certainty_is_not_shown_as_certainty(shell, successes, shown):
    report = shell(f"hyptool estimate proportion --successes {successes} --failures 0 --above 0.5").stdout
    assert report.endswith(f"P(theta > 0.5)  {shown}\n")


@pytest.mark.parametrize("data", ["HHT", "52/120"])
def test_data_in_the_place_of_a_file_get_a_hint(shell, data):
    assert "--flips" in shell(f"hyptool estimate proportion {data}").stderr

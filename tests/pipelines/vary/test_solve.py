"""`solve` and `size --for`, against SciPy and closed forms."""

import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import hyptool
from hyptool.pipelines.vary.point_figures import Reporter
from hyptool.pipelines.vary.solving import SpecEquation

SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05, "tail": "right"}
RADAR = {
    "let": {"snr": "0dB", "pulses": 10},
    "h0": "chi2(2)",
    "h1": "chi2(2, nc=2 * snr)",
    "samples": "pulses",
    "alpha": 1e-6,
    "tail": "right",
}
PLAN = {"h0": "binomial(68, 0.01)", "h1": "binomial(68, 0.1)", "reject": "x > 2"}
T_TEST = {
    "let": {"n": 30},
    "h0": "t(2 * n - 2)",
    "h1": "t(2 * n - 2, nc=0.5 * sqrt(n / 2))",
    "alpha": 0.05,
    "tail": "two",
}
z = stats.norm.isf


def t_power(n):
    df, nc = 2 * n - 2, 0.5 * np.sqrt(n / 2)
    cut = stats.t.isf(0.025, df)
    return stats.nct.sf(cut, df, nc) + stats.nct.sf(cut, df, -nc)


@pytest.mark.parametrize(
    ("spec", "key", "target", "expected"),
    [
        (SHIFT, "h1.mean", {"power": 0.9}, z(0.05) + z(0.1)),
        (SHIFT, "h1.mean", {"p_miss": 1e-300}, z(0.05) + z(1e-300)),
        (SHIFT, "h1.mean", {"power": "0.999999999999999999"}, z(0.05) + z(1e-18)),
        (SHIFT, "alpha", {"power": 1e-9}, stats.norm.sf(z(1e-9) + 1)),
        (SHIFT, "h1.var", {"power": 0.4}, ((z(0.05) - 1) / z(0.4)) ** 2),
        (SHIFT | {"h1": "normal(1e-20, 1)"}, "h1.mean", {"power": 0.5}, z(0.05)),
        (SHIFT | {"h1": "normal(0, 1)"}, "h1.mean", {"p_err": 0.1}, 2 * z(0.1)),
        (SHIFT | {"rule": "ml"}, "h1.mean", {"p_fa": 1e-12}, 2 * z(1e-12)),
        (PLAN, "h0.p", {"p_fa": 1e-12}, stats.beta.ppf(1e-12, 3, 66)),
        (PLAN, "h1.p", {"power": 0.95}, stats.beta.ppf(0.95, 3, 66)),
        (T_TEST, "n", {"power": 0.8}, optimize.brentq(lambda n: t_power(n) - 0.8, 9, 99)),
        (SHIFT | {"rate": "10/s", "alpha": "2/day"}, "alpha", {"p_fa": 1e-4}, 86.4),
    ],
)
def test_a_smooth_figure_is_solved_to_nine_digits(spec, key, target, expected):
    result = hyptool.solve(spec, key, target=target)
    assert result.value == pytest.approx(expected, rel=1e-9, abs=0)
    assert not result.jumps


def test_decibels_with_limits_in_either_form():
    cut = stats.chi2.isf(1e-6, 20)
    expected = optimize.brentq(lambda snr: stats.ncx2.sf(cut, 20, 20 * snr) - 0.9, 1, 9)
    for between in (None, "3dB:9dB", (0, 100)):
        result = hyptool.solve(RADAR | {"beta": 0.1}, "snr", between=between)
        assert (result.value, result.value_db) == pytest.approx((expected, 10 * np.log10(expected)), rel=1e-9)
    assert pickle.loads(pickle.dumps(result)).trace()[0].size > 100


@pytest.mark.parametrize("own", [-1, 0.01, 30])
@pytest.mark.parametrize("origin", [0, 100])
def test_of_two_solutions_the_nearer_is_given(own, origin):
    def power(d):
        return stats.norm.sf(z(0.025) - d) + stats.norm.sf(z(0.025) + d)

    spec = {"h0": f"normal({origin}, 1)", "h1": f"normal({origin + own}, 1)", "alpha": 0.05, "tail": "two"}
    shift = np.sign(own) * optimize.brentq(lambda d: power(d) - 0.06, 0, 9)
    assert hyptool.solve(spec, "h1.mean", power=0.06).value - origin == pytest.approx(shift, rel=1e-7)


def test_at_a_jump_the_value_meets_the_target():
    spec = {"h0": "binomial(10, 0.5)", "h1": "binomial(10, 0.8)", "alpha": 0.01, "tail": "right"}
    result = hyptool.solve(spec, "alpha", power=0.5)
    assert (result.value, result.jumps) == (56 / 1024, True)
    assert result.design.power == pytest.approx(stats.binom.sf(7, 10, 0.8))
    assert "jumps to 0.37581" in result.notes[0]


def test_a_whole_number_agrees_with_size():
    spec = {"let": {"n": 30}, "h0": "binomial(n, 0.05)", "h1": "binomial(n, 0.15)", "alpha": 0.05}
    n = np.arange(1, 400)
    enough = stats.binom.sf(stats.binom.isf(0.05, n, 0.05), n, 0.15) >= 0.925
    size = hyptool.size(spec, power=0.925, for_="n")
    assert (size.samples, size.stable_samples) == (n[enough][0], n[~enough][-1] + 1)
    assert hyptool.solve(spec, "n", power=0.925).value == size.samples
    assert hyptool.solve(spec, "n", power=0.925, set={"n": 300}).value == size.stable_samples


def test_size_for_a_t_test_takes_its_power_from_beta():
    result = hyptool.size(T_TEST | {"beta": 0.2}, for_="n")
    assert (result.samples, result.varies) == (64, "n")
    assert result.design.power == pytest.approx(t_power(64), rel=1e-10)
    assert hyptool.size(T_TEST, power=0.051, for_="n").samples == 2  # n = 1 leaves no degrees of freedom


def test_size_says_what_it_counts():
    spec = {"h0": "binomial(20, 0.1)", "h1": "binomial(20, 0.2)", "alpha": 0.05}
    counts = hyptool.size(spec, power=0.9).understood["Counts"]
    assert "each of 20 trials" in counts
    assert "one group against a known rate" in counts


@pytest.mark.parametrize(
    ("spec", "key", "options", "message"),
    [
        (SHIFT | {"tail": "two"}, "h1.mean", {"power": 0.01}, "the best is 0.05, at h1.mean = 0"),
        (SHIFT, "h1.mean", {"power": 0.9, "between": "0:2"}, "the best is 0.63876, at h1.mean = 2"),
        (SHIFT, "h1.mean", {"target": "p_fa=0.01"}, "the best is 0.05, at every value"),
        (SHIFT, "h1.mean", {"target": "powr=0.5"}, "Did you mean 'power'"),
        (SHIFT, "h1.mean", {"target": "power=90"}, "from 0 to 1"),
        (SHIFT, "h1.mean", {}, "give one target"),
        (SHIFT, "h1.maen", {"power": 0.9}, "Did you mean 'mean'"),
        (SHIFT, "h1", {"power": 0.9}, "such as h1.mean"),
        (SHIFT, "h1.mean", {"power": 0.9, "between": "3:1"}, "must be below"),
        (RADAR, "srn", {"power": 0.9}, "Did you mean 'snr'"),
    ],
)
def test_what_cannot_be_solved_is_explained(spec, key, options, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.solve(spec, key, **options)


def test_refused_designs_are_not_said_to_miss_the_target():
    """The power is 2 alpha - alpha^2, so an alpha of 5e-31 is a solution, but its boundary is no double."""
    spec = {"h0": "uniform(0, 1)", "h1": "beta(2, 1)", "alpha": 0.05, "tail": "right"}
    with pytest.raises(hyptool.HyptoolError, match=r"no computable value .* may lie .* more than 16 digits"):
        hyptool.solve(spec, "alpha", power=1e-30)
    chart = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "cusum", "limit": 4}
    with pytest.raises(hyptool.HyptoolError, match=r"the best is [\d.]+e\d\d, .* cannot be computed"):
        hyptool.solve(chart, "limit", target="run_length=1e200")


def test_refused_designs_around_the_solution_are_no_jump(monkeypatch):
    solve_values = SpecEquation._solve

    def refusing(equation, values):
        if ((values > 2.9) & (values < 3)).any():  # the solution is 2.926
            raise hyptool.HyptoolError("too few digits.")
        return solve_values(equation, values)

    monkeypatch.setattr(SpecEquation, "_solve", refusing)
    with pytest.raises(hyptool.HyptoolError, match=r"between h1.mean = 2.9 and 3, .* too few digits"):
        hyptool.solve(SHIFT, "h1.mean", power=0.9)


def test_any_figure_of_a_chart_is_a_target():
    spec = SHIFT | {"alpha": None, "tail": None, "rule": "shewhart", "run_length": 500}
    result = hyptool.solve(spec, "h1.mean", target="delay=5")
    assert result.value == pytest.approx(z(1 / 500) - z(1 / 5), rel=1e-9)
    with pytest.raises(hyptool.HyptoolError, match="the best is 1,"):
        hyptool.solve(spec | {"rule": "cusum"}, "h1.mean", target="delay=0.5")


def test_the_snr_for_one_pulse_of_a_fluctuating_target():
    """Swerling 1 has a power of alpha^(1 / (1 + snr))."""
    spec = RADAR | {"unknown": {"s": "exponential(mean=snr)"}, "h1": "chi2(2, nc=2 * s)", "samples": 1}
    assert hyptool.solve(spec, "snr", power=0.9).value == pytest.approx(
        np.log(1e-6) / np.log(0.9) - 1, rel=1e-8
    )


FLUCTUATING = RADAR | {"unknown": {"echo": "exponential(mean=snr)"}, "h1": "chi2(2, nc=2 * echo)"}


@pytest.mark.parametrize(
    ("spec", "name", "between", "message"),
    [
        (FLUCTUATING, "echo", None, "'echo' is the unknown"),
        (SHIFT | {"let": {"gain": 2}}, "gain", None, "nothing in the spec uses gain"),
        (FLUCTUATING, "snr", "0:20", "its ends are ratios"),
    ],
)
def test_a_mistake_about_a_name_is_explained(spec, name, between, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.solve(spec, name, power=0.9, between=between)


def test_a_law_that_takes_no_batches_is_solved_in_few_designs(monkeypatch):
    spec = {
        "let": {"signal": 5},
        "unknown": {"blank": "gamma(25, scale=0.2)"},
        "h0": "poisson(blank)",
        "h1": "poisson(blank + signal)",
        "alpha": 0.001,
        "tail": "right",
    }
    designed, exact_figures = [], Reporter.exact_figures
    monkeypatch.setattr(Reporter, "exact_figures", lambda *given: designed.append(1) or exact_figures(*given))
    found = hyptool.solve(spec, "signal", power=0.95)
    blank = stats.nbinom(25, 1 / 1.2)
    counts = np.arange(blank.isf(0.001) + 1)
    assert blank.pmf(counts) @ stats.poisson.cdf(counts[::-1], found.value) == pytest.approx(0.05, rel=1e-7)
    assert len(designed) < 60


@pytest.mark.parametrize(("ratio", "power"), [(2.38, 0.7585656), (1.36, 0.8558669), (1.24, 0.7863745)])
def test_the_first_tooth_that_reaches_the_target_is_found_however_narrowly(ratio, power):
    critical = np.arange(1, 500)
    longest = stats.gamma.ppf(0.1, critical)  # the exposure at which each critical value still keeps alpha
    first = critical[np.argmax(stats.gamma.cdf(ratio * longest, critical) >= power)]
    spec = {"let": {"T": 0.5}, "h0": "poisson(T)", "h1": f"poisson({ratio} * T)", "alpha": 0.1}
    found = hyptool.solve(spec | {"tail": "right"}, "T", power=power)
    assert found.value == pytest.approx(stats.gamma.ppf(power, first) / ratio, rel=1e-8)


def test_a_share_of_a_lot_is_refused_and_its_count_is_solved():
    spec = {
        "let": {"N": 500, "share": 0.08, "defects": "N * share"},
        "h0": "hypergeometric(N, N / 100, 50)",
        "h1": "hypergeometric(N, defects, 50)",
        "reject": "x > 2",
    }
    for name in ("share", "N"):
        with pytest.raises(hyptool.HyptoolError, match="invalid on both sides"):
            hyptool.solve(spec, name, power=0.5)
    with pytest.raises(hyptool.HyptoolError, match="invalid on both sides"):
        hyptool.size(spec, power=0.5, for_="N")
    enough = stats.hypergeom.sf(2, 500, np.arange(500), 50) >= 0.5
    assert hyptool.solve(spec, "defects", power=0.5).value == np.argmax(enough)

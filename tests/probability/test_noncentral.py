"""The noncentral F and t at parameters too large for a series in mpmath, and in designs."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.spec.laws import parse_law


def log_integral(log_integrand, peak, width):
    knots = [max(peak + width * k, 0) for k in (-40, -10, -3, 0, 3, 10, 40)]
    top = log_integrand(peak)
    return float(top + mp.log(mp.quad(lambda s: mp.exp(log_integrand(s) - top), knots)))


@pytest.mark.parametrize(
    ("df", "nc", "x"), [(9e6, 0.95, -2), (9e6, 0.95, 50), (400, 30, -5), (400, 30, 8), (1e12, -3, -70)]
)
def test_a_tail_of_t_is_the_mean_of_a_normal_tail(df, nc, x):
    upper = x > nc
    with mp.workdps(40):
        h = mp.mpf(df) / 2

        def log_integrand(s):
            log_density = mp.log(2 / s) + h * mp.log(h * s * s) - h * s * s - mp.loggamma(h) if s else -mp.inf
            return log_density + mp.log(mp.ncdf(nc - x * s if upper else x * s - nc))

        peak = (x * nc + mp.sqrt((x * nc) ** 2 + 4 * df * (df + x * x))) / (2 * (df + x * x))
        expected = log_integral(log_integrand, peak, 1 / mp.sqrt(2 * df))
    got = parse_law(f"t({df}, nc={nc})", "law").log_tails(np.array([float(x)]))[upper]
    assert got[0] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("nc", [70, 90, 3000, 1e6])
def test_f_on_two_denominator_df_has_a_closed_form(nc):
    """P(F <= f) is x^(df1 / 2) exp(-nc (1 - x) / 2), where x = df1 f / (df1 f + 2)."""
    f = nc * np.geomspace(1e-4, 1e200, 300)
    y = 2 / (5 * f + 2)
    log_lower = 2.5 * np.log1p(-y) - nc * y / 2
    lower, upper = parse_law(f"f(5, 2, {nc})", "law").log_tails(f)
    assert lower == pytest.approx(log_lower, rel=1e-11, abs=0)
    assert upper == pytest.approx(np.log(-np.expm1(log_lower)), abs=1e-11)


def test_the_bodies_agree_with_scipy_on_random_parameters():
    random = np.random.default_rng(0)
    for df1, df2, nc in np.round(10 ** random.uniform(-0.5, 2.5, (20, 3)), 2):
        pairs = {f"f({df1}, {df2}, {nc})": stats.ncf(df1, df2, nc)}
        pairs[f"t({df1}, 1, 2, nc={-nc})"] = stats.nct(df1, -nc, 1, 2)
        for text, theirs in pairs.items():
            law, p = parse_law(text, "law"), np.array([0.001, 0.3, 0.5, 0.9, 0.999])
            x = theirs.ppf(p)
            assert np.exp(law.log_tails(x)[0]) == pytest.approx(theirs.cdf(x), rel=1e-9), text
            if min(df1, df2) > 5:
                assert list(map(float, law.moments())) == pytest.approx(theirs.stats(), rel=1e-8), text


@pytest.mark.parametrize("alpha", [0.05, 1e-12])
@pytest.mark.parametrize(
    ("h0", "h1", "null", "other"),
    [
        ("t(10)", "t(10, nc=3)", stats.t(10), stats.nct(10, 3)),
        ("t(2000)", "t(2000, nc=7)", stats.t(2000), stats.nct(2000, 7)),
        ("f(2, 32)", "f(2, 32, nc=50)", stats.f(2, 32), stats.ncf(2, 32, 50)),
        ("f(1, 9)", "f(1, 9, nc=4)", stats.f(1, 9), stats.ncf(1, 9, 4)),
    ],
)
def test_the_most_powerful_test_is_the_right_tail(h0, h1, null, other, alpha):
    design = hyptool.design({"h0": h0, "h1": h1, "alpha": alpha}, "neyman-pearson")["neyman-pearson"]
    ((low, _),) = [piece.ends() for piece in design.reject]
    assert null.sf(low) == pytest.approx(alpha, rel=1e-8, abs=0)
    assert design.power == pytest.approx(other.sf(low), rel=1e-6, abs=1e-15)


def test_a_large_location_does_not_stop_the_design_of_a_noncentral_t():
    def design(loc):
        laws = {"h0": f"t(df=9, loc={loc}, nc=0.5)", "h1": f"t(df=9, loc={loc}, nc=2)"}
        return hyptool.design(laws, rule="ml").designs[0]

    near, far = design(0), design(10**12)
    assert far.relative_error < 1e-3
    assert far.p_fa == pytest.approx(near.p_fa, rel=far.relative_error, abs=0)

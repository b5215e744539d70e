"""What a report says of llr, checked by evaluating its printed text against SciPy's densities."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from hyptool.report.designs.familiar import familiar_form
from hyptool.spec.reader import load
from tests.support.reports import report


def evaluated(formula, **columns):
    """The value of a printed formula. Each column has a row for each observation of a sample."""
    code = re.sub(r"\|([^|]+)\|", r"abs(\1)", formula).replace("^", "**")
    code = re.sub(r"\[(\w+) = (\w+)\]", r"(\1.astype(str) == '\2')", code)
    code = re.sub(r"sum of (.+?)(?= [-+] [0-9.e-]+$|$)", r"total(\1)", code)
    code = re.sub(r"(?<=[0-9]) (?=[a-z(])", " * ", code)
    return eval(code, {"log": np.log, "total": lambda terms: terms.sum(axis=0)}, columns)


@pytest.mark.parametrize(
    ("h0", "h1", "statistic", "threshold"),
    [
        ("normal(0, 1)", "normal(0, 2)", "sum of x^2 >", stats.chi2(10).isf(0.05)),
        ("normal(0, 2)", "normal(0, 1)", "sum of x^2 <", 4 * stats.chi2(10).ppf(0.05)),
        ("normal(-5, 1)", "normal(-5, 2)", "sum of (x + 5)^2 >", stats.chi2(10).isf(0.05)),
        ("normal(1000000.125, 1)", "normal(1000000.125, 2)", "sum of (x - 1000000.125)^2 >", 18.307038),
        ("normal(0, 1)", "normal(3, 2)", "sum of (x + 1)^2 >", stats.ncx2(10, 10).isf(0.05)),
        ("rayleigh(1)", "rayleigh(2)", "sum of x^2 >", stats.chi2(20).isf(0.05)),
        ("laplace(1, 2)", "laplace(1, 3)", "sum of |x - 1| >", 2 * stats.gamma(10).isf(0.05)),
        ("lognormal(0, 1)", "lognormal(1, 1)", "sum of log(x) >", 10**0.5 * stats.norm.isf(0.05)),
        ("lognormal(2, 1)", "lognormal(2, 3)", "sum of (log(x) - 2)^2 >", stats.chi2(10).isf(0.05)),
        ("weibull(1.5, 2)", "weibull(1.5, 1)", "sum of x^1.5 <", 2**1.5 * stats.gamma(10).ppf(0.05)),
        ("uniform(0, 1)", "beta(3, 1)", "sum of log(x) >", -stats.gamma(10).ppf(0.05)),
        ("beta(1, 2)", "beta(1, 5)", "sum of log(1 - x) >", -stats.gamma(10).ppf(0.05) / 2),
    ],
)
def test_the_threshold_on_a_familiar_statistic_is_the_textbooks(h0, h1, statistic, threshold):
    text = report({"h0": h0, "h1": h1, "samples": 10, "alpha": 0.05}, "neyman-pearson")
    shown = re.search(rf"neyman-pearson  {re.escape(statistic)} (\S+)", text)
    assert float(shown[1]) == pytest.approx(threshold, rel=5e-5)


PAIRS = [
    ("gamma(2, 1)", "gamma(3, 1)", stats.gamma(2), stats.gamma(3)),
    ("gamma(0.5, 2)", "gamma(3, 1)", stats.gamma(0.5, scale=0.5), stats.gamma(3)),
    ("chi2(3)", "exponential(2)", stats.chi2(3), stats.expon(scale=0.5)),
    ("exponential(1)", "rayleigh(2)", stats.expon(), stats.rayleigh(scale=2)),
    ("weibull(0.7, 2)", "weibull(3, 1)", stats.weibull_min(0.7, scale=2), stats.weibull_min(3)),
    ("lognormal(0, 1)", "gamma(2, 1)", stats.lognorm(1), stats.gamma(2)),
    ("beta(2, 3)", "beta(3, 2)", stats.beta(2, 3), stats.beta(3, 2)),
    ("normal(1, 2)", "laplace(-1, 1)", stats.norm(1, 2), stats.laplace(-1)),
    ("laplace(0, 2)", "laplace(1, 2)", stats.laplace(0, 2), stats.laplace(1, 2)),
    ("normal(1e6, 1)", "normal(1000000.3, 1)", stats.norm(1e6), stats.norm(1e6 + 0.3)),
    ("poisson(2)", "poisson(5)", stats.poisson(2), stats.poisson(5)),
    ("bernoulli(0.1)", "bernoulli(0.6)", stats.bernoulli(0.1), stats.bernoulli(0.6)),
    ("geometric(0.8)", "geometric(0.4)", stats.geom(0.8), stats.geom(0.4)),
    ("binomial(2, 0.5)", "table({0: .1, 1: .2, 2: .7})", stats.binom(2, 0.5), None),
]


@pytest.mark.parametrize(("h0", "h1", "law0", "law1"), PAIRS)
@pytest.mark.parametrize("samples", [1, 3])
def test_the_printed_formula_is_the_log_likelihood_ratio(h0, h1, law0, law1, samples):
    law1 = law1 or stats.rv_discrete(values=([0, 1, 2], [0.1, 0.2, 0.7]))
    features = {"a": {"h0": h0, "h1": h1}, "b": {"h0": "normal(0, 2)", "h1": "normal(-1, 2)"}}
    form = familiar_form(load({"features": features, "samples": samples}).model)
    a = law0.rvs(size=(samples, 50), random_state=1)
    b = stats.norm.rvs(size=(samples, 50), random_state=2)
    log = "logpdf" if isinstance(law0.dist, stats.rv_continuous) else "logpmf"
    truth = (
        getattr(law1, log)(a)
        - getattr(law0, log)(a)
        + stats.norm(-1, 2).logpdf(b)
        - stats.norm(0, 2).logpdf(b)
    )
    shown = evaluated(" ".join(form.llr_parts()), a=a, b=b)
    assert np.ravel(shown) == pytest.approx(truth.sum(axis=0), abs=1e-3, rel=1e-5)


@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        ("rayleigh(1)", "rice(2, 1)"),
        ("normal(1, 1)", "exponential(1)"),
        ("table({a: 1})", "table({a: .5, b: .5})"),
    ],
)
def test_no_formula_is_claimed_where_there_is_none_or_llr_can_be_infinite(h0, h1):
    assert "terms of the data" not in report({"h0": h0, "h1": h1, "samples": 2}, "ml")


def test_one_covariance_gives_fishers_discriminant_with_its_true_false_alarm_rate():
    cov, mean = np.array([[1, 0.5], [0.5, 2]]), np.array([3.0, -1])
    h0, h1 = (
        {"dist": "mvnormal", "mean": list(m), "cov": cov.tolist()} for m in (mean, mean + np.array([1, 2]))
    )
    text = report({"h0": h0, "h1": h1, "alpha": 0.001}, "neyman-pearson")
    *weights, threshold = map(float, re.search(r"(\S+) x1 \+ (\S+) x2 > (\S+)", text).groups())
    assert weights == pytest.approx(np.linalg.solve(cov, [1, 2]), rel=1e-5)
    assert stats.norm(weights @ mean, np.sqrt(weights @ cov @ weights)).sf(threshold) == pytest.approx(
        0.001, rel=1e-3
    )


COLOURS = {"red": ("0.7", "0.1"), "green": ("0.2", "0.3"), "blue": ("0.1", "0.6")}
FLAGS = {"0": ("0.9", "0.4"), "1": ("0.1", "0.6")}
TABLES = {
    name: {f"h{h}": {"dist": "table", "pmf": {x: p[h] for x, p in table.items()}} for h in (0, 1)}
    for name, table in (("colour", COLOURS), ("flag", FLAGS))
}


@pytest.mark.parametrize("alpha", ["0.01", "0.05", "0.15"])
def test_the_grid_of_cells_is_the_most_powerful_test(alpha):
    mass = {
        (colour, flag): [Fraction(COLOURS[colour][h]) * Fraction(FLAGS[flag][h]) for h in (0, 1)]
        for colour, flag in itertools.product(COLOURS, FLAGS)
    }
    left, best = Fraction(alpha), {}
    for cell in sorted(mass, key=lambda cell: mass[cell][0] / mass[cell][1]):
        best[cell] = min(1, left / mass[cell][0])
        left -= best[cell] * mass[cell][0]
    text = report({"features": TABLES, "alpha": alpha}, "neyman-pearson")
    for colour in COLOURS:
        cells = re.split(r"  +", re.search(rf"^{colour}  +(.*)", text, re.MULTILINE)[1])
        chances = [float({"ALARM": 1, "quiet": 0}.get(cell, cell.removeprefix("coin "))) for cell in cells]
        assert chances == pytest.approx([float(best[colour, flag]) for flag in FLAGS], abs=1e-5)


@pytest.mark.parametrize(("rule", "limit"), [("cusum", 3)])
def test_a_stream_rule_gives_the_formula_of_its_step(rule, limit):
    text = report({"h0": "normal(0, 1)", "h1": "normal(0, 2)", "limit": limit}, rule)
    assert f"log L =  0.375 x^2 - {np.log(2):.6f}" in text


def test_a_grid_too_wide_for_a_terminal_gives_way_to_the_formula():
    counts = {"h0": "binomial(11, 0.3)", "h1": "binomial(11, 0.5)"}
    text = report({"features": {"a": counts, "b": counts}}, "ml")
    assert "(a + b)" in text
    assert "Cell by cell" not in text

"""Zero-inflated counts, against a sum over the number of zeros and the total of the other draws."""

import numpy as np
import pytest
from scipy import stats

import hyptool

FAMILIES = {
    "poisson({})": stats.poisson,
    "binomial(12, {})": lambda p: stats.binom(12, p),
    "geometric({})": stats.geom,
}


def inflated(family, parameters, zeros):
    return {
        f"h{h}": {"dist": "mixture", "of": [family.format(each), "poisson(0)"], "weights": [1 - zero, zero]}
        for h, (each, zero) in enumerate(zip(parameters, zeros, strict=True))
    }


def true_errors(family, parameters, zeros, samples, cut):
    """P_FA and P_Miss of the rule llr > cut."""
    x = np.arange(400)
    pmfs = [
        (1 - zero) * FAMILIES[family](each).pmf(x) + zero * (x == 0)
        for each, zero in zip(parameters, zeros, strict=True)
    ]
    at_zero, at_one, at_two = np.log(pmfs[1][:3] / pmfs[0][:3])
    errors = [0.0, 0.0]
    for h, pmf in enumerate(pmfs):
        step = np.trim_zeros(np.where(pmf > 1e-40, pmf, 0)[1:], "b") / (1 - pmf[0])
        totals = np.ones(1)  # the law of the sum of x - 1 over the draws that are not 0
        for others, chance in enumerate(stats.binom.pmf(np.arange(samples + 1), samples, 1 - pmf[0])):
            llr = (samples - others) * at_zero + others * at_one + np.arange(len(totals)) * (at_two - at_one)
            errors[h] += chance * totals[(llr > cut) != h].sum()
            totals = np.convolve(totals, step)
            totals = totals[: np.flatnonzero(totals > 1e-60)[-1] + 1]
    return errors


@pytest.mark.parametrize("samples", [20, 200, 700])
@pytest.mark.parametrize(
    "case",
    [
        ("poisson({})", (6, 7.56), (0.125, 0.0625)),
        ("poisson({})", (0.7, 0.5), (0.5, 0.625)),
        ("poisson({})", (3, 3.3), (0, 0.03125)),
        ("binomial(12, {})", (0.3, 0.33), (0.25, 0.125)),
        ("geometric({})", (0.6, 0.55), (0.25, 0.375)),
    ],
)
def test_every_rule_is_exact(case, samples):
    spec = inflated(*case) | {"samples": samples, "alpha": 0.05, "priors": {"h1": 0.2}, "randomize": False}
    for design in hyptool.design(spec).designs:
        truth = true_errors(*case, samples, design.reject[0].low)
        assert [design.p_fa, design.p_miss] == pytest.approx(truth, rel=design.relative_error + 1e-12, abs=0)
        assert design.method == "exact"


@pytest.mark.parametrize(("rates", "samples"), [((1000, 1002), 2000), ((20_000, 20_015), 500)])
def test_sums_too_many_to_list_have_an_honest_error(rates, samples):
    """At such rates the Poisson part is never 0, so its total is Poisson too."""
    zeros = (0.5, 0.484375)
    (design,) = hyptool.design(inflated("poisson({})", rates, zeros) | {"samples": samples}, "ml").designs
    others = np.arange(1, samples + 1)
    each = np.log((1 - zeros[1]) / (1 - zeros[0])) - (rates[1] - rates[0])
    rest = (samples - others) * np.log(zeros[1] / zeros[0]) + others * each
    most_quiet = np.floor(-rest / np.log(rates[1] / rates[0]))
    truth = [
        stats.binom.pmf(others, samples, 1 - zero) @ tail(most_quiet, others * rate)
        for zero, rate, tail in zip(zeros, rates, (stats.poisson.sf, stats.poisson.cdf), strict=True)
    ]
    assert [design.p_fa, design.p_miss] == pytest.approx(truth, rel=design.relative_error)
    assert design.method == "numerical"

"""The size and power of a t test on arms that are not normal, against SciPy's test on raw draws."""

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.probability.quantile_table import QuantileTable
from hyptool.spec.laws import parse_law

TRIALS = 20_000


def spec_of(control, treatment, **keys):
    return {"arms": {"control": control, "treatment": treatment}, "alpha": 0.05} | keys


@pytest.mark.parametrize(
    ("laws", "truths", "keys"),
    [
        (("lognormal(0, 1)", "lognormal(0.4, 1)"), stats.lognorm(1, scale=[1, np.exp(0.4)]), {"ratio": 0.1}),
        (("poisson(0.1)", "poisson(0.3)"), stats.poisson([0.1, 0.3]), {"ratio": 0.25, "tail": "right"}),
        (("exponential(1)", "exponential(2)"), stats.expon(0, [1, 0.5]), {"ratio": 0.05, "test": "student"}),
    ],
)
def test_the_figures_are_those_of_raw_experiments(laws, truths, keys):
    (design,) = hyptool.design(spec_of(*laws, samples=200, **keys))
    assert design.method == "simulated"
    assert design.relative_error < 0.07
    random = np.random.default_rng(5)
    control = truths.rvs((TRIALS, 200, 2), random)[..., 0]
    treatments = truths.rvs((TRIALS, design.n_treatment, 2), random)
    for hypothesis, figure in enumerate([design.p_fa, design.power]):
        test = stats.ttest_ind(
            treatments[..., hypothesis],
            control,
            axis=1,
            equal_var=design.test == "student",
            alternative="greater" if design.tail == "right" else "two-sided",
        )
        share = np.mean(test.pvalue <= 0.05)
        assert figure == pytest.approx(share, abs=3.5 * np.sqrt(share * (1 - share) / TRIALS))


def test_a_table_of_quantiles_has_the_laws_shape():
    for text, truth in [("lognormal(0, 1)", stats.lognorm(1)), ("poisson(0.01)", stats.poisson(0.01))]:
        table = QuantileTable(parse_law(text, "law"))
        assert (table.skewness, table.kurtosis - 3) == pytest.approx(truth.stats("sk"), rel=0.005)


def test_huge_skewed_arms_are_treated_as_normal_even_at_a_tiny_alpha():
    (design,) = hyptool.design(spec_of("exponential(1)", "exponential(1.001)", samples=10**8, alpha=1e-6))
    assert (design.method, design.p_fa) == ("clt", pytest.approx(1e-6))


def test_errors_too_rare_to_simulate_are_refused():
    spec = spec_of("lognormal(0, 1)", "lognormal(1, 1)", samples=30)
    with pytest.raises(hyptool.HyptoolError, match="too rare to simulate"):
        hyptool.design(spec | {"alpha": 1e-7})
    with pytest.raises(hyptool.HyptoolError, match="too rare to simulate"):
        hyptool.size(spec, power=1 - 1e-7)

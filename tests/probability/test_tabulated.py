"""P-values from a table of polynomials are those of the law itself."""

import numpy as np
import pytest

import hyptool
from hyptool.probability.tabulated import Tabulated
from hyptool.spec.laws import parse_law

LAWS = [
    "normal(1e7, 0.3)",
    "gamma(0.05, 1)",
    "chi2(4, 10)",
    "t(0.5)",
    "beta(0.5, 3.5)",
    "uniform(-5, 0.3)",
    "laplace(0.1, 1e-100)",
    "mixture([normal(0, 1), uniform(0.5001, 0.5002)], [0.999999, 0.000001])",
]


@pytest.mark.parametrize("text", LAWS)
@pytest.mark.parametrize("method", ["log_at_least", "log_smaller_tail"])
def test_the_table_keeps_every_digit(text, method):
    law = parse_law(text, "law")
    draws = law.draw(np.random.default_rng(1), 5000)
    awkward = [-np.inf, -1e300, -0.0, 0, 5e-324, 0.50015, 1e300, np.inf, law.center, *law.support]
    x = np.concatenate([draws, -draws, 5 * draws, awkward])
    function = getattr(law, method)
    assert Tabulated.under(law, function)(x) == pytest.approx(function(x), rel=5e-14, abs=0)


def test_many_values_take_few_evaluations():
    law, asked = parse_law("rice(2, 1)", "law"), []
    table = Tabulated.under(law, lambda x: asked.append(len(x)) or law.log_at_least(x))
    for x in law.draw(np.random.default_rng(2), (5, 100_000)):
        table(x)
    assert sum(asked) < 15_000


def test_a_p_value_does_not_depend_on_the_other_rows():
    x = np.random.default_rng(3).standard_t(5, 3000)
    together = hyptool.pvalue(x, "t(5)", tail="two").pvalue
    assert [hyptool.pvalue(each, "t(5)", tail="two").pvalue for each in x[:20]] == list(together[:20])

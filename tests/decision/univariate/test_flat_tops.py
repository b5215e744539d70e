"""`two-likelihood` where a density is level to rounding, but not flat."""

import pytest
from scipy import stats

import hyptool

TWO_TOPS = {"dist": "mixture", "of": ["scipy.gennorm(20)", "scipy.gennorm(8, 5)"], "weights": [0.9, 0.1]}


def test_a_symmetric_top_is_ordered_by_distance():
    law = stats.gennorm(20)
    x = [0, 0.01, -0.1, 0.25, 1.1]
    found = hyptool.pvalue(x, law, tail="two-likelihood").pvalue
    assert found == pytest.approx([2 * law.sf(abs(value)) for value in x], rel=1e-9)
    design = hyptool.design({"h0": law, "alpha": 0.9, "tail": "two-likelihood"}).designs[0]
    left, right = design.reject
    assert (left.high, right.low) == pytest.approx(law.ppf([0.45, 0.55]), rel=1e-9)


@pytest.mark.parametrize("x", [0.1, 5.001])
def test_a_p_value_on_another_top_is_refused(x):
    with pytest.raises(hyptool.HyptoolError, match="level to within rounding"):
        hyptool.pvalue([x], TWO_TOPS, tail="two-likelihood")


def test_a_region_is_refused_only_if_it_ends_on_the_top():
    spec = {"h0": TWO_TOPS, "tail": "two-likelihood"}
    with pytest.raises(hyptool.HyptoolError, match="level to within rounding"):
        hyptool.design(spec | {"alpha": 0.9})
    edge = hyptool.design(spec | {"alpha": 0.01}).designs[0].reject[0].high
    assert hyptool.pvalue([edge], TWO_TOPS, tail="two-likelihood").pvalue == pytest.approx([0.01])

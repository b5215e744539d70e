"""A law that only a Python object describes cannot go into a saved rule."""

import pytest
from scipy import stats

import hyptool

HISTOGRAM = stats.rv_histogram(([1, 2, 3], [0, 1, 2, 3]), density=False)


class Ramp(stats.rv_continuous):
    def _cdf(self, x):
        return x * x

    def _pdf(self, x):
        return 2 * x


@pytest.mark.parametrize("law", [HISTOGRAM, HISTOGRAM(), Ramp(a=0, b=1)(), Ramp(a=0, b=1, name="norm")()])
def test_a_users_own_law_is_not_saved_under_its_name(law):
    designs = hyptool.design({"h0": law, "tail": "right", "alpha": 0.5, "rule": "significance"})
    with pytest.raises(hyptool.HyptoolError, match="h0: it is a Python object, which cannot be saved"):
        hyptool.save_rule(designs)


def test_a_setting_does_not_swap_it_for_scipys_law_of_that_name():
    spec = {"h0": Ramp(a=0, b=1, name="norm")(), "tail": "right", "alpha": 0.5}
    with pytest.raises(hyptool.HyptoolError, match="cannot be saved or varied"):
        hyptool.design(spec, set="h0.loc=0")

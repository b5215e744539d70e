"""Seeded random specs of every kind against a simulation that shares no code with hyptool.

A right figure fails about once in a million, and most figures would fail if they were 2 to 3% off.
"""

import os

import numpy as np
import pytest
from scipy import stats

from hyptool import HyptoolError
from tests.support.random_specs.agreement import designed
from tests.support.random_specs.kinds import KINDS, random_case
from tests.support.random_specs.laws import Mixture, Scenario
from tests.support.random_specs.streams import check_cusum, check_sprt

SPECS = int(os.environ.get("HYPTOOL_RANDOM_SPECS", 1))  # of each kind
MOST_REFUSED = 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_figures_are_those_of_the_rule_in_the_json(kind):
    refusals, faults = [], []
    for seed in range(SPECS):
        case = random_case(kind, seed)
        try:
            case.check(case.answer())
        except HyptoolError as error:
            refusals.append(f"seed {seed}, {case.spec}: {error}")
        except AssertionError as error:
            faults.append(f"seed {seed}, {case.spec}: {error}")
    assert not faults, "\n".join(faults)
    assert len(refusals) <= MOST_REFUSED * SPECS, "\n".join(refusals)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        pytest.param("two-sided", 209, id="a sum that is nearly always one atom"),
        pytest.param("cusum", 229, id="a step with very many atoms"),
        pytest.param("staged", 218, id="a stage with a long tail and no limit on that side"),
        pytest.param("cusum", 245, id="a singular value within rounding of the largest sum"),
    ],
)
def test_specs_that_once_failed(kind, seed):
    case = random_case(kind, seed)
    case.check(case.answer())


def test_a_feature_with_a_pole_beside_a_count_with_many_values():
    features = {
        "wait": {"h0": "geometric(0.1)", "h1": "geometric(0.2)"},
        "noise": {"h0": "normal(0, 1)", "h1": "normal(0, 2)"},
    }
    spec = {"features": features, "rule": "cusum", "limit": 2, "horizon": 20}
    laws = [[stats.geom(0.1), stats.norm(0, 1)], [stats.geom(0.2), stats.norm(0, 2)]]
    check_cusum(Scenario(spec, laws, np.random.default_rng(0)), designed(spec))


def test_an_sprt_whose_step_is_nearly_always_the_same():
    mixture = "mixture([normal(0, 1), normal(3.6, 1)], [{}, {}])".format
    spec = {"h0": mixture(0.92, 0.08), "h1": mixture(0.84, 0.16), "rule": "sprt", "limit": [-2.3, 8.9]}
    laws = [[Mixture(share, stats.norm(), stats.norm(3.6))] for share in (0.08, 0.16)]
    check_sprt(Scenario(spec, laws, np.random.default_rng(0)), designed(spec))

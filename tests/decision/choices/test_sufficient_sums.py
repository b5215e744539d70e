"""Choices on a sum of squares, logs or powers, against the tails of that sum between the textbook's cuts."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import hyptool

SAMPLES, SCALES = 6, (1, 2, 5)


def spec_of(law, samples=SAMPLES):
    return {"hypotheses": {f"s{s}": law.format(s) for s in SCALES}, "rule": "ml", "samples": samples}


def matrix(design):
    return np.array([list(row.values()) for row in design.confusion.values()])


@pytest.mark.parametrize(
    ("law", "shape", "power"),
    [
        ("normal(3, {})", 3, 2),
        ("lognormal(1, {})", 3, 2),
        ("rayleigh({})", 6, 2),
        ("weibull(1.5, {})", 6, 1.5),
    ],
)
def test_a_change_of_scale_is_exact(law, shape, power):
    scales = [scale**power for scale in SCALES]
    cuts = [0, *(shape * np.log(b / a) / (1 / a - 1 / b) for a, b in pairwise(scales)), np.inf]
    truth = [-np.diff(stats.gamma.sf(cuts, shape, scale=scale)) for scale in scales]
    (design,) = hyptool.design(spec_of(law))
    assert design.method == "exact"
    np.testing.assert_allclose(matrix(design), truth, rtol=1e-9)
    (simulated,) = hyptool.simulate(spec_of(law), 5000).designs
    assert all(check.agrees for row in simulated.confusion.values() for check in row.values())


def test_lognormals_are_normals_far_in_the_tail():
    (design,), (of_logs,) = (
        hyptool.design(spec_of(f"{law}({{}}, 1)", 400)) for law in ("lognormal", "normal")
    )
    assert design.p_err == pytest.approx(2 / 3 * stats.norm.sf(10), rel=1e-9, abs=0)
    assert design.confusion == of_logs.confusion

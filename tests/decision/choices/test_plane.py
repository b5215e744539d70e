"""Choices on several columns, against Craig's formula, products of normal tails and simulation."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.decision.choices import plane


def constellation(points, cov):
    laws = [{"dist": "mvnormal", "mean": list(map(float, point)), "cov": cov} for point in points]
    return {"hypotheses": {f"s{place}": law for place, law in enumerate(laws)}}


@pytest.mark.parametrize(("symbols", "variance"), [(3, 4), (8, 0.1), (8, 0.001), (32, 0.01)])
def test_psk_meets_craigs_formula(symbols, variance):
    angles = 2 * np.pi * np.arange(symbols) / symbols
    spec = constellation(np.column_stack([np.cos(angles), np.sin(angles)]), [[variance, 0], [0, variance]])
    exponent = mpmath.sin(mpmath.pi / symbols) ** 2 / (2 * variance)
    ends = mpmath.linspace(0, mpmath.pi * (symbols - 1) / symbols, 40)
    scaled = mpmath.quad(lambda t: mpmath.exp(-exponent * mpmath.cot(t) ** 2), ends)
    design = hyptool.design(spec)["ml"]
    assert design.method == "exact"
    assert design.p_err.log == pytest.approx(float(mpmath.log(scaled / mpmath.pi) - exponent), abs=1e-9)


@pytest.mark.parametrize("sd", [3, 0.5, 0.03125])
def test_every_entry_of_a_sheared_square_grid_is_a_product(sd):
    shear = np.array([[1, 0], [0.5, 2]])
    points = [shear @ (2 * i, 2 * j) for i in range(4) for j in range(4)]
    design = hyptool.design(constellation(points, (sd**2 * shear @ shear.T).tolist()))["ml"]
    cuts = [-mpmath.inf, 1, 3, 5, mpmath.inf]

    def log_between(level, cell):
        low, high = ((mpmath.mpf(cut) - 2 * level) / sd for cut in cuts[cell : cell + 2])
        low, high = (-high, -low) if low > 0 else (low, high)
        return float(mpmath.log(mpmath.ncdf(high) - mpmath.ncdf(low)))

    one_axis = np.array([[log_between(level, cell) for cell in range(4)] for level in range(4)])
    expected = (one_axis[:, None, :, None] + one_axis[None, :, None, :]).reshape(16, 16)
    assert design.partition.log_confusion == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_polygons_agree_with_the_integral_over_lines(seed, monkeypatch):
    random = np.random.default_rng(seed)
    spec = constellation(random.normal(0, 2, (4, 2)), [[2, 0.5], [0.5, 1]])
    spec |= {"priors": {"s0": 0.7, "s1": 0.2, "s2": 0.09}, "rule": "map"}
    polygons = hyptool.design(spec)["map"]
    monkeypatch.setattr(plane, "_gains", lambda *_: None)
    lines = hyptool.design(spec)["map"]
    assert lines.method == "numerical"
    assert lines.partition.log_confusion == pytest.approx(polygons.partition.log_confusion, abs=1e-8)


def test_curved_boundaries_cost_the_least_that_a_fine_grid_finds():
    means, priors = np.array([[0, 0], [2, 0], [0.5, 2]]), np.array([0.8, 0.15, 0.05])
    costs = np.array([[0, 10, 50], [1, 1, 1], [4, 0, 0]])
    spec = constellation(means, [[1, 0], [0, 1]]) | {"priors": {"s0": 0.8, "s1": 0.15}, "rule": "min-cost"}
    spec["actions"] = {
        f"a{k}": {f"s{h}": int(cost) for h, cost in enumerate(row)} for k, row in enumerate(costs)
    }
    axis = np.linspace(-8, 10, 1201)
    densities = np.array(
        [np.outer(stats.norm.pdf(axis, x), stats.norm.pdf(axis, y)).ravel() for x, y in means]
    )
    least = ((costs * priors) @ densities).min(axis=0).sum() * (axis[1] - axis[0]) ** 2
    design = hyptool.design(spec)["min-cost"]
    assert design.expected_cost == pytest.approx(least, rel=1e-5)
    assert design.relative_error < 1e-9
    assert all(
        check.agrees for row in hyptool.simulate(spec).designs[0].confusion.values() for check in row.values()
    )


def test_a_simulated_design_repeats_and_covers_the_truth():
    spec = constellation(2 * np.eye(4), np.eye(4).tolist())  # orthogonal signals
    truth = 1 - float(mpmath.quad(lambda x: mpmath.npdf(x, 2) * mpmath.ncdf(x) ** 3, [-10, 2, 14]))
    design = hyptool.design(spec)["ml"]
    assert design.method == "simulated"
    assert design.regions is None
    assert abs(design.p_err - truth) < design.relative_error * truth < 0.01 * truth
    assert hyptool.design(spec)["ml"] == design

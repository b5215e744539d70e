"""Awkward sums take bounded work. It is counted, mostly from the debug log, and never timed."""

from functools import reduce

import numpy as np
import pytest
from scipy import integrate, stats

import hyptool
from hyptool.errors import HyptoolError
from hyptool.probability.llr.log_ratio import log_ratio
from hyptool.probability.llr.piecewise import Line
from hyptool.probability.sums import inversion_search
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.term import Term
from hyptool.spec.laws import parse_law
from tests.probability.sums.test_atoms import flag_spec, flags
from tests.support.effort import recorded_effort


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def test_a_density_with_no_formula_is_not_solved_for_every_atom(monkeypatch):
    counts = np.random.default_rng(1).integers(1, 50, (5, 2, 10))

    def table(row):
        return {"dist": "table", "pmf": {f"v{k}": f"{n}/{row.sum()}" for k, n in enumerate(row)}}

    features = {f"f{k}": {"h0": table(h0), "h1": table(h1)} for k, (h0, h1) in enumerate(counts)}
    spec = {"features": features | {"size": {"h0": "t(3)", "h1": "t(3, 1)"}}, "alpha": 0.001}
    calls = calls_of(monkeypatch, Term, "log_smooth_tail")
    (design,) = hyptool.design(spec, "neyman-pearson").designs
    assert sum(len(values) for _, _, values in calls) < 100_000
    f0, f1 = (reduce(np.multiply.outer, counts[:, h]).ravel() / counts[:, h].sum(1).prod() for h in (0, 1))
    r = np.sqrt(np.exp(design.reject[0].low) * f0 / f1)  # alarm where 3 + x^2 > r (3 + (x - 1)^2)
    root = np.sqrt(np.maximum(r * r - (1 - r) * (3 - 4 * r), 0))
    between = [
        abs(np.diff(stats.t.cdf([(-r + s * root) / (1 - r) for s in (1, -1)], 3, h), axis=0)) for h in (0, 1)
    ]
    p_fa, power = (f @ np.where(r > 1, p, 1 - p)[0] for f, p in zip((f0, f1), between, strict=True))
    assert [design.p_fa, design.p_miss] == pytest.approx([p_fa, 1 - power], rel=design.relative_error)
    assert design.relative_error < 1e-5


def test_the_search_does_not_chase_the_error_of_a_coarse_grid(caplog):
    spec = flag_spec([(round(1e-4 + k * 1e-6, 6), 0.002) for k in range(200)]) | {"alpha": 0.001}
    with recorded_effort(caplog) as effort:
        (design,) = hyptool.design(spec, "neyman-pearson").designs
    assert design.p_fa == 0.001
    assert 0 < len(effort.thresholds) < 15


def test_too_many_features_for_the_grid_they_need_are_refused(monkeypatch):
    monkeypatch.setattr(inversion_search, "MOST_WORK", 20 << 16)
    with pytest.raises(HyptoolError, match="at most 20 that differ"):
        hyptool.design(flag_spec(flags(34, 2)))


def test_two_cauchy_samples_need_no_fine_grid(caplog):
    with recorded_effort(caplog) as effort:
        hyptool.design({"h0": "cauchy(0, 1)", "h1": "cauchy(1, 2)", "samples": 2})
    assert max(effort.grid_sizes) <= 1 << 16


@pytest.mark.parametrize("others", [0, 8])
def test_a_threshold_beside_a_singularity_is_accurate_in_any_company(others):
    """The sum of two arcsine variables has an infinite density at 1, about which it is symmetric."""
    gap = 1e-7
    arcsine = stats.beta(0.5, 0.5)

    def between(angle):  # P(1 < sum <= 1 + gap), given that the first variable is sin(angle)^2
        rest = np.cos(angle) ** 2
        return (arcsine.cdf(rest + gap) - arcsine.cdf(rest)) * 2 / np.pi

    near_ends = np.arcsin(np.sqrt(gap)) * np.logspace(0, 3, 7)
    points = [*near_ends, *(np.pi / 2 - near_ends)]
    truth = 0.5 - integrate.quad(between, 0, np.pi / 2, points=points, epsabs=1e-12, limit=200)[0]
    law = parse_law("beta(0.5, 0.5)", "law")
    distribution = SumDistribution([Term(Line([law], np.array(1.0), np.array(0.0)), law, 2)])
    found = distribution.tails(1 + gap * (1 + np.arange(others + 1)))
    assert abs(np.exp(found.upper[0]) / truth - 1) <= found.relative_error()[0] < 1e-5


def test_many_draws_of_three_values_are_exact_in_any_company():
    h0, h1 = ({"dist": "table", "pmf": dict(enumerate(p))} for p in ([0.2, 0.3, 0.5], [0.21, 0.33, 0.46]))
    laws = [parse_law(str(law), "law") for law in (h0, h1)]
    alone, together = (SumDistribution([Term(log_ratio(*laws), laws[0], 10**5)]) for _ in range(2))
    t = np.append(np.linspace(-400, -250, 6), np.linspace(-300.3, -300, 14))  # far apart, and close together
    found = together.tails(t)
    assert found.exact.all()
    assert found.upper == pytest.approx([alone.tails(t[[k]]).upper[0] for k in range(20)], rel=1e-12, abs=0)

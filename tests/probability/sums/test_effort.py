"""Awkward sums take bounded work, which is counted rather than timed."""

from functools import reduce

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.errors import HyptoolError
from hyptool.probability.sums import inversion_search as search
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.term import Term
from tests.probability.sums.test_atoms import flag_spec, flags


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


def test_the_search_does_not_chase_the_error_of_a_coarse_grid(monkeypatch):
    spec = flag_spec([(round(1e-4 + k * 1e-6, 6), 0.002) for k in range(200)]) | {"alpha": 0.001}
    calls = calls_of(monkeypatch, SumDistribution, "_open")
    (design,) = hyptool.design(spec, "neyman-pearson").designs
    assert design.p_fa == 0.001
    assert len(calls) < 15


def test_too_many_features_for_the_grid_they_need_are_refused(monkeypatch):
    monkeypatch.setattr(search, "MOST_WORK", 20 << 16)
    with pytest.raises(HyptoolError, match="at most 20 that differ"):
        hyptool.design(flag_spec(flags(34, 2)))


def test_two_cauchy_samples_need_no_fine_grid(monkeypatch):
    calls = calls_of(monkeypatch, search.Search, "_attempt")
    hyptool.design({"h0": "cauchy(0, 1)", "h1": "cauchy(1, 2)", "samples": 2})
    assert max(size for *_, size in calls) <= 1 << 16

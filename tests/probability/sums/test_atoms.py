"""Discrete sums against fractions and brute force."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.probability.sums import inversion as window
from hyptool.probability.sums.atoms import Atoms
from hyptool.probability.sums.halves import Halves
from tests.support.sums import neyman_pearson, ratio_law


def table(pmf, names="abcdef"):
    return {"dist": "table", "pmf": dict(zip(names, map(str, pmf), strict=False))}


def assert_as_in_fractions(designs, law, alpha):
    for name, eta in (("ml", 1), ("map", 4)):
        errors = [sum(p[h] for ratio, p in law.items() if (ratio > eta) != h) for h in (0, 1)]
        assert [designs[name].p_fa, designs[name].p_miss] == pytest.approx(errors, rel=1e-11, abs=0)
    design, (p_fa, p_miss, coin) = designs["neyman-pearson"], neyman_pearson(law, alpha)
    assert [design.p_fa, design.p_miss] == pytest.approx([p_fa, p_miss], rel=1e-10, abs=0)
    assert [piece.probability for piece in design.randomize] == pytest.approx(
        [coin] if coin else [], rel=1e-8
    )
    assert {design.method for design in designs.designs} == {"exact"}


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_with_ties_and_zeros(seed):
    rng = random.Random(seed)

    def pmf(size):
        counts = [1 + rng.choice([0, 1, 3]), *rng.choices([0, 1, 2, 3, 4, 6, 100], k=size - 1)]
        rng.shuffle(counts)
        return [Fraction(count, sum(counts)) for count in counts]

    pairs = [(pmf(size), pmf(size)) for size in rng.choices([2, 3, 4], k=rng.choice([1, 1, 2, 4]))]
    samples = rng.choice([2, 3, 12]) if len(pairs) == 1 else rng.choice([1, 2])
    alpha = Fraction(1, rng.choice([2, 4, 20, 10**9]))
    features = {f"f{k}": {"h0": table(h0), "h1": table(h1)} for k, (h0, h1) in enumerate(pairs)}
    spec = {"features": features, "samples": samples, "alpha": alpha, "priors": {"h1": 0.2}}
    assert_as_in_fractions(hyptool.design(spec), ratio_law(pairs * samples), alpha)


@pytest.mark.parametrize("samples", [4, 9])
def test_a_table_whose_ratio_is_a_line_uses_the_sum(samples):
    h0, h1 = ([Fraction(k, 7) for k in counts] for counts in ((4, 2, 1), (1, 2, 4)))
    spec = {"h0": table(h0, "012"), "h1": table(h1, "012"), "samples": samples, "alpha": 0.05}
    designs = hyptool.design(spec | {"priors": {"h1": 0.2}})
    assert designs["ml"].statistic == "sum"
    assert_as_in_fractions(designs, ratio_law([(h0, h1)] * samples), Fraction(1, 20))


def test_a_million_draws_from_a_two_valued_table_are_binomial():
    common = {"samples": 10**6, "alpha": 1e-12, "rule": ["ml", "neyman-pearson"]}
    closed = hyptool.design({"h0": "bernoulli(0.499)", "h1": "bernoulli(0.501)"} | common)
    for names in ("01", "ab"):
        listed = hyptool.design(
            {"h0": table([0.501, 0.499], names), "h1": table([0.499, 0.501], names)} | common
        )
        for mine, theirs in zip(listed.designs, closed.designs, strict=True):
            assert [mine.p_fa, mine.p_miss] == pytest.approx([theirs.p_fa, theirs.p_miss], rel=1e-9, abs=0)


def flags(count, seed):
    rng = random.Random(seed)
    return [(round(rng.uniform(0.05, 0.3), 3), round(rng.uniform(0.3, 0.6), 3)) for _ in range(count)]


def flag_spec(chances):
    features = {
        f"f{k}": {"h0": f"bernoulli({p})", "h1": f"bernoulli({q})"} for k, (p, q) in enumerate(chances)
    }
    return {"features": features, "priors": {"h1": 0.01}, "rule": ["ml", "map"]}


def test_twenty_flags_meet_in_the_middle():
    chances, f0, f1 = flags(20, 1), np.ones(1), np.ones(1)
    for p, q in chances:
        f0, f1 = np.outer(f0, [1 - p, p]).ravel(), np.outer(f1, [1 - q, q]).ravel()
    design = hyptool.design(flag_spec(chances))["map"]
    assert design.p_fa == pytest.approx(f0[f1 > 99 * f0].sum(), rel=1e-11)
    assert design.p_miss == pytest.approx(f1[f1 <= 99 * f0].sum(), rel=1e-11)


def test_atoms_too_many_to_list_have_an_honest_error(monkeypatch):
    spec = flag_spec(flags(34, 2))
    exact = hyptool.design(spec)
    monkeypatch.setattr(window, "MOST_ATOMS", 1 << 10)
    monkeypatch.setattr(window, "FEW_ATOMS", 1 << 6)
    for rough, true in zip(hyptool.design(spec).designs, exact.designs, strict=True):
        assert (rough.method, true.method) == ("numerical", "exact")
        assert [rough.p_fa, rough.p_miss] == pytest.approx([true.p_fa, true.p_miss], rel=rough.relative_error)
        assert rough.relative_error < 1e-5


def test_unbounded_counts():
    x = np.arange(70)
    f0, f1 = (np.einsum("i,j,k", f, f, f).ravel() for f in (stats.poisson.pmf(x, 3), stats.geom.pmf(x, 0.45)))
    design = hyptool.design({"h0": "poisson(3)", "h1": "geometric(0.45)", "samples": 3})["ml"]
    assert [design.p_fa, design.p_miss] == pytest.approx([f0[f1 > f0].sum(), f1[f1 <= f0].sum()], rel=1e-11)


def test_heavy_atoms_among_too_many():
    """The log factorials share their primes, so many samples have the same log L."""
    spec = {"h0": "poisson(2)", "h1": "binomial(5, 0.5)", "samples": 60}
    design, x = hyptool.design(spec, "ml")["ml"], np.arange(6)
    primes = np.array([[3, 1, 1], [3, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]])  # of (5 - x)!
    steps = np.column_stack([primes[:, 0] + x, primes[:, 1:]])  # L is a constant over 2^x (5 - x)!
    shape = [60 * steps[:, axis].max() + 1 for axis in range(3)]
    one = np.zeros(shape)
    np.add.at(one, tuple(steps.T), stats.poisson.pmf(x, 2))
    pmf = np.fft.irfftn(np.fft.rfftn(one) ** 60, shape, range(3))
    llr = 60 * (2 + math.log(120 / 32)) - np.tensordot(np.log([2, 3, 5]), np.indices(shape), 1)
    assert abs(design.p_fa / pmf[llr > 0].sum() - 1) <= design.relative_error + 1e-10 < 1e-5


def test_a_million_draws_of_three_outcomes_are_exact():
    n, h0, h1 = 10**6, [0.5, 0.3, 0.2], [0.498, 0.3, 0.202]
    design = hyptool.design({"h0": table(h0), "h1": table(h1), "samples": n}, "ml")["ml"]
    first = np.arange(494_000, 506_000)
    third = np.floor(first * -math.log(0.996) / math.log(1.01))
    truth = stats.binom.pmf(first, n, 0.5) @ stats.binom.sf(third, n - first, 0.4)
    assert abs(design.p_fa / truth - 1) <= design.relative_error < 1e-9


def test_many_draws_with_two_rare_outcomes():
    n, h0, h1 = 5000, [1 - 3e-9, 1e-9, 2e-9], [0.997, 0.002, 0.001]
    design = hyptool.design({"h0": table(h0), "h1": table(h1), "samples": n}, "ml")["ml"]
    counts = np.array([(n - j - k, j, k) for j in range(6) for k in range(6)])
    f0, f1 = (stats.multinomial.pmf(counts, n, pmf) for pmf in (h0, h1))
    assert [design.p_fa, design.p_miss] == pytest.approx(
        [f0[f1 > f0].sum(), f1[f1 <= f0].sum()], rel=1e-8, abs=0
    )


def test_dice_reject_at_exactly_alpha():
    die = table([Fraction(1, 6)] * 6, "123456")
    (design,) = hyptool.design({"h0": die, "samples": 2, "alpha": "1/12", "tail": "right"}).designs
    assert (design.statistic, design.reject[0].low, design.method) == ("sum", 11, "exact")


def test_a_sum_of_decimals():
    outcomes, pmf = [0.1, 0.25, 0.7], [0.5, 0.3, 0.2]
    spec = {"h0": table(pmf, outcomes), "samples": 4, "reject": "sum >= 1.3"}
    draws = itertools.product(zip(outcomes, pmf, strict=True), repeat=4)
    truth = sum(math.prod(p for _, p in draw) for draw in draws if sum(x for x, _ in draw) > 1.3 - 1e-9)
    assert hyptool.design(spec)["given"].p_fa == pytest.approx(truth, rel=1e-12)


@pytest.mark.parametrize("tail", ["left", "right", "two-likelihood"])
def test_a_sum_of_hypergeometrics(tail):
    pmf = np.ones(1)
    for _ in range(40):
        pmf = np.convolve(pmf, stats.hypergeom.pmf(np.arange(6), 50, 20, 5))
    spec = {"h0": "hypergeometric(50, 20, 5)", "samples": 40, "alpha": 1e-12, "tail": tail}
    ordered = {"left": pmf, "right": pmf[::-1], "two-likelihood": np.sort(pmf)}[tail].cumsum()
    assert hyptool.design(spec).designs[0].p_fa == pytest.approx(
        ordered[ordered <= 1e-12][-1], rel=1e-9, abs=0
    )


def test_copies_of_four_values_make_one_list_with_the_multinomial_tails():
    one, count, tilt = Atoms(np.log([0.7, 0.95, 1.1, 1.3]), np.array([0.4, 0.3, 0.2, 0.1])), 61, 0.5
    counts = np.indices([count + 1] * 3).reshape(3, -1).T
    counts = np.column_stack([counts, count - counts.sum(axis=1)])
    counts = counts[counts[:, -1] >= 0]
    sums, chances = counts @ one.y, stats.multinomial.pmf(counts, count, one.w)
    halves = Halves([(one, count)], 1e-13, 1 << 17, tilt)
    assert len(halves.left.y) == 1
    points = np.array([-12, -6.5, -3, 0])
    damped = [(chances * np.exp(-tilt * (sums - t)))[sums > t].sum() for t in points]
    assert halves.damped_tail(points) == pytest.approx(damped, rel=1e-10, abs=0)


def test_long_halves_answer_alike_whatever_they_were_asked_before():
    random, size = np.random.default_rng(0), 20_000
    left, right = (Atoms(np.sort(random.normal(size=size)), np.full(size, 1 / size)) for _ in range(2))
    halves = Halves([(left, 1), (right, 1)], 0.0, size, tilt=0.0)
    for point in (0.3, 0.3 + 1e-7, 0.3 - 1e-5, -20, 20, 1.5):
        above = (size - np.searchsorted(right.y, point - left.y, side="right")).sum()
        assert halves.damped_tail(np.array([point])) == pytest.approx(above / size**2, rel=1e-10)

"""Every method against its textbook definition in exact arithmetic, whole and in tiny partitions."""

from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import combinations_with_replacement, pairwise

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hyptool
from hyptool.multiple import ordering
from hyptool.multiple.corrections import CORRECTIONS
from hyptool.multiple.runs import InMemory, Run, cut
from hyptool.multiple.steps import correct
from hyptool.pipelines.adjust.array_input import read_arrays
from hyptool.pipelines.adjust.job import request_for


def textbook(values, method, tests=None):
    """Adjusted p by definition, with the unlisted tests written out as p = 1."""
    p = sorted(values + [Fraction(1)] * ((tests or len(values)) - len(values)))
    m, ranks = len(p), range(1, len(p) + 1)
    above = sum(x > Fraction(1, 2) for x in p)

    def up(weigh):
        return [min(weigh(j, p[j - 1]) for j in range(k, m + 1)) for k in ranks]

    def down(weigh):
        return [max(weigh(j, p[j - 1]) for j in range(1, k + 1)) for k in ranks]

    def simes(subset):
        return min(len(subset) * x / j for j, x in enumerate(sorted(subset), 1))

    def closed(k):
        others = p[:k] + p[k + 1 :]
        return max(simes([p[k], *others[start:]]) for start in range(m))

    adjusted = {
        "bh": lambda: up(lambda k, x: m * x / k),
        "by": lambda: up(lambda k, x: sum(Fraction(1, j) for j in ranks) * m * x / k),
        "storey": lambda: up(lambda k, x: 1 if 2 * x > 1 else 2 * (above + 1) * x / k),
        "bonferroni": lambda: [m * x for x in p],
        "sidak": lambda: [1 - (1 - x) ** m for x in p],
        "holm": lambda: down(lambda k, x: (m - k + 1) * x),
        "holm-sidak": lambda: down(lambda k, x: 1 - (1 - x) ** (m - k + 1)),
        "hochberg": lambda: up(lambda k, x: (m - k + 1) * x),
        "hommel": lambda: [closed(k) for k in range(m)],
        "none": lambda: p,
    }["bh" if method == "storey" and (tests or not above) else method]()
    return [min(adjusted[p.index(x)], 1) for x in values]


def neglog10(p):
    with mpmath.workdps(40):
        return float(-mpmath.log10(mpmath.mpf(p.numerator) / p.denominator))


def hair_from(text, hairs):
    with localcontext(prec=60):
        return str(min(Decimal(text) * (1 + hairs * Decimal("1e-25")), 1))


ON_LINES = ["0.005", "0.01", "0.0125", "0.02", "0.025", "0.03", "0.04", "0.05", "0.1", "0.15", "0.19", "0.5"]
CELLS = st.one_of(
    st.sampled_from(ON_LINES),
    st.builds(hair_from, st.sampled_from(ON_LINES), st.integers(-1, 1)),
    st.sampled_from(["0", "1", "0.9", "1e-400", "3e-400", "2e-320", "9e-281", "1e-280", "4e-279"]),
    st.integers(0, 10**6).map(lambda n: f"{n}e-6"),
)
ALPHAS = st.sampled_from(["0.05", "0.1", "0.19", "0.075", "1/15", "0.6"])


@pytest.mark.parametrize("method", CORRECTIONS)
@settings(max_examples=70)
@given(
    cells=st.lists(CELLS, min_size=1, max_size=7),
    alpha=ALPHAS,
    unlisted=st.sampled_from([None, None, 0, 1, 3]),
)
def test_agrees_with_the_definition(method, cells, alpha, unlisted):
    tests = None if unlisted is None else len(cells) + unlisted
    want = textbook([Fraction(cell) for cell in cells], method, tests)
    got = hyptool.adjust(cells, method, alpha=alpha, tests=tests)
    assert got.reject.tolist() == [q <= Fraction(alpha) for q in want]
    assert [Fraction(f"{q:.15g}") <= Fraction(alpha) for q in got.p_adjusted] == got.reject.tolist()
    assert got.neglog10_p_adjusted == pytest.approx(
        [neglog10(Fraction(q)) for q in want], rel=1e-15, abs=2e-14
    )


@pytest.mark.parametrize("method", CORRECTIONS)
def test_every_small_family_within_a_hair_of_its_lines(method):
    lines = [hair_from(text, hairs) for text in ("0.02", "0.03", "0.04", "0.06") for hairs in (-1, 0, 1)]
    families = [
        family for size in (2, 3, 4) for family in combinations_with_replacement([*lines, "0.9"], size)
    ]
    groups = [group for group, family in enumerate(families) for _ in family]
    got = hyptool.adjust([cell for family in families for cell in family], method, alpha="0.06", by=groups)
    want = [q <= Fraction("0.06") for family in families for q in textbook([*map(Fraction, family)], method)]
    assert got.reject.tolist() == want


@pytest.mark.parametrize("method", CORRECTIONS)
@settings(max_examples=40)
@given(rows=st.lists(st.tuples(st.sampled_from("abc"), CELLS | st.none()), max_size=12), alpha=ALPHAS)
def test_each_group_is_a_family(method, rows, alpha):
    groups, cells = (np.array([row[i] for row in rows], object) for i in (0, 1))
    together = hyptool.adjust(cells, method, alpha=alpha, by=groups)
    for group in set(groups):
        alone = hyptool.adjust(cells[groups == group], method, alpha=alpha)
        np.testing.assert_array_equal(together.p_adjusted[groups == group], alone.p_adjusted)
        np.testing.assert_array_equal(together.reject[groups == group], alone.reject)


@pytest.mark.parametrize("method", CORRECTIONS)
@settings(max_examples=30)
@given(powers=st.lists(st.sampled_from([0, 1, 2, 2, 3, 3, 400]), min_size=1, max_size=6), ten=st.booleans())
def test_minus_log10_agrees_with_the_definition(method, powers, ten):
    tests = 10 if ten else None
    want = textbook([Fraction(1, 10**power) for power in powers], method, tests)
    got = hyptool.adjust(powers, method, alpha=0.01, tests=tests, scale="neglog10")
    assert got.reject.tolist() == [q <= Fraction(1, 100) for q in want]
    assert (got.neglog10_p_adjusted >= 2).tolist() == got.reject.tolist()
    assert got.neglog10_p_adjusted == pytest.approx(
        [neglog10(Fraction(q)) for q in want], rel=1e-14, abs=1e-15
    )


@pytest.mark.parametrize("method", [name for name in CORRECTIONS if name != "hommel"])
@settings(max_examples=30)
@given(
    rows=st.lists(st.tuples(st.integers(0, 2), CELLS | st.none()), min_size=1, max_size=20),
    grouped=st.booleans(),
    alpha=ALPHAS,
    run=st.integers(1, 8),
    partition=st.integers(1, 8),
)
def test_partitions_change_no_bit(method, rows, grouped, alpha, run, partition):
    request = request_for(method, alpha, None, None, 12)
    cells = np.array([cell for _, cell in rows], object)
    whole, families = read_arrays(cells, request.scale, [g for g, _ in rows] if grouped else None, None)
    pieces = [
        replace(whole, items=whole.items[start : start + run], keyed=whole.keyed[start : start + run])
        for start in range(0, len(rows), run)
    ]
    want = correct([whole], families, request, InMemory(), len(rows))
    got = correct(pieces, families, request, InMemory(), partition)
    assert np.concatenate(got.adjusted).tobytes() == want.adjusted[0].tobytes()
    assert (got.rejected, got.cutoff, got.uncorrected) == (want.rejected, want.cutoff, want.uncorrected)


@pytest.mark.parametrize("values", [[1.0], [-np.inf, 1.0], np.linspace(0, 1, 999)])
def test_equal_p_never_overflow_a_partition(values):
    random = np.random.default_rng(1)
    runs = [Run(None, np.sort(random.choice(values, size)), None) for size in (9000, 10, 0, 7000, 9999)]
    cuts = cut(runs, 1000, InMemory())
    sizes = np.diff(cuts, axis=0)
    assert sizes.min() >= 0
    assert sizes.sum(axis=1).max() <= 1000
    assert len(sizes) < 35
    slices = [
        np.sort(np.concatenate([r.pairs[a:b] for r, a, b in zip(runs, *ends, strict=True)]))
        for ends in pairwise(cuts)
    ]
    np.testing.assert_array_equal(
        np.concatenate(slices), np.sort(np.concatenate([run.pairs for run in runs]))
    )


@pytest.mark.parametrize("families", [None, 1, 300, 50_000])
def test_the_packed_sort_tells_neighbouring_doubles_apart(families):
    random = np.random.default_rng(2)
    keys = random.choice([0.3, -700.0, 1e-9], 100_000) * (1 + random.integers(0, 999, 100_000) * 2.0**-52)
    keys[random.integers(0, len(keys), 300)] = random.choice([np.nan, -np.nan, -np.inf, 1], 300)
    pairs = ordering.paired(0 if families is None else random.integers(0, families, len(keys)), keys)
    ordered, rows = ordering.sort(pairs)
    np.testing.assert_array_equal(ordered, np.sort(pairs[~np.isnan(keys)]))
    np.testing.assert_array_equal(pairs[rows], ordered)
    assert len(set(rows.tolist())) == len(rows)


@pytest.mark.parametrize(("hairs", "rejected"), [(0, 5000), (-1, 5000), (1, 0)])
def test_every_p_on_the_bh_line(hairs, rejected):
    cells = [hair_from(f"{k}e-5", hairs) for k in range(1, 5001)]
    assert hyptool.adjust(cells).rejected == rejected


@pytest.mark.parametrize("method", ["by", "sidak"])
@pytest.mark.parametrize("hairs", [-1, 1])
def test_a_hair_from_an_irrational_looking_line(method, hairs):
    m = 3000
    with mpmath.workdps(50):
        alpha = mpmath.mpf(1) / 20
        line = alpha / m / mpmath.fsum(1 / mpmath.mpf(k) for k in range(1, m + 1))
        line = str(line if method == "by" else 1 - mpmath.root(1 - alpha, m))
    assert hyptool.adjust([hair_from(line, hairs)], method, tests=m).rejected == (hairs < 0)


@pytest.mark.parametrize(
    ("cell", "rejected"), [("1.30102999566398119521373", 0), ("1.30102999566398119521374", 1)]
)
def test_minus_log10_a_hair_from_alpha(cell, rejected):
    assert hyptool.adjust([cell], scale="neglog10").rejected == rejected

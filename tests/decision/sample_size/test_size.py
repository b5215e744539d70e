import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hyptool
from hyptool.decision.sample_size.coarse_bounds import discrete_sum, largest_atom_bound, rough_rates
from hyptool.pipelines.vary import sample_sizing
from hyptool.probability.sums import inversion
from hyptool.spec.reader import open_spec, read_problem

NORMALS = {"h0": "normal(0, 1)", "h1": "normal(0.5, 1)", "alpha": 0.05}


def by_brute_force(enough):
    """The first and the stable size, from whether each of 1, 2, 3, ... is enough."""
    return int(np.argmax(enough)) + 1, int(np.flatnonzero(~np.append(False, enough))[-1]) + 1


def tail_power(h0, h1, alpha, tail):
    share = alpha / 2 if tail == "two" else alpha
    right, left = h1.sf(h0.isf(share)), h1.cdf(h0.ppf(share) - 1)
    return {"right": right, "left": left, "two": left + right}[tail]


def sizes(spec, **target):
    result = hyptool.size(spec, **target)
    return result.samples, result.stable_samples


@settings(max_examples=12)
@given(
    st.integers(1, 99), st.integers(1, 99), st.sampled_from([0.051, 0.0011]), st.booleans(), st.integers(3, 9)
)
def test_the_saw_tooth_of_a_proportion(p0, p1, alpha, two, tenths):
    p0, p1, power = p0 / 100, (p1 if abs(p1 - p0) > 6 else (p0 + 49) % 99 + 1) / 100, tenths / 10 + 0.0123
    spec = {
        "h0": f"bernoulli({p0})",
        "h1": f"bernoulli({p1})",
        "alpha": alpha,
        "tail": "two" if two else None,
    }
    found = sizes(spec, power=power)
    n, tail = np.arange(1, 3 * found[1] + 50), "two" if two else "right" if p1 > p0 else "left"
    assert found == by_brute_force(tail_power(stats.binom(n, p0), stats.binom(n, p1), alpha, tail) >= power)


def least_likely_power(h0, h1, alpha):
    x = np.arange(h0.isf(1e-13) + 2)
    masses = h0.pmf(x)
    order = np.argsort(masses)
    as_unlikely = np.searchsorted(masses[order], masses * (1 + 1e-9), "right")
    return 1 - h1.pmf(x)[np.cumsum(masses[order])[as_unlikely - 1] > alpha].sum()


@pytest.mark.parametrize(
    ("h0", "h1", "law"),
    [
        ("bernoulli(0.01)", "bernoulli(0.04)", lambda n, h: stats.binom(n, (0.01, 0.04)[h])),
        ("bernoulli(0.5)", "bernoulli(0.35)", lambda n, h: stats.binom(n, (0.5, 0.35)[h])),
        ("poisson(0.5)", "poisson(0.3)", lambda n, h: stats.poisson(n * (0.5, 0.3)[h])),
        ("geometric(0.3)", "geometric(0.4)", lambda n, h: stats.nbinom(n, (0.3, 0.4)[h])),
    ],
)
def test_the_saw_tooth_of_two_likelihood(h0, h1, law):
    found = sizes({"h0": h0, "h1": h1, "alpha": 0.051, "tail": "two-likelihood"}, power=0.8)
    powers = [least_likely_power(law(n, 0), law(n, 1), 0.051) for n in range(1, found[1] + 80)]
    assert found == by_brute_force(np.array(powers) >= 0.8)


@pytest.mark.parametrize(("p0", "p1"), [(1e-6, 0.99e-6), (1e-3, 0.99e-3), (0.02, 0.03)])
def test_long_waits_have_a_large_sd_but_few_jumps_in_power(p0, p1):
    found = sizes({"h0": f"geometric({p0})", "h1": f"geometric({p1})", "alpha": 0.05}, power=0.9)
    n = np.arange(max(found[0] - 50, 1), found[1] + 50)
    power = tail_power(stats.nbinom(n, p0), stats.nbinom(n, p1), 0.05, "right" if p1 < p0 else "left")
    assert found == tuple(size + n[0] - 1 for size in by_brute_force(power >= 0.9))


def test_counts_waits_and_lots():
    n = np.arange(1, 1001)
    for h0, h1, laws, tail in [
        ("poisson(0.1)", "poisson(0.2)", [stats.poisson(n * rate) for rate in (0.1, 0.2)], "right"),
        ("geometric(0.3)", "geometric(0.4)", [stats.nbinom(n, p) for p in (0.3, 0.4)], "left"),
        (
            "hypergeometric(1000, 10, 5)",
            "hypergeometric(1000, 50, 5)",
            [stats.hypergeom(1000, bad, n) for bad in (10, 50)],
            "right",
        ),
    ]:
        expected = by_brute_force(tail_power(*laws, 0.0501, tail) >= 0.9)
        assert sizes({"h0": h0, "h1": h1, "alpha": 0.0501}, power=0.9) == expected


@pytest.mark.parametrize(("p0", "p1"), [("1e-9", "2e-9"), ("0.999999999", "0.999999998")])
def test_jumps_in_power_a_billion_samples_apart(p0, p1):
    """In the Poisson limit, power rises with n until P(count > c) reaches alpha, and c has to move."""
    c = np.arange(60)
    opens, closes = stats.gamma.ppf(0.05, c + 1e-300), stats.gamma.ppf(0.05, c + 1)
    reaches = stats.gamma.ppf(0.8, c + 1) / 2
    expected = (
        np.maximum(opens, reaches)[reaches < closes][0],
        np.minimum(reaches, closes)[reaches > opens][-1],
    )
    spec = {"h0": f"bernoulli({p0})", "h1": f"bernoulli({p1})", "alpha": 0.05}
    assert sizes(spec, power=0.8) == pytest.approx(np.multiply(expected, 1e9), rel=1e-7)


def test_a_threshold_rule_on_counts():
    n = np.arange(1, 2000)
    cut = np.floor(n * math.log(0.8 / 0.7) / math.log(0.3 / 0.2 * 0.8 / 0.7))
    spec = {"h0": "bernoulli(0.2)", "h1": "bernoulli(0.3)"}
    fa, miss = stats.binom.sf(cut, n, 0.2), stats.binom.cdf(cut, n, 0.3)
    assert sizes(spec, power=0.9, rule="ml") == by_brute_force(miss <= 0.1)
    assert sizes(spec, p_err=1e-3) == by_brute_force(fa + miss <= 2e-3)


def test_a_shallow_saw_tooth_is_checked_only_nearby():
    chances = np.array([[0.21, 0.43], [0.52, 0.67], [0.13, 0.29]])
    features = {
        f"f{i}": {"h0": f"bernoulli({p})", "h1": f"bernoulli({q})"} for i, (p, q) in enumerate(chances)
    }

    def power(n):
        counts = np.indices([n + 1] * 3).reshape(3, -1, 1)
        f0, f1 = stats.binom.pmf(counts, n, chances[:, None]).prod(axis=0).T
        order = np.argsort(f0 / f1)
        return f1[order][np.cumsum(f0[order]) <= 0.05].sum()

    result = hyptool.size({"features": features, "alpha": 0.05}, power=0.8)
    expected = by_brute_force(np.array([power(n) for n in range(1, 30)]) >= 0.8)
    assert (result.samples, result.stable_samples) == expected
    assert "too shallow" in result.stability


def die(weights):
    return {"dist": "table", "pmf": {face: f"{weight}/{sum(weights)}" for face, weight in enumerate(weights)}}


def errors_of_four_faces(h1, n, rule):
    """P_FA and P_Miss against a fair die, from every way to share n throws among the faces."""
    counts = np.indices([n + 1] * 3).reshape(3, -1).T
    counts = np.column_stack([counts, n - counts.sum(axis=1)])[counts.sum(axis=1) <= n]
    f0, llr = stats.multinomial.pmf(counts, n, [0.25] * 4), counts @ np.log(4 * np.divide(h1, sum(h1)))
    order = np.argsort(-llr)
    f0, llr = f0[order], llr[order]
    alarm = llr > 0 if rule == "ml" else np.cumsum(f0) <= 0.05
    return f0[alarm].sum(), (f0 * np.exp(llr))[~alarm].sum()


@pytest.mark.parametrize("rule", ["neyman-pearson", "ml"])
def test_rough_bounds_hold_the_true_errors(rule, monkeypatch):
    monkeypatch.setattr(inversion, "FEW_ATOMS", 16)
    h1 = [17, 23, 29, 31]
    for n in (12, 31, 60):
        spec = {"h0": die([1] * 4), "h1": die(h1), "alpha": 0.05, "samples": n}
        rough = rough_rates(read_problem(open_spec(spec, (), None)), rule)
        least, most = (np.exp([*rates.log_fa, *rates.log_miss]) for rates in (rough.least, rough.most))
        truth = errors_of_four_faces(h1, n, rule)
        assert not rough.exact
        assert ((least <= truth) & (truth <= most)).all()
    assert (most < 1.5 * least).all()


@pytest.mark.parametrize("n", [2, 5, 40])
def test_no_atom_outweighs_its_bound(n):
    h1 = np.array([17, 23, 29, 31]) / 100
    spec = {"h0": die([1] * 4), "h1": die([17, 23, 29, 31]), "samples": n}
    bound = largest_atom_bound(discrete_sum(read_problem(open_spec(spec, (), None)).model))
    counts = np.indices([n + 1] * 3).reshape(3, -1).T
    counts = np.column_stack([counts, n - counts.sum(axis=1)])[counts.sum(axis=1) <= n]
    heaviest = stats.multinomial.pmf(counts, n, h1).max()
    assert heaviest <= bound < 4 * heaviest


def test_a_loaded_die_takes_one_design(monkeypatch):
    designed, design_rule = [], sample_sizing.design_rule
    monkeypatch.setattr(
        sample_sizing, "design_rule", lambda *given: designed.append(given) or design_rule(*given)
    )
    spec = {"h0": die([1] * 6), "h1": die([10, 13, 15, 17, 20, 25]), "alpha": 0.05}
    assert sizes(spec, power=0.9) == (101, 101)
    assert [int(problem.model.samples) for problem, _ in designed if problem.model.samples > 8] == [101]


def test_larger_sizes_that_are_slow_to_check_are_said_not_to_be():
    h1 = [13, 23, 29, 37]
    result = hyptool.size({"h0": die([1] * 4), "h1": die(h1)}, power=0.9, rule="ml")
    enough = [errors_of_four_faces(h1, n, "ml")[1] <= 0.1 for n in range(1, result.samples + 1)]
    assert enough.index(True) == result.samples - 1
    assert (result.stable_samples, result.stable_design) == (None, None)
    assert result.stability.startswith("not checked")


def test_smooth_cases_match_their_formulas():
    z = stats.norm.isf
    assert sizes(NORMALS, power=0.9, set={"h1.mean": 1e-4}) == (math.ceil((z(0.05) + z(0.1)) ** 2 * 1e8),) * 2
    assert sizes(NORMALS, p_err="1e-40") == (math.ceil((4 * z(1e-40)) ** 2),) * 2
    bounded = NORMALS | {"h0": "moments(0, 1)", "tail": "right"}
    assert sizes(bounded, power=0.9)[0] == math.ceil(4 * (math.sqrt(19) + z(0.1)) ** 2)
    n = np.arange(1, 200)
    wider = stats.chi2.sf(stats.chi2.isf(0.05, n) / 2.25, n) >= 0.9
    assert sizes(NORMALS | {"h1": "normal(0, 1.5)"}, power=0.9) == by_brute_force(wider)


@pytest.mark.parametrize(("h0", "h1"), [(1 / 6, 3), (0.5, 3)])
def test_a_handful_of_counts_without_an_upper_limit(h0, h1):
    n = np.arange(1, 50)
    expected = by_brute_force(tail_power(stats.poisson(n * h0), stats.poisson(n * h1), 0.05, "right") >= 0.9)
    assert sizes({"h0": f"poisson({h0})", "h1": f"poisson({h1})", "alpha": 0.05}, power=0.9) == expected


def test_exactly_the_target_is_enough():
    assert sizes({"h0": "bernoulli(0)", "h1": "bernoulli(0.5)", "alpha": 0.05}, power=0.75) == (2, 2)


def test_a_rule_that_fails_later_has_no_stable_size():
    assert sizes(NORMALS | {"h1": "normal(-0.1, 10)", "tail": "right"}, power=0.3) == (1, None)


@pytest.mark.parametrize(
    ("changes", "target", "rule"),
    [
        ({}, "power", "neyman-pearson"),
        ({"tail": "two"}, "power", "significance"),
        ({"tail": "two", "rule": "minimax"}, "power", "minimax"),
        ({"rule": ["ml", "minimax"]}, "power", "neyman-pearson"),
        ({"reject": "x > 1"}, "p_err", "ml"),
        ({"priors": {"h1": 0.3}}, "p_err", "map"),
    ],
)
def test_the_default_rule(changes, target, rule):
    assert hyptool.size(NORMALS | changes, **{target: 0.2}).design.rule == rule


@pytest.mark.parametrize(
    ("spec", "target", "reason"),
    [
        (NORMALS, {}, "one target"),
        (NORMALS, {"power": 0.8, "rule": "ml,minimax"}, "one rule"),
        (NORMALS, {"power": 80}, "80%"),
        (NORMALS | {"h1": None}, {"power": 0.8}, "h1 is missing"),
        (NORMALS | {"alpha": None}, {"power": 0.8}, "needs alpha"),
        (NORMALS | {"h1": "normal(0, 1)"}, {"power": 0.8}, "same distribution"),
        (NORMALS | {"tail": "left"}, {"power": 0.8}, "no size .* reaches 0.8"),
        (NORMALS | {"h0": "bernoulli(0.5)", "h1": "bernoulli(0.50001)"}, {"power": 0.9}, "too fine"),
        (NORMALS | {"h0": "poisson(1e12)", "h1": "poisson(1.00000003e12)"}, {"power": 0.9}, "out of reach"),
        (NORMALS, {"p_err": 0.01, "rule": "neyman-pearson"}, "the best is 0.025"),
        ({"data": {"score": [1, 2], "label": [0, 1]}}, {"p_err": 0.1}, "needs distributions"),
    ],
)
def test_refusals(spec, target, reason):
    with pytest.raises(hyptool.HyptoolError, match=reason):
        hyptool.size(spec, **target)


def test_the_command_never_flips_a_coin(shell):
    spec = "h0: poisson(1)\nh1: poisson(2)\nalpha: 1%\nrandomize: true\nsamples: 500\n"
    document = json.loads(shell("hyptool size - --power 90% --format json", spec).stdout)
    n = np.arange(1, 200)
    expected = by_brute_force(tail_power(stats.poisson(n), stats.poisson(2 * n), 0.01, "right") >= 0.9)
    assert (document["samples"], document["stable_samples"]) == expected
    assert document["design"]["randomize"] == []
    assert f"{expected[0]} samples are enough" in shell("hyptool size - --power 90%", spec).stdout


def test_a_p_err_that_alpha_rules_out_names_alpha():
    spec = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05}
    with pytest.raises(hyptool.HyptoolError, match=r"at alpha add 0\.025\. Lower alpha"):
        hyptool.size(spec, p_err=0.01, rule="neyman-pearson")


def test_negligible_atoms_need_no_check_of_every_size():
    result = hyptool.size({"h0": "laplace(0, 1)", "h1": "laplace(0.5, 1)", "alpha": 0.05}, power=0.9)
    assert (result.samples, result.stable_samples) == (40, 40)
    assert "can only help" in result.stability

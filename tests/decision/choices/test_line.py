"""Choices on one statistic, against brute force, mpmath and the binary rules."""

from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import hyptool
from hyptool.decision.choices import line
from hyptool.probability.region import Interval, Label


@pytest.fixture(params=["pairwise", "scan"])
def either_method(request, monkeypatch):
    if request.param == "scan":
        monkeypatch.setattr(line, "MOST_PAIRED_CHOICES", 0)


def spec_of(laws, priors, costs):
    names = [f"s{place}" for place in range(len(laws))]
    return {
        "hypotheses": dict(zip(names, laws, strict=True)),
        "priors": dict(zip(names, map(str, priors), strict=True)),
        "actions": {f"a{k}": dict(zip(names, map(int, row), strict=True)) for k, row in enumerate(costs)},
    }


def shares(random, count, least=1):
    weights = random.integers(least, 6, count)
    weights[0] += 1
    return [Fraction(int(weight), int(weights.sum())) for weight in weights]


def random_costs(random, actions, hypotheses):
    costs = random.integers(0, 9, (actions, hypotheses))
    costs[0, 0] = 9
    return costs


@pytest.mark.parametrize("seed", range(25))
def test_no_other_assignment_of_labels_costs_less(seed):
    random = np.random.default_rng(seed)
    labels, priors, costs = "pqrst", shares(random, 3), random_costs(random, 3, 3)
    tables = [shares(random, 5, least=0) for _ in priors]
    laws = [{"dist": "table", "pmf": dict(zip(labels, map(str, pmf), strict=True))} for pmf in tables]
    design = hyptool.design(spec_of(laws, priors, costs))["min-cost"]
    risk = [
        [sum(priors[h] * int(row[h]) * tables[h][x] for h in range(3)) for row in costs] for x in range(5)
    ]
    least = min(sum(risk[x][a] for x, a in enumerate(each)) for each in product(range(3), repeat=5))
    assert design.expected_cost == pytest.approx(float(least), rel=1e-12, abs=0)
    for x, label in enumerate(labels):
        if any(table[x] for table in tables):
            assert Label(label) in design.regions[f"a{risk[x].index(min(risk[x]))}"]


def random_law(random, discrete):
    a, b = int(random.integers(1, 7)), int(random.integers(1, 4))
    if discrete:
        options = [
            (f"poisson({a})", stats.poisson(a)),
            (f"binomial({a + 2}, {b / 4})", stats.binom(a + 2, b / 4)),
            (f"geometric({b / 4})", stats.geom(b / 4)),
        ]
    else:
        options = [
            (f"normal({a}, {b})", stats.norm(a, b)),
            (f"laplace({a}, {b})", stats.laplace(a, b)),
            (f"uniform({a - 3}, {a + b})", stats.uniform(a - 3, b + 3)),
            (f"exponential(mean={a})", stats.expon(0, a)),
            (f"cauchy({a}, {b})", stats.cauchy(a, b)),
        ]
    return options[random.integers(len(options))]


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_each_value_gets_the_cheapest_action(seed, discrete):
    random = np.random.default_rng(seed)
    count = int(random.integers(2, 5))
    texts, laws = zip(*(random_law(random, discrete) for _ in range(count)), strict=True)
    priors, costs = shares(random, count), random_costs(random, 4, count)
    design = hyptool.design(spec_of(texts, priors, costs), "min-cost")["min-cost"]
    x = np.arange(120.0) if discrete else random.uniform(-20, 30, 5000)
    densities = np.array([law.pmf(x) if discrete else law.pdf(x) for law in laws])
    risks = (costs * np.array(priors, float)) @ densities
    chosen = design.partition.choose(x)
    assert (risks[chosen, np.arange(len(x))] <= risks.min(axis=0) * (1 + 1e-12)).all()
    for row, law, density in zip(design.confusion.values(), laws, densities, strict=True):
        for place, (action, region) in enumerate(design.regions.items()):
            inside = sum(np.diff(law.cdf(piece.ends())).item() for piece in region)
            expected = density[chosen == place].sum() if discrete else inside
            assert row[action] == pytest.approx(expected, rel=1e-9, abs=1e-14)


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("seed", range(8))
def test_two_hypotheses_give_the_binary_answers(seed, samples):
    random = np.random.default_rng(seed)
    h0, h1 = (random_law(random, discrete=samples > 1 or seed % 2)[0] for _ in range(2))
    common = {"priors": {"h1": "1/4"}, "samples": samples}
    binary = hyptool.design(
        common | {"h0": h0, "h1": h1, "costs": {"false_alarm": 1, "miss": 6}}, "ml,map,min-cost"
    )
    actions = {"h0": {"h1": 6}, "h1": {"h0": 1}}
    for design in hyptool.design(common | {"hypotheses": {"h0": h0, "h1": h1}, "actions": actions}):
        expected = binary[design.rule]
        assert design.confusion["h0"]["h1"] == pytest.approx(expected.p_fa, rel=1e-9, abs=0)
        assert design.confusion["h1"]["h0"] == pytest.approx(expected.p_miss, rel=1e-9, abs=0)
        assert design.p_err == pytest.approx(expected.p_err, rel=1e-9, abs=0)


@pytest.mark.parametrize("count", [4, 64])
@pytest.mark.parametrize(("sd", "samples"), [("0.1", 1), ("0.01", 1), ("1", 400)])
def test_levels_keep_nine_digits_far_in_the_tail(count, sd, samples):
    laws = {f"s{k}": f"normal({2 * k}, {sd})" for k in range(count)}
    design = hyptool.design({"hypotheses": laws, "samples": samples})["ml"]
    tail = mpmath.ncdf(-mpmath.sqrt(samples) / mpmath.mpf(sd))
    assert design.p_err.log == pytest.approx(float(mpmath.log(2 * tail * (count - 1) / count)), abs=1e-9)
    assert design.regions["s1"] == (Interval(1, 3, False, True),)
    assert design.regions["s0"] == (Interval(None, 1, False, True),)


@pytest.mark.usefixtures("either_method")
def test_a_tie_goes_to_the_first_listed():
    laws = {"b": "uniform(1, 3)", "a": "uniform(0, 2)", "again": "uniform(1, 3)", "c": "uniform(2, 4)"}
    design = hyptool.design({"hypotheses": laws})["ml"]
    assert design.regions["b"] == (Interval(1, 3, True, True),)
    assert design.never_chosen == ("again",)
    counts = {"high": "binomial(4, 0.75)", "low": "binomial(4, 0.25)", "none": "binomial(4, 0.01)"}
    assert hyptool.design({"hypotheses": counts})["ml"].regions["high"] == (Interval(2, None, True),)


@pytest.mark.usefixtures("either_method")
def test_a_narrow_band_inside_one_region_is_found():
    ratio = Fraction(500_001, 10**6)  # just above the 1/2 at which the narrow law first wins
    priors = {"wide": str(1 / (2 + ratio)), "narrow": str(ratio / (2 + ratio))}
    laws = {"wide": "normal(0, 2)", "narrow": "normal(0, 1)", "far": "normal(40, 1)"}
    (piece,) = hyptool.design({"hypotheses": laws, "priors": priors})["map"].regions["narrow"]
    assert piece.high == pytest.approx(np.sqrt(8 / 3 * np.log1p(2e-6)), rel=1e-7)


@pytest.mark.usefixtures("either_method")
def test_mixtures_that_share_a_component():
    def contaminated(mean):
        return {"dist": "mixture", "weights": [0.9, 0.1], "of": ["normal(0, 1)", f"normal({mean}, 1)"]}

    design = hyptool.design({"hypotheses": {f"m{mean}": contaminated(mean) for mean in (2, 4, 6)}})["ml"]
    assert [piece.ends() for region in design.regions.values() for piece in region] == [
        (-np.inf, pytest.approx(3)),
        (pytest.approx(3), pytest.approx(5)),
        (pytest.approx(5), np.inf),
    ]


def test_many_actions_on_many_hypotheses():
    places = np.arange(24)
    costs = (places[:, None] - places) ** 2
    spec = spec_of([f"normal({k}, 2)" for k in places], [Fraction(1, 24)] * 24, costs)
    design = hyptool.design(spec, "min-cost")["min-cost"]
    cuts = [piece.high for (piece,) in design.regions.values() if piece.high is not None]
    least, _ = integrate.quad(
        lambda x: (costs @ stats.norm.pdf(x, places, 2)).min() / 24, -20, 45, points=cuts
    )
    assert design.expected_cost == pytest.approx(least, rel=1e-9)


def test_cuts_on_llr_give_a_tie_to_the_first_listed():
    feature = {"h0": "bernoulli(1/3)", "h1": "bernoulli(2/3)"}  # L is 1/4, 1 or 4
    costs = {"low": {"h1": 2}, "middle": {"h0": 1, "h1": 1}, "high": {"h0": 2}}  # all cost the same at L = 1
    for order in (("low", "middle", "high"), ("middle", "high", "low"), ("high", "low", "middle")):
        spec = {"features": {"a": feature, "b": feature}, "priors": {"h1": 0.5}, "rule": "min-cost"}
        spec["actions"] = {name: costs[name] for name in order}
        expected = {"low": 4 / 9, "middle": 0, "high": 1 / 9}
        expected[order[0]] += 4 / 9
        assert hyptool.design(spec)["min-cost"].confusion["h0"] == pytest.approx(expected)
        decided = hyptool.decide(spec, {"a": [0, 0, 1], "b": [0, 1, 1]})
        assert decided.decision.tolist() == ["low", order[0], "high"]

import math
import random
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import hyptool
from hyptool import HyptoolError


def plan(h0, h1, stages, **keys):
    return hyptool.design({"h0": h0, "h1": h1, "rule": "staged", "stages": stages, **keys})["staged"]


def item_by_item(stages, next_item):
    """P(H1) and the mean sample, in fractions. `next_item(drawn, total)` maps each outcome to its chance."""
    going, drawn, alarm, mean = {0: Fraction(1)}, 0, 0, 0
    for stage in stages:
        mean += stage["samples"] * sum(going.values())
        for _ in range(stage["samples"]):
            after = defaultdict(int)
            for total, chance in going.items():
                for x, p in next_item(drawn, total).items():
                    after[total + x] += chance * p
            going, drawn = after, drawn + 1
        low, high = stage.get("accept", -math.inf), stage.get("reject", math.inf)
        alarm += sum(p for total, p in going.items() if total >= high)
        going = {total: p for total, p in going.items() if low < total < high}
    return alarm, mean


def random_stages(rng):
    stages, so_far = [], 0
    for _ in range(rng.randint(1, 4)):
        samples = rng.randint(1, 9)
        so_far += samples
        accept = rng.randint(-1, so_far // 3)
        stage = {"samples": samples, "accept": accept, "reject": accept + rng.randint(1, 5)}
        stages.append({key: value for key, value in stage.items() if key == "samples" or rng.random() < 0.7})
    stages[-1] |= {"accept": so_far // 3, "reject": so_far // 3 + 1}
    return stages


def coin(p):
    return {0: 1 - p, 1: p}


KINDS = {
    "bernoulli": lambda k: (f"bernoulli({k}/40)", lambda *_: coin(Fraction(k, 40))),
    "lot": lambda k: (f"hypergeometric(40, {k}, 7)", lambda n, total: coin(Fraction(k - total, 40 - n))),
    "table": lambda k: (
        {"dist": "table", "pmf": {-1: "1/40", 0: f"{39 - k}/40", 2: f"{k}/40"}},
        lambda *_: {-1: Fraction(1, 40), 0: Fraction(39 - k, 40), 2: Fraction(k, 40)},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_counts_agree_with_fractions(kind, seed):
    rng = random.Random(seed)
    stages = random_stages(rng)
    (h0, next0), (h1, next1) = KINDS[kind](rng.randint(0, 8)), KINDS[kind](rng.randint(9, 38))
    design = plan(h0, h1, stages)
    (p_fa, mean0), (power, mean1) = item_by_item(stages, next0), item_by_item(stages, next1)
    found = design.p_fa, design.p_miss, design.expected_samples_h0, design.expected_samples_h1
    assert found == pytest.approx(list(map(float, (p_fa, 1 - power, mean0, mean1))), rel=1e-10, abs=0)


def test_poisson_stages_with_an_open_side():
    design = plan(
        "poisson(2)", None, [{"samples": 5, "accept": 9}, {"samples": 7, "accept": 70, "reject": 71}]
    )
    first = np.arange(10, 300)
    assert design.p_fa == pytest.approx(
        stats.poisson(10).pmf(first) @ stats.poisson(14).sf(70 - first), rel=1e-10, abs=0
    )
    assert design.p_miss is design.fixed_samples is None


def test_an_error_below_the_smallest_double_keeps_its_digits():
    stages = [{"samples": 200}, {"samples": 200}, {"samples": 200, "accept": 599, "reject": 600}]
    assert plan("bernoulli(0.01)", None, stages).p_fa.log == pytest.approx(600 * math.log(0.01), rel=1e-12)


@pytest.mark.parametrize(
    ("law", "of_sum", "cuts"),
    [
        ("normal(10, 2)", lambda n: stats.norm(10 * n, 2 * n**0.5), (41, 49, 108)),
        ("normal(10, 2)", lambda n: stats.norm(10 * n, 2 * n**0.5), (41, None, 160)),
        ("exponential(1)", stats.gamma, (3, 9, 14)),
    ],
)
def test_readings_agree_with_integration(law, of_sum, cuts):
    accept, reject, last = cuts
    stages = [
        {"samples": 4, "accept": accept, "reject": reject},
        {"samples": 6, "accept": last, "reject": last},
    ]
    design = plan(law, None, stages)
    first, second, top = of_sum(4), of_sum(6), reject or 120
    p_fa = first.sf(top) + quad(lambda s: first.pdf(s) * second.sf(last - s), accept, top, epsabs=0)[0]
    assert design.relative_error < 1e-5
    assert design.p_fa == pytest.approx(p_fa, rel=design.relative_error, abs=0)
    assert design.expected_samples_h0 == pytest.approx(4 + 6 * (first.sf(accept) - first.sf(top)), rel=1e-7)


def test_normal_stages_spend_the_alpha_of_planned_looks():
    z = hyptool.peek(4, alpha=0.025, tail="right").boundaries["pocock"][0]
    stages = [{"samples": 9, "reject": z * math.sqrt(9 * look)} for look in (1, 2, 3, 4)]
    stages[-1]["accept"] = stages[-1]["reject"]
    assert plan("normal(0, 1)", None, stages).p_fa == pytest.approx(0.025, rel=1e-6)


def least_mean_by_brute_force(p0, p1, alpha, beta, most):
    best = math.inf
    for n1 in range(1, most):
        x = np.arange(n1 + 1)
        for n2 in range(1, most - n1 + 1):
            # Row r1, column r: the chance of more than r1 at first, and more than r in all.
            needed = np.arange(n1 + n2) - x[:, None]
            alarm0, alarm1 = (
                (stats.binom.pmf(x, n1, p)[:, None] * stats.binom.sf(needed, n2, p))[:0:-1].cumsum(0)[::-1]
                for p in (p0, p1)
            )
            works = ((alarm0 <= alpha) & (1 - alarm1 <= beta)).any(axis=1)
            best = (n1 + n2 * stats.binom.sf(x[:-1], n1, p0))[works].min(initial=best)
    return best


@pytest.mark.parametrize("seed", range(6))
def test_simons_plan_is_the_best_of_all(seed):
    rng = random.Random(seed)
    p0 = rng.randint(2, 55) / 100
    p1, alpha, beta = round(p0 + 0.35, 2), rng.choice([0.05, 0.1]), rng.choice([0.1, 0.2])
    design = plan(f"bernoulli({p0})", f"bernoulli({p1})", 2, alpha=alpha, beta=beta, max_samples=28)
    assert design.expected_samples_h0 == pytest.approx(least_mean_by_brute_force(p0, p1, alpha, beta, 28))
    assert design.p_fa <= alpha
    assert design.p_miss <= beta
    assert design.max_samples <= 28


@pytest.mark.parametrize(
    ("p0", "p1", "beta", "published"),  # Simon (1989), Table 1: r1 of n1, then r of n
    [(0.05, 0.25, 0.1, (0, 9, 3, 30)), (0.1, 0.3, 0.2, (1, 10, 5, 29)), (0.3, 0.5, 0.1, (8, 24, 24, 63))],
)
def test_simons_published_plans_and_their_mirror_images(p0, p1, beta, published):
    r1, n1, r, n = published
    design = plan(f"bernoulli({p0})", f"bernoulli({p1})", 2, alpha=0.05, beta=beta)
    assert [tuple(vars(stage).values()) for stage in design.stages] == [(n1, r1, None), (n - n1, r, r + 1)]

    laws = f"bernoulli(1 - {p0})", f"bernoulli(1 - {p1})"
    mirrored = plan(*laws, 2, alpha=0.05, beta=beta)
    assert (mirrored.tail, mirrored.stages[0].accept, mirrored.stages[1].reject) == (
        "left",
        n1 - r1,
        n - r - 1,
    )
    for each in (mirrored, plan(*laws, [vars(stage) for stage in mirrored.stages])):
        assert (each.p_fa, each.p_miss) == pytest.approx((design.p_fa, design.p_miss))


@pytest.mark.parametrize(
    "laws",
    [("bernoulli(0.02)", "bernoulli(0.1)"), ("hypergeometric(200, 4, 1)", "hypergeometric(200, 20, 1)")],
)
def test_fixed_samples_is_what_size_finds(laws):
    design = plan(
        *laws, [{"samples": 30, "accept": 0, "reject": 3}, {"samples": 40, "accept": 2, "reject": 3}]
    )
    fixed = hyptool.size(
        {"h0": laws[0], "h1": laws[1], "alpha": float(design.p_fa)}, power=float(design.power)
    )
    assert design.fixed_samples == fixed.samples


LAST = {"samples": 5, "accept": 1, "reject": 2}
OPEN = [{"samples": 5, "accept": 0}, {"samples": 5, "accept": 9, "reject": 9}]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stages": [{"samples": 5, "accept": 1}]}, "needs both"),
        ({"stages": [LAST | {"reject": 4}]}, "Set reject to 2"),
        ({"stages": [LAST | {"reject": 1}, LAST]}, "stage 1 .* both ways"),
        ({"stages": [{"accept": 1}, LAST]}, "needs samples"),
        ({"stages": []}, "from 1 to"),
        ({"stages": 3}, "only a plan of 2"),
        ({"stages": 2}, "alpha and beta"),
        ({"stages": 2, "alpha": 0.05, "beta": 0.1, "max_samples": 9}, "max_samples"),
        ({"stages": 2, "h0": "poisson(1)", "h1": "poisson(2)"}, "bernoulli"),
        ({"stages": 2, "alpha": 0.05, "beta": 0.1, "h1": "bernoulli(0.101)"}, "over 5,000"),
        ({"stages": None}, "needs stages"),
        ({"samples": 4}, "own samples"),
        ({"h0": "cauchy(0, 1)", "h1": None, "stages": OPEN}, "3 digits"),
        ({"h0": "cauchy(0, 1)", "h1": None, "stages": [OPEN[0] | {"reject": 1e7}, OPEN[1]]}, "3 digits"),
        ({"tail": "two"}, "one side"),
        ({"h0": "hypergeometric(4, 1, 1)", "h1": None}, "the lot has 4"),
        ({"h0": "hypergeometric(40, 1, 1)"}, "one lot"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.design(
            {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.3)", "rule": "staged", "stages": [LAST]} | keys
        )


def test_an_early_stage_can_show_that_low_readings_speak_for_h1():
    def designed(sign):
        stages = [
            {"samples": 5, "accept": 0, "reject": 5 * sign},
            {"samples": 5, "accept": 5 * sign, "reject": 5 * sign},
        ]
        spec = {"h0": "normal(0, 1)", "h1": f"normal({sign}, 1)", "stages": stages}
        return hyptool.design(spec, "staged")["staged"]

    assert designed(-1).tail == "left"
    assert designed(-1).p_fa == pytest.approx(designed(1).p_fa, rel=1e-7)


def test_a_stage_with_millions_of_likely_sums_is_refused():
    stages = [{"samples": 1e12, "reject": 2e11}, {"samples": 1e12, "accept": 2e11, "reject": 2e11 + 1}]
    with pytest.raises(HyptoolError, match="too many different sums"):
        hyptool.design(
            {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.1001)", "rule": "staged", "stages": stages}
        )

"""Actions on a file of scores, against trying every set of bands."""

import pickle
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.errors import HyptoolError

QUEUE = {"approve": {"h1": "amount"}, "review": {"h0": 3, "h1": 3}, "block": {"h0": 15}}


def on_file(folder, score, amount, bad, **keys):
    lines = "".join(f"{s},{a},{b}\n" for s, a, b in zip(score, amount, bad, strict=True))
    (folder / "o.csv").write_text("score,amount,bad\n" + lines)
    return {"data": {"file": folder / "o.csv", "label": "bad", **keys}, "rule": "min-cost"}


@pytest.mark.parametrize("seed", range(40))
def test_no_other_bands_cost_less_and_the_saved_rule_agrees(tmp_path, seed):
    random = np.random.default_rng(seed)
    bad = np.append([0, 1], random.random(22) < random.choice([0.2, 0.7])).astype(int)
    score, amount = np.round(random.normal(2 * bad) * 1.5), random.integers(0, 12, 24)
    sign, count = int(random.choice([-1, 1])), int(random.integers(2, 5))
    fixed = random.integers(0, 12, (count, 2))
    fixed[0] = 0, 12
    per_amount = (random.random((count, 2)) < 0.4) * (seed % 2)
    actions = {
        f"a{k}": {f"h{h}": "amount" if per_amount[k, h] else int(fixed[k, h]) for h in (0, 1)}
        for k in range(count)
    }
    costs = np.where(per_amount[:, bad], amount, fixed[:, bad])
    spec = on_file(tmp_path, sign * score, amount, bad) | {"actions": actions}
    spec["tail"] = "right" if sign > 0 else "left"

    def total(chosen):
        return costs[chosen, np.arange(24)].sum()

    every = combinations_with_replacement([-np.inf, *np.unique(score)], count - 1)
    least = min(total(np.searchsorted(cuts, score)) for cuts in every)
    designs = pickle.loads(pickle.dumps(hyptool.design(spec)))
    design = designs["min-cost"]
    assert design.total_cost == least
    assert design.expected_cost == pytest.approx(least / 24)
    assert design.best_fixed_cost == pytest.approx(costs.mean(axis=1).min())

    hyptool.save_rule(designs, tmp_path / "rule.yaml")
    chosen = hyptool.decide(tmp_path / "rule.yaml", sign * score).chosen
    assert total(chosen) == least
    assert (hyptool.decide(spec, sign * score).chosen == chosen).all()
    assert list(design.counts["h1"].values()) == np.bincount(chosen[bad == 1], minlength=count).tolist()
    assert (design.partition.choose(sign * score) == chosen).all()
    again = hyptool.design(tmp_path / "rule.yaml", set={"data.file": str(tmp_path / "o.csv")})
    assert again["min-cost"].total_cost == least


def test_a_probability_takes_each_rows_cheapest_action(tmp_path):
    score, amount = [0.01, 0.01, 0.5, 0.8, 0.9], [10, 900, 6, 50, 50]
    spec = on_file(tmp_path, score, amount, [0, 1, 0, 1, 0], probability=True) | {"actions": QUEUE}
    designs = hyptool.design(spec)
    assert (designs["min-cost"].total_cost, designs["min-cost"].money_caught) == (21, 950)
    hyptool.save_rule(designs, tmp_path / "rule.yaml")
    decided = hyptool.decide(tmp_path / "rule.yaml", tmp_path / "o.csv").decision
    assert decided.tolist() == ["approve", "review", "approve", "review", "block"]  # the ties go to the first
    (review,) = hyptool.design(spec, set={"actions.approve.h1": 60})["min-cost"].regions["review"]
    assert review.ends() == (0.05, 0.8)


@pytest.mark.parametrize("means", [{"h0": 0, "h1": 2}, {"h0": 0, "h1": 2, "worse": 4}])
def test_laws_choose_on_each_rows_amount(means):
    laws = {name: f"normal({mean}, 1)" for name, mean in means.items()}
    priors = dict(zip(means, [0.9, 0.1] if len(means) == 2 else [0.9, 0.06, 0.04], strict=True))
    spec = (laws if len(means) == 2 else {"hypotheses": laws}) | {"priors": priors, "actions": QUEUE}
    x, amount = np.random.default_rng(1).exponential([2, 100], (300, 2)).T
    f0, f1, *_ = (priors[name] * stats.norm.pdf(x, mean) for name, mean in means.items())
    chosen = np.argmin([amount * f1, 3 * (f0 + f1), 15 * f0], axis=0)
    assert (hyptool.decide(spec, {"x": x, "amount": amount}, "min-cost").chosen == chosen).all()
    with pytest.raises(HyptoolError, match="'amount' is not a number"):
        hyptool.design(spec)


@pytest.mark.parametrize(("cuts", "message"), [([0.5], "3 actions need 2"), ([0.5, 0.2], "must rise")])
def test_given_cuts_are_checked(cuts, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.decide({"data": {"cuts": cuts}, "actions": QUEUE}, [0.3])


def test_held_bands_are_priced_at_other_costs(tmp_path):
    random = np.random.default_rng(1)
    bad = (random.random(300) < 0.3).astype(int)
    score, amount = np.round(random.normal(2 * bad), 2), random.integers(0, 40, 300)
    spec = on_file(tmp_path, score, amount, bad) | {"actions": QUEUE}
    band = np.searchsorted(hyptool.design(spec)["min-cost"].cuts, score)
    held, designed = (hyptool.sweep(spec, {"actions.block.h0": [1, 90]}, hold=hold) for hold in (True, False))
    expected = [np.choose(band, [amount * bad, 3, block * (1 - bad)]).sum() for block in (1, 90)]
    assert held.total_cost == pytest.approx(expected)
    assert designed.total_cost[0] < held.total_cost[0]

"""Costs from columns, against trying every cut in exact fractions."""

import pickle
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import hyptool
from hyptool.errors import HyptoolError

ROWS = "score,amount,bad\n0.1,10,0\n0.2,20,1\n0.3,500,1\n0.6,7,0\n0.9,1,1\n"
COSTS = {"false_alarm": 5, "miss": "amount"}


def written(folder, text, **keys):
    (folder / "o.csv").write_text(text)
    return {"data": {"file": folder / "o.csv", "label": "bad", **keys}, "costs": COSTS, "rule": "min-cost"}


def orders(folder, seed, count=30):
    random = np.random.default_rng(seed)
    bad = np.append([0, 1], random.random(count - 2) < random.choice([0.2, 0.7])).astype(int)
    score, amount = np.round(random.beta(1 + bad, 2 - bad), 1), random.integers(0, 20, count)
    lines = "".join(f"{s},{a},{b}\n" for s, a, b in zip(score, amount, bad, strict=True))
    return written(folder, "score,amount,bad\n" + lines), score, amount, bad


@pytest.mark.parametrize("seed", range(24))
def test_the_cut_has_the_lowest_total_cost(tmp_path, seed):
    spec, score, amount, bad = orders(tmp_path, seed)
    spec["costs"] = {"false_alarm": "2 + amount / 2" if seed % 2 else 4, "miss": "amount"}
    false_alarm = 2 + amount / 2 if seed % 2 else np.full(len(bad), 4)
    sign = -1 if seed % 3 == 0 else 1
    spec["tail"] = "right" if sign > 0 else "left"
    weights = 1, 1
    if seed % 4 == 0:
        spec["priors"] = {"h1": 0.25}
        weights = Fraction(90, 4 * int((1 - bad).sum())), Fraction(30, 4 * int(bad.sum()))

    def cost(alarms):
        wasted, lost = false_alarm[alarms & (bad == 0)].sum(), amount[~alarms & (bad == 1)].sum()
        return weights[0] * Fraction(float(wasted)) + weights[1] * int(lost)

    cuts = [sign * score > cut for cut in [*np.unique(sign * score)[::-1], -np.inf]]
    best = min(cuts, key=cost)  # the first is that with the fewest alarms
    design = hyptool.design(spec)["min-cost"]
    assert (design.decider.rejects(score) == best).all()
    assert design.total_cost == pytest.approx(cost(best))
    assert design.expected_cost == pytest.approx(cost(best) / 30)
    assert design.money_caught + design.money_lost == pytest.approx(weights[1] * int(amount @ bad))


@pytest.mark.parametrize("seed", range(4))
def test_a_probability_is_decided_on_each_rows_costs(tmp_path, seed):
    spec, score, amount, bad = orders(tmp_path, seed, 200)
    spec["data"]["probability"] = True
    tenths = np.rint(10 * score)
    alarms = tenths * amount > (10 - tenths) * 5
    designs = pickle.loads(pickle.dumps(hyptool.design(spec)))
    assert designs["min-cost"].total_cost == 5 * (alarms & (bad == 0)).sum() + (amount * bad)[~alarms].sum()
    hyptool.save_rule(designs, tmp_path / "rule.yaml")
    for rule in (spec, tmp_path / "rule.yaml"):
        assert (hyptool.decide(rule, tmp_path / "o.csv").alarm == alarms).all()


def test_a_saved_cut_needs_no_amounts(tmp_path):
    hyptool.save_rule(hyptool.design(written(tmp_path, ROWS)), tmp_path / "rule.yaml")
    assert hyptool.decide(tmp_path / "rule.yaml", [0.1, 0.2]).alarm.tolist() == [False, True]


def test_a_sweep_prices_every_rule(tmp_path):
    spec = written(tmp_path, ROWS) | {"let": {"share": 1}, "costs": COSTS | {"miss": "share * amount"}}
    swept = hyptool.sweep(spec | {"reject": "score > 0.5"}, "share=0.001,1,2,3,4", "given,min-cost")
    assert swept.total_cost == pytest.approx([5.52, 0.52, 525, 5, 1045, 5, 1565, 5, 2085, 5])


def test_laws_decide_each_row_on_its_stake():
    spec = {"h0": "normal(0, 1)", "h1": "normal(2, 1)", "priors": {"h1": 0.02}, "costs": COSTS}
    x, amount = np.random.default_rng(1).exponential([2, 100], (500, 2)).T
    decided = hyptool.decide(spec, {"x": x, "amount": amount}, "min-cost")
    assert (decided.alarm == (0.02 * np.exp(2 * x - 2) * amount > 0.98 * 5)).all()
    with pytest.raises(HyptoolError, match="'amount' is not a number"):
        hyptool.design(spec)


@pytest.mark.parametrize(("cell", "why"), [("", "missing"), ("NA", "missing"), ("-7", "negative")])
def test_a_bad_amount_is_an_error_with_its_line(tmp_path, cell, why):
    spec = written(tmp_path, ROWS.replace(",7,", f",{cell},"), probability=True)
    with pytest.raises(HyptoolError, match=f"line 5.*{why}"):
        hyptool.design(spec)
    saved = spec | {"data": {"probability": True}}
    with pytest.raises(HyptoolError, match=f"line 5.*{why}"):
        hyptool.decide(saved, tmp_path / "o.csv")


def test_what_does_not_suit_a_probability(tmp_path):
    with pytest.raises(HyptoolError, match="holds the priors"):
        hyptool.design(written(tmp_path, ROWS, probability=True) | {"priors": {"h1": 0.1}})
    with pytest.raises(HyptoolError, match=r"line 6.*from 0 to 1"):
        hyptool.design(written(tmp_path, ROWS.replace("0.9", "90"), probability=True))


@pytest.mark.parametrize("table", [dict, pl.DataFrame])
@pytest.mark.parametrize("probability", [False, True])
def test_amounts_in_arrays_give_the_design_of_the_file(tmp_path, table, probability):
    spec, score, amount, bad = orders(tmp_path, 5)
    data = {"score": score, "label": bad, "columns": table({"amount": amount})}
    settings = {"data.probability": probability}
    (of_file,), (of_arrays,) = (hyptool.design(each, set=settings) for each in (spec, spec | {"data": data}))
    assert (of_arrays.total_cost, of_arrays.counts) == (of_file.total_cost, of_file.counts)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "costs.miss uses 'amount', which is missing"),
        ({"amount": [1, 2]}, "data.columns.amount: it has 2 values for 3 scores"),
        ({"amount": [1, None, 3]}, "at index 1, but a cost needs 'amount', and it is missing"),
        ({"amount": np.array([1, 2, -3])}, "found -3.0 at index 2"),
    ],
)
def test_bad_amounts_in_arrays_are_named(columns, message):
    data = {"score": [0.1, 0.5, 0.9], "label": [0, 1, 1], "columns": columns}
    with pytest.raises(HyptoolError, match=message):
        hyptool.design({"data": data, "costs": COSTS}, "min-cost")

"""A new entry of CRITERIA is all that the commands need."""

import io
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.decision.constraints import EqualRisk
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.criterion import Criterion
from hyptool.report.designs.kinds import render_designs
from hyptool.report.plots.design import plot_design
from hyptool.report.terminal import show

SPEC = {"h0": "normal(0, 1)", "h1": "normal(2, 1)", "alpha": 0.05, "rule": "new"}
EVIDENCE = Criterion("L > 1 / alpha", ("h1", "alpha"), weights=lambda spec: (Fraction(1), spec.alpha))


def test_a_rule_with_weights(monkeypatch, tmp_path):
    monkeypatch.setitem(CRITERIA, "new", EVIDENCE)
    cut, designs = 1 + math.log(20) / 2, hyptool.design(SPEC)
    assert designs["new"].p_fa == pytest.approx(stats.norm.sf(cut))
    show(render_designs(designs, explain=True), report := io.StringIO())
    assert "L > 1 / alpha" in report.getvalue()
    plot_design(designs, tmp_path / "new.svg")
    assert f"x > {cut:.6f}" in hyptool.save_rule(designs)
    assert hyptool.sweep(SPEC, "alpha=0.01:0.05:5").p_fa[-1] == pytest.approx(stats.norm.sf(cut))
    assert hyptool.simulate(SPEC, 5000).designs[0].p_miss.agrees
    n = np.arange(1, 50)
    power = stats.norm.sf((math.log(20) - 2 * n) / 2 / np.sqrt(n))
    assert hyptool.size(SPEC, power=0.99).samples == n[power >= 0.99][0]
    assert "new" in hyptool.schema()["properties"]["rule"]["anyOf"][0]["enum"]
    scored = hyptool.design({"data": {"score": [1, 2, 3], "label": [0, 0, 1]}, "alpha": 0.05, "rule": "new"})
    assert any("No guarantee for new" in note for note in scored.notes)


def test_a_rule_with_a_constraint(monkeypatch):
    tenfold = Criterion(
        "P_Miss = 10 P_FA", ("h1",), constraint=lambda spec: EqualRisk(Fraction(10), Fraction(1))
    )
    monkeypatch.setitem(CRITERIA, "new", tenfold)
    design = hyptool.design(SPEC)["new"]
    assert design.p_miss == pytest.approx(10 * design.p_fa)

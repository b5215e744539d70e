"""A rule that was not named and cannot be vouched for is left out, with the reason."""

import json

import pytest
import yaml

import hyptool
from hyptool import HyptoolError

# The boundary of neyman-pearson would be 1 - 1e-40.
SPEC = {"h0": "uniform(0, 1)", "h1": "beta(2, 1)", "alpha": 1e-40}
ALPHAS = {"alpha": [0.1, 0.01, 1e-3, 1e-4, 1e-40, 0.2]}


def test_the_other_rules_are_given():
    result = hyptool.design(SPEC)
    assert [design.rule for design in result] == ["ml", "minimax"]
    assert (result["ml"].p_fa, result["ml"].p_miss) == pytest.approx((0.5, 0.25))
    assert list(result.left_out) == ["neyman-pearson"]
    with pytest.raises(HyptoolError, match=r"left out.*16 digits"):
        result["neyman-pearson"]
    assert hyptool.simulate(SPEC, 100).left_out == result.left_out


@pytest.mark.parametrize("rules", ["neyman-pearson", "ml,neyman-pearson"])
def test_a_named_rule_is_refused(rules):
    for call in (hyptool.design, hyptool.simulate, lambda spec: hyptool.sweep(spec, ALPHAS)):
        with pytest.raises(HyptoolError, match="16 digits"):
            call(SPEC | {"rule": rules})


def test_a_design_with_no_rule_left_is_refused():
    spec = {"h0": "uniform(0, 1)", "alpha": 1e-40, "tail": "right"}
    for call in (hyptool.design, lambda spec: hyptool.sweep(spec, ALPHAS)):
        with pytest.raises(HyptoolError, match="16 digits"):
            call(spec)


def test_a_sweep_leaves_out_the_whole_rule_and_names_the_point():
    result = hyptool.sweep(SPEC, ALPHAS)
    assert result.rule.tolist() == ["ml", "minimax"] * 6
    assert result.p_fa.tolist() == pytest.approx([0.5, (3 - 5**0.5) / 2] * 6)
    assert result.left_out["neyman-pearson"].startswith("at alpha=1e-40")


def test_every_format_gives_the_reason(shell, tmp_path):
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(SPEC))
    for command in ("design s.yaml", "simulate s.yaml --trials 100"):
        assert "Left out neyman-pearson" in shell(f"hyptool {command}").stdout
        assert "16 digits" in shell(f"hyptool {command} --format csv").stderr
        report = json.loads(shell(f"hyptool {command} --format json").stdout)
        assert "16 digits" in report["left_out"]["neyman-pearson"]
    assert "Left out neyman-pearson" in shell("hyptool sweep s.yaml --vary alpha=0.1,1e-40").stderr


def test_the_one_rule_that_remains_is_saved_only_by_name():
    result = hyptool.design({"h0": "uniform(0, 1)", "alpha": 1e-40, "tail": "right", "reject": "x > 0.9"})
    with pytest.raises(HyptoolError, match=r"from: given. Left out significance"):
        hyptool.save_rule(result)
    assert "0.9" in hyptool.save_rule(result, rule="given")

"""Each kind of spec with each command: it agrees with `design`, or is refused by name."""

import json
import re
import shutil
from functools import cached_property

import jsonschema
import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import hyptool
from hyptool import HyptoolError, progress
from hyptool.cli.app import app
from hyptool.spec.reader import load
from tests.support.kinds import COMMANDS, KINDS
from tests.support.shipped import SPECS

ROWS = 4000  # under each hypothesis
SAMPLING_ERROR = 4 * 0.5 / ROWS**0.5
WAY_ROUND = re.compile(r"\b(use|give|add|leave it out|fix)\b", re.IGNORECASE)


class Case:
    """A kind's spec in a folder of its own, with a check for each command."""

    def __init__(self, kind, folder):
        shutil.copy(SPECS / "orders.csv", folder)
        self.kind, self.folder, self.spec = kind, folder, folder / "spec.yaml"
        self.spec.write_text(f"{{let: {{d: 2}}, {kind.keys}}}")
        self.model = load(self.spec).model

    def designed(self, spec=None, **settings):
        (design,) = hyptool.design(spec or self.spec, set=settings)
        return design

    @cached_property
    def own(self):
        return self.designed()

    def command(self, *options):
        result = CliRunner().invoke(app, ["design", str(self.spec), *options], catch_exceptions=False)
        if result.exit_code:
            raise HyptoolError(result.stderr)
        return result.stdout

    def rows(self, **settings):
        """Each row's true hypothesis, and a table of its values: the spec's own file, or random rows."""
        if self.model.has_rows:
            table = np.genfromtxt(self.folder / "orders.csv", delimiter=",", names=True)
            return np.where(table["is_fraud"], "h1", "h0"), {
                name: table[name] for name in ("score", "amount")
            }
        count = {name: ROWS for name in self.model.hypothesis_names if name == "h0" or self.has_h1}
        drawn = hyptool.sample(self.spec, count=count, set=settings)
        return drawn.truth, drawn.values | {"amount": np.full(len(drawn.truth), 20.0)}

    @property
    def has_h1(self):
        return self.model.has_h1 or self.model.planned_rows

    def check_design(self):
        assert len(self.command("--explain")) > len(self.command())
        assert json.loads(self.command("--format", "json"))["designs"][0]["rule"] == self.own.rule
        saved = self.folder / "saved.yaml"
        self.command("--save", str(saved))
        jsonschema.validate(yaml.safe_load(saved.read_text()), hyptool.schema())
        again = self.designed(saved, **({"data.file": "orders.csv"} if self.model.has_rows else {}))
        expected = {name: value for name, value in self.own.figures().items() if name != "log_threshold"}
        assert {name: again.figures()[name] for name in expected} == pytest.approx(expected, rel=1e-7)
        if "decide" not in self.kind.refused:
            by_spec, by_saved = (self.decisions(spec)[1] for spec in (self.spec, saved))
            assert by_saved.tolist() == by_spec.tolist()

    def check_plot(self):
        self.command("--plot", str(self.folder / "plot.svg"))
        assert "</svg>" in (self.folder / "plot.svg").read_text()

    def check_sweep(self):
        swept = hyptool.sweep(self.spec, {"d": [1.5, 2]}).columns()[self.kind.figure]
        assert swept == pytest.approx(
            [self.designed(d=d).figures()[self.kind.figure] for d in (1.5, 2)], rel=1e-7
        )

    def check_hold(self):
        swept = hyptool.sweep(self.spec, {"d": [1.5, 2]}, hold=True).columns()
        expected = {name: value for name, value in self.own.figures().items() if name in swept}
        assert self.kind.figure in expected
        assert {name: swept[name][1] for name in expected} == pytest.approx(expected, rel=1e-6)

    def check_solve(self):
        figure = self.kind.figure
        target = self.own.figures()[figure]
        solved = hyptool.solve(self.spec, "d", target={figure: float(target)}, set={"d": 1.9})
        assert solved.design.figures()[figure] == pytest.approx(target, rel=1e-6)
        if not self.model.has_rows:  # on a file, several values give the same figure
            assert solved.value == pytest.approx(2, rel=1e-5)

    def check_size(self):
        def error(samples):
            figures = self.designed(d=0.5, samples=samples).figures()
            return figures["p_err"] if "p_err" in target else figures["p_miss"]

        target = {"p_err": 0.1} if self.kind.figure in ("p_err", "p_fa") else {"power": 0.9}
        samples = hyptool.size(self.spec, **target, set={"d": 0.5}).samples
        assert error(samples) <= 0.1 < error(samples - 1)

    def check_roc(self):
        curve = hyptool.roc(self.spec).columns()
        if self.model.has_rows:
            truth, table = self.rows()
            scores = [table["score"][truth == name] for name in ("h0", "h1")]
            auc = np.mean((1 + np.sign(scores[1][:, None] - scores[0])) / 2)
            assert np.trapezoid(curve["p_detect"], curve["p_fa"]) == pytest.approx(auc)
        else:
            best = self.designed(rule="neyman-pearson", alpha=0.1, costs=None)
            assert np.interp(0.1, curve["p_fa"], curve["p_detect"]) == pytest.approx(best.power, abs=0.01)

    def check_simulate(self):
        options = ["simulate", str(self.spec), "--trials", "500", "--format", "json"]
        result = CliRunner().invoke(app, options, catch_exceptions=False)
        if result.exit_code:
            raise HyptoolError(result.stderr)
        assert set(re.findall(r'"agrees": (\w+)', result.stdout)) == {"true"}

    def check_sample(self):
        drawn = hyptool.sample(self.spec, count={self.model.hypothesis_names[0]: 10})
        assert {len(column) for column in drawn.columns().values()} == {10}

    def decisions(self, spec):
        truth, table = self.rows()
        return truth, hyptool.decide(
            spec, table, rows="statistic" if self.model.samples > 1 else None
        ).decision

    def check_decide(self):
        truth, decisions = self.decisions(self.spec)
        design = self.designed(**{"costs.miss": 20}) if "design" in self.kind.refused else self.own
        expected = getattr(design, "confusion", None) or {
            "h0": {"h1": design.p_fa},
            "h1": {"h1": design.power},
        }
        for name in set(truth):
            shares = {choice: np.mean(decisions[truth == name] == choice) for choice in expected[name]}
            assert shares == pytest.approx(
                expected[name], abs=1e-12 if self.model.has_rows else SAMPLING_ERROR
            )

    def check_pvalue(self):
        truth, table = self.rows()
        rows = "statistic" if self.model.samples > 1 else None
        p = hyptool.pvalue(table, spec=self.spec, tail="right", rows=rows).pvalue[truth == "h0"]
        level = np.min(p[p > 0.09])  # one that a count can reach
        assert np.mean(p <= level) == pytest.approx(level, abs=SAMPLING_ERROR)

    def check_monitor(self):
        truth, table = self.rows(**({"samples": 1} if self.model.samples == 3 else {}))
        stream = {name: column[truth == "h1"] for name, column in table.items() if name != "amount"}
        stream = stream if self.has_h1 else {"x": table["x"] + 2}
        arms = {"arm": "arm", "column": "x"} if self.model.planned_rows else {}
        assert hyptool.monitor(self.spec, stream, **arms).decision == "h1"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", KINDS)
def test_a_command_agrees_with_the_design_or_refuses_by_name(name, command, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "enabled", False)  # so that the command line's own setting is undone
    kind = KINDS[name]
    check = getattr(Case(kind, tmp_path), "check_" + command.lstrip("-"))
    if command not in kind.refused.split():
        check()
        return
    with pytest.raises(HyptoolError) as refusal:
        check()
    message = " ".join(str(refusal.value).replace(str(tmp_path), "").split())
    assert re.search(kind.named_as, message)
    assert WAY_ROUND.search(message)


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if "design" not in kind.refused])
def test_an_extra_key_changes_the_result_or_is_refused_or_is_listed_as_not_used(name, tmp_path):
    case = Case(KINDS[name], tmp_path)
    for key, value in {"confidence": 0.8, "effect": 1, "horizon": 9, "ratio": 2, "samples": 2}.items():
        try:
            result = hyptool.design(case.spec, set={key: value})
        except HyptoolError as error:
            assert key in str(error)  # noqa: PT017
        else:
            assert result.designs != (case.own,) or key in result.understood.get("Not used", ""), key


def test_the_roc_of_a_plan_says_that_it_is_of_one_step(shell):
    assert "one step alone" in shell(f"hyptool roc '{SPECS}/double-sampling.yaml'").stderr

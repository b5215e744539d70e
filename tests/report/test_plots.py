from contextlib import contextmanager

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import hyptool
from hyptool.pipelines.vary.roc_curves import trace_curves
from hyptool.report.plots import design as design_plot
from hyptool.report.plots import roc as roc_plot
from hyptool.report.plots import sweep as sweep_plot
from hyptool.spec.reader import open_spec
from tests.support.shipped import SPECS, each_binary_spec

LABELS = {"h0": "table({a: 0.5, $b$: 0.3, c: 0.2})", "h1": "table({a: 0.1, $b$: 0.3, c: 0.4, d: 0.2})"}


@pytest.fixture
def canvas(monkeypatch):
    """What the plot draws, without the time that rendering it takes."""
    drawn = Figure()

    @contextmanager
    def figure(*sizes, **options):
        yield drawn

    for module in (design_plot, roc_plot, sweep_plot):
        monkeypatch.setattr(module, "figure", figure)
    return drawn


def shaded(axes, label):
    """The area under a curve, or the total height of the bars."""
    total = sum(bar.get_height() for bars in axes.containers if bars.get_label() == label for bar in bars)
    for path in (path for each in axes.collections if each.get_label() == label for path in each.get_paths()):
        x, y = path.vertices.T
        total += abs(np.trapezoid(y, x))
    return total


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        ({"h0": "normal(0, 1)", "h1": "normal(1, 2)"}, "ml"),
        ({"h0": "uniform(0, 1)", "h1": "beta(2, 5)"}, "minimax"),
        ({"h0": "poisson(3)", "h1": "poisson(6)", "alpha": 0.05}, "neyman-pearson"),
        ({"h0": "binomial(1e6, 0.5)", "h1": "binomial(1e6, 0.501)"}, "ml"),
        (LABELS | {"alpha": 0.1}, "neyman-pearson"),
        (LABELS | {"alpha": 0.1, "samples": 3}, "neyman-pearson"),
        ({"h0": "gamma(2, 1)", "h1": "gamma(3, 1.2)", "samples": 12}, "ml"),
        (
            {"h0": "uniform(0, 1)", "h1": "uniform(0, 1.25)", "samples": 4, "alpha": 0.1, "tail": "right"},
            "significance",
        ),
        ({"data": {"score": np.arange(600) % 9 + np.arange(600) % 2, "label": np.arange(600) % 2}}, "ml"),
    ],
)
def test_the_shading_is_the_errors(canvas, spec, rule):
    result = hyptool.design(spec, rule)
    design_plot.plot_design(result, None)
    assert shaded(canvas.axes[0], "false alarms") == pytest.approx(result[rule].p_fa, abs=0.004)
    assert shaded(canvas.axes[0], "misses") == pytest.approx(result[rule].p_miss, abs=0.004)


@each_binary_spec("spec")
def test_every_shipped_design_has_a_panel_for_each_rule(canvas, spec):
    result = hyptool.design(spec)
    design_plot.plot_design(result, None)
    assert [axes.get_title().split()[0].rstrip(":") for axes in canvas.axes] == [
        d.rule for d in result.designs
    ]


def test_tiny_errors_are_in_view(canvas):
    design_plot.plot_design(hyptool.design({"h0": "normal(0, 1)", "h1": "normal(90, 1)"}, "ml"), None)
    assert canvas.axes[0].get_ylim()[0] < -442


def test_the_roc_marks_each_rule(canvas):
    roc_plot.plot_roc(trace_curves(open_spec(SPECS / "smoke.yaml"), None), None)
    marks = {line.get_label(): line.get_xydata()[0] for line in canvas.axes[1].lines}
    for design in hyptool.design(SPECS / "smoke.yaml").designs:
        assert marks[design.rule] == pytest.approx([design.p_fa, design.power])


def test_each_curve_of_a_family_is_drawn_against_log_p_fa(canvas):
    family = hyptool.roc({"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 1e-9}, vary="h1.mean=2,5")
    roc_plot.plot_roc(family, None, with_rules=False)
    assert canvas.axes[0].get_xlim()[0] == -11
    for mean, line in zip((2, 5), canvas.axes[0].lines, strict=False):
        decades = np.linspace(-11, -0.1, 50)
        exact = stats.norm.sf(stats.norm.isf(10**decades) - mean)
        assert np.interp(decades, *line.get_data()) == pytest.approx(exact, abs=0.002)
        assert line.get_label().startswith(f"h1.mean = {mean}, AUC 0.9")


def test_a_sweep_has_a_panel_for_each_field_and_a_line_for_each_other_value(canvas):
    result = hyptool.sweep(SPECS / "smoke.yaml", ["h1.mean=9:1:9", "h1.sd=3,4"], "map")
    sweep_plot.plot_sweep(result, None, ["p_miss", "log_threshold"])
    assert [axes.get_ylabel() for axes in canvas.axes] == ["P_Miss", "log_threshold"]
    line = canvas.axes[0].lines[1]
    assert line.get_xdata().tolist() == list(range(1, 10))
    assert line.get_ydata() == pytest.approx(result.p_miss[1::2][::-1])
    assert canvas.axes[1].lines[0].get_ydata() == pytest.approx(np.log(19))


@pytest.mark.parametrize(
    ("spec", "vary", "options", "label"),
    [
        ("smoke", "h1.mean=4,8", {}, "Expected cost"),
        ("smoke", "h1.mean=4,8", {"rule": "ml"}, "P_ERR"),
        ("smoke", "costs.miss=4,8", {"rule": "ml"}, "Expected cost"),
        ("smoke", "h1.mean=4,8", {"hold": True}, "Power"),
        ("smoke", "h0.mean=0,1", {"hold": True}, "P_FA"),
        ("smoke", "recall=0.8,0.9", {"rule": "recall"}, "P_FA"),
        ("smoke", "h1.mean=4,8", {"rule": "sprt", "set": ["alpha=1%", "beta=1%"]}, "Mean samples under H1"),
        ("cfar", "snr=10dB,12dB", {}, "Power"),
        ("drug", "alpha=0.01,0.05", {}, "threshold"),
        ("sampling", "h1.successes=20,40", {"rule": "given"}, "P_Miss"),
        ("smoke-stream", "h1.mean=6,8", {"rule": "shewhart"}, "Mean steps to detection"),
        ("sensor", "hypotheses.smoke.mean=6,8", {}, "Expected cost"),
        ("ab", "samples=100,200", {}, "Power"),
    ],
)
def test_a_sweep_draws_one_telling_panel_by_default(canvas, spec, vary, options, label):
    sweep_plot.plot_sweep(hyptool.sweep(SPECS / f"{spec}.yaml", vary, **options), None)
    assert [axes.get_ylabel() for axes in canvas.axes] == [label]


def test_a_held_chart_s_delay_is_drawn_on_a_log_axis(canvas):
    chart = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "cusum", "run_length": 370}
    result = hyptool.sweep(chart, "h1.mean=0:3:7", hold=True)
    sweep_plot.plot_sweep(result, None)
    assert canvas.axes[0].lines[0].get_ydata() == pytest.approx(np.log10(result.columns()["delay"]))


def test_y_names_a_column_of_the_sweep(shell, tmp_path):
    command = f"hyptool sweep {SPECS / 'smoke.yaml'} --vary h1.mean=4,8"
    assert "p_h1_given_quiet" in shell(f"{command} --y P_H1_given_quiet --format table").stdout
    wrong = shell(f"{command} --y powr --plot p.png")
    assert (wrong.returncode, wrong.stdout, (tmp_path / "p.png").exists()) == (2, "", False)
    assert "--y: this sweep has no figure 'powr'. Did you mean 'power'? It has: p_fa, p_miss," in wrong.stderr


@pytest.mark.parametrize(
    "command", ["design", "roc", "size --p-err 0.01", "sweep --vary h1.mean=1:9:9 --vary alpha=0.1,0.01"]
)
def test_the_commands_draw_and_names_stay_text(shell, tmp_path, command):
    (tmp_path / "s.yaml").write_text("name: $5 or $\\bad\nh0: poisson(1)\nh1: poisson(2)\n")
    assert shell(f"hyptool {command} s.yaml --plot p.svg").returncode == 0
    assert "$5 or $\\bad" in (tmp_path / "p.svg").read_text()

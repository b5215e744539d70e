"""One small spec of each kind, and the commands that refuse it. The manual's table is made from these."""

from typing import NamedTuple

COMMANDS = (
    *("design", "--plot", "sweep", "--hold", "solve", "size"),
    *("roc", "simulate", "sample", "decide", "pvalue", "monitor"),
)


class Kind(NamedTuple):
    """`keys` use the name d, which is 2 in `let`, and which moves the design's `figure`."""

    keys: str
    figure: str
    refused: str = ""  # the commands
    named_as: str = ""  # in each of their messages


def _mvnormal(mean):
    return f"{{dist: mvnormal, mean: {mean}, cov: [[1, 0.5], [0.5, 1]]}}"


_LAWS = "h0: normal(0, 1), h1: normal(d, 1)"
_FEATURES = f"features: {{a: {{{_LAWS}}}, b: {{h0: bernoulli(0.1), h1: bernoulli(0.4)}}}}"
_DATA = "data: {file: orders.csv, score: score, label: is_fraud}"
_PROBABILITY = _DATA.replace("}", ", probability: true}")
_HYPOTHESES = "hypotheses: {a: normal(0, 1), b: normal(d, 1), c: normal(2 * d, 1)}"
_LEVEL = "alpha: 0.05, rule: neyman-pearson"
_ACTIONS = "actions: {pass: {h1: 5 * d}, check: {h0: 1, h1: 1}, stop: {h0: 5}}, rule: min-cost"
_AMOUNTS = "costs: {false_alarm: d, miss: amount}, rule: min-cost"
_STAGES = "[{samples: 5, accept: 0, reject: 3}, {samples: 5, accept: 2, reject: 3}]"
_NEED_LAWS = "size simulate sample monitor"

KINDS = {
    "`h0` and `h1`": Kind(f"{_LAWS}, {_LEVEL}", "power"),
    "`h0` alone": Kind("h0: normal(0, 1), alpha: d / 40, tail: right", "p_fa", "size roc", "h1"),
    "`samples`": Kind(f"{_LAWS}, samples: 3, {_LEVEL}", "power"),
    "`features`": Kind(f"{_FEATURES}, {_LEVEL}", "power"),
    "`mvnormal`": Kind(f"h0: {_mvnormal('[0, 0]')}, h1: {_mvnormal('[d, 1]')}, {_LEVEL}", "power"),
    "a law as a parameter": Kind(f"h0: normal(0, 1), h1: normal(normal(d, 1), 1), {_LEVEL}", "power"),
    "`unknown`": Kind(
        f"unknown: {{m: normal(d, 1)}}, h0: normal(0, 1), h1: normal(m, 1), samples: 3, {_LEVEL}",
        "power",
        "monitor",
        "unknown",
    ),
    "`recall`": Kind(f"{_LAWS}, alpha: 0.05, recall: 0.95, rule: recall", "p_fa"),
    "`precision`": Kind(
        f"{_LAWS}, alpha: 0.05, priors: {{h1: 0.2}}, precision: 0.8, rule: precision", "power"
    ),
    "`capacity`": Kind(f"{_LAWS}, alpha: 0.05, priors: {{h1: 0.2}}, capacity: 0.2, rule: capacity", "power"),
    "a chart": Kind(f"{_LAWS}, rule: cusum, run_length: 100", "delay", "size decide", "cusum"),
    "`sprt`": Kind(f"{_LAWS}, rule: sprt, limit: [-2, 3]", "expected_samples_h1", "size decide", "sprt"),
    "`staged`": Kind(
        f"h0: bernoulli(0.1), h1: bernoulli(d / 4), rule: staged, stages: {_STAGES}",
        "power",
        "size decide",
        "staged",
    ),
    "`arms`": Kind(
        "arms: {control: normal(0, 3), treatment: normal(d, 3)}, samples: 30, alpha: 0.05",
        "power",
        "roc decide pvalue",
        "arms",
    ),
    "`hypotheses`": Kind(f"{_HYPOTHESES}, rule: ml", "p_err", "roc pvalue monitor", "hypotheses"),
    "`actions` on laws": Kind(
        f"{_LAWS}, priors: {{h1: 0.2}}, {_ACTIONS}", "shares.stop", "size monitor", "actions"
    ),
    "`actions` on `features`": Kind(
        f"{_FEATURES}, priors: {{h1: 0.2}}, {_ACTIONS}", "shares.stop", "size monitor", "actions"
    ),
    "costs from columns, on laws": Kind(
        f"{_LAWS}, alpha: 0.05, priors: {{h1: 0.2}}, {_AMOUNTS}",
        "expected_cost",
        "design --plot sweep --hold solve size simulate",
        "column",
    ),
    "`data`": Kind(f"{_DATA}, alpha: d / 40, rule: neyman-pearson", "p_fa", _NEED_LAWS, "data"),
    "`actions` on `data`": Kind(f"{_DATA}, {_ACTIONS}", "total_cost", _NEED_LAWS, "data|actions"),
    "costs from columns, on `data`": Kind(f"{_DATA}, {_AMOUNTS}", "total_cost", _NEED_LAWS, "data"),
    "`data.probability`": Kind(
        f"{_PROBABILITY}, costs: {{false_alarm: d, miss: 20}}, rule: min-cost",
        "total_cost",
        _NEED_LAWS,
        "data",
    ),
    "costs from columns, on `data.probability`": Kind(
        f"{_PROBABILITY}, {_AMOUNTS}", "total_cost", f"--hold {_NEED_LAWS}", "data"
    ),
}

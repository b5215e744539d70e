"""The reports of two arms: a planned test, its derivation, and a run of `monitor`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hyptool.comparison.inference import Level
from hyptool.decision.arms.design import ArmsDesign
from hyptool.decision.arms.model import TEST_NAMES, arms_of
from hyptool.decision.design import Designs
from hyptool.errors import argument, worded
from hyptool.numerics.numbers import format_number
from hyptool.report.monitor import Summary
from hyptool.report.monitor import verdict as verdict_of
from hyptool.report.notation import figure

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hyptool.sequential.two_arms import ArmsMonitoring

TITLES = {"p_fa": "P_FA", "p_miss": "P_Miss", "power": "Power"}
METHODS = {
    "exact": "Figures are exact.",
    "clt": "The arms are close enough to normal (central limit theorem). Figures are within {}.",
    "simulated": "The arms are not normal, so figures are simulated, with a fixed seed. They are within {}.",
}


def render_arms(result: Designs[ArmsDesign]) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, assumption

    (design,) = result.designs
    figures = _figures(design).values()
    yield ""
    yield Grid(["Test", "Alarm when", *TITLES.values()], [[design.test, _condition(design), *figures]], 2)
    yield ""
    yield assumption("P_FA is the test's true size, if both arms follow the control.")
    yield assumption(
        METHODS[design.method].format(f"a relative error of {format_number(design.relative_error, 2)}")
    )
    yield assumption("They assume independent values, and one look at the end. To look sooner, use monitor.")
    yield assumption(
        worded(
            "To run this very test, use compare with {} {} {}.",
            argument("test", design.test),
            argument("alpha", design.level.alpha),
            argument("tail", design.tail),
        )
    )


def _figures(design: ArmsDesign) -> dict[str, str]:
    """Return the chances by title. Of an approximate one that is within its error of 0, only a bound."""
    if design.method == "exact":
        return {title: figure(getattr(design, key), design.relative_error) for key, title in TITLES.items()}
    cells = {}
    for key, title in TITLES.items():
        value, margin = getattr(design, key), design.margin(key)
        cells[title] = format_number(value, 3) if value > margin else f"< {format_number(value + margin, 2)}"
    return cells


def _condition(design: ArmsDesign) -> str:
    return f"p <= {format_number(design.level.alpha, 12)}"


def size_unit(design: ArmsDesign) -> str:
    return "in each arm" if design.n_control == design.n_treatment else "in the control"


def size_cells(design: ArmsDesign) -> dict[str, str]:
    """Return the cells that follow the size in the table of `size`."""
    return {"Alarm when": _condition(design), "Treatment": f"{design.n_treatment:,}"} | _figures(design)


def size_row(design: ArmsDesign) -> dict[str, Any]:
    """Return the cells that follow the sizes in the CSV of `size`, with the usual ones in their places."""
    others = ("method", "relative_error", "test", "n_control", "n_treatment")
    return {
        "rule": design.rule,
        "reject": _condition(design),
        **{key: getattr(design, key) for key in TITLES},
        "p_err": None,
        **{key: getattr(design, key) for key in others},
    }


def explain_arms(result: Designs[ArmsDesign]) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import facts, heading

    (design,), model = result.designs, arms_of(result.problem)
    (n0, n1), sd0, sd1 = model.sizes, format_number(model.sd(0), 6), format_number(model.sd(1), 6)
    error = model.standard_error
    effect = f"the means differ by {format_number(model.difference, 6)}"
    if error:
        effect += f", which is {format_number(abs(model.difference) / error, 4)} standard errors"
    if model.is_bernoulli:
        law = f"the successes are binomial, of {n0:,} trials in the control and {n1:,} in the treatment"
        method = "the sum of the probabilities of the pairs of counts with"
    elif design.method == "simulated":
        law = "each arm's extreme values are drawn one by one, and the sums of the others are nearly normal"
        method = "the share of random experiments with"
    else:
        law = (
            "given the ratio of the sample variances, the statistic is a multiple of a noncentral t variable "
            f"with {n0 + n1 - 2:,} degrees of freedom"
        )
        method = "the mean, over the F law of that ratio, of the chance that"
    yield ""
    yield heading(f"How the figures of {TEST_NAMES[design.test]} follow")
    yield facts(
        [
            ("Error", f"sqrt({sd0}^2 / {n0} + {sd1}^2 / {n1}) = {format_number(error, 6)}"),
            ("Effect", effect),
            ("Law", law),
            ("Power", f"{method} {_condition(design)}: {_figures(design)['Power']}"),
            ("P_FA", f"the same, with the control's law in both arms: {_figures(design)['P_FA']}"),
        ]
    )


def monitoring_summary(result: "ArmsMonitoring", level: Level) -> Summary:
    from hyptool.report.compare import estimates_in_words

    evidence = f"p = {format_number(result.p_value, 3)} (valid at any time: the least so far)"
    facts = [("Evidence", evidence)]
    if result.control is None:
        facts.append(("Arms", "there is nothing to compare until rows of two arms have been seen"))
    else:
        sizes = (
            f"{result.n_treatment:,} of {result.treatment}, against {result.n_control:,} of {result.control}"
        )
        facts += [("Arms", sizes), *estimates_in_words(vars(result), level)]
    facts += result.understood.items()
    if result.missing:
        facts.append(("Missing", f"{result.missing:,} skipped"))
    verdict = verdict_of(result)
    if result.decision == "h1":
        verdict += f": {result.treatment} is {'ahead' if result.difference > 0 else 'behind'}"
    return Summary(result.name, verdict, facts)

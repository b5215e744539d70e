"""The rules that a spec can ask for. A new one is one entry of `CRITERIA`."""

from collections.abc import Iterable
from fractions import Fraction
from pkgutil import resolve_name

from hyptool.decision.alarm_constraints import LeastPower, LeastPrecision, MostAlarms
from hyptool.decision.constraints import EqualRisk, FalseAlarmLevel
from hyptool.decision.criterion import Criterion
from hyptool.decision.problem import Designer, Problem
from hyptool.errors import HyptoolError, argument, worded

ONE = Fraction(1)
# For the message about a missing key.
EXAMPLE_SETTINGS = {
    "alpha": "alpha=0.05",
    "tail": "tail=right",
    "priors": "priors.h1=0.05",
    "costs": "costs={false_alarm: 1, miss: 50}",
    "recall": "recall=90%",
    "precision": "precision=80%",
    "capacity": "capacity=2%",
    "reject": "reject=x >= 6",
    "stages": "stages=[{samples: 50, accept: 1, reject: 2}]",
}


def loaded_on_use(name: str) -> Designer:
    """Return the designer `module:function`, whose module may itself need `CRITERIA`."""
    return lambda problem, rule: resolve_name(name)(problem, rule)


DESIGN_CHOICES = loaded_on_use("hyptool.decision.choices.design:design_choices")


def _chart(summary: str, needs: tuple[str, ...] = (), stream_keys: tuple[str, ...] = ()) -> Criterion:
    """Return the criterion of a control chart."""
    return Criterion(
        summary,
        needs,
        only_when_named=True,
        designer=loaded_on_use("hyptool.decision.streams.chart_design:design_chart"),
        on_stream=True,
        stream_keys=("run_length", "limit", "horizon", *stream_keys),
    )


def _plan(summary: str, needs: tuple[str, ...], stream_key: str) -> Criterion:
    """Return the criterion of a sequential sampling plan."""
    return Criterion(
        summary,
        needs,
        only_when_named=True,
        designer=loaded_on_use("hyptool.decision.streams.plan_design:design_plan"),
        on_stream=True,
        stream_keys=(stream_key, "max_samples"),
    )


CRITERIA = {
    "given": Criterion("the region given in reject", ("reject",)),
    "significance": Criterion(
        "the largest tail region with P_FA <= alpha",
        ("alpha", "tail"),
        working="the p-value is at most {alpha}",
    ),
    "ml": Criterion(
        "the hypothesis under which the data are likelier: L > 1",
        ("h1",),
        weights=lambda problem: (ONE, ONE),
        among_choices="the hypothesis under which the data are likeliest",
        working="L > 1",
    ),
    "map": Criterion(
        "the fewest errors: L > P0 / P1",
        ("h1", "priors"),
        weights=lambda problem: problem.priors,
        among_choices="the most probable hypothesis, for the fewest errors",
        working="L > {p0} / {p1} = {eta}",
    ),
    "min-cost": Criterion(
        "the lowest expected cost: L > P0 C_fa / (P1 C_miss)",
        ("h1", "priors", "costs"),
        weights=Problem.weighted_costs,
        among_choices="the action with the lowest expected cost",
        working="L > ({p0} * {false_alarm}) / ({p1} * {miss}) = {eta}",
    ),
    "neyman-pearson": Criterion(
        "the most power with P_FA <= alpha",
        ("h1", "alpha"),
        constraint=lambda problem: FalseAlarmLevel(problem.alpha),
        working="L > eta, the lowest eta with P_FA <= {alpha}: eta = {eta}",
    ),
    "minimax": Criterion(
        "the smallest max(P_FA, P_Miss), whatever the priors",
        ("h1",),
        constraint=lambda problem: EqualRisk(ONE, ONE),
        minimises_larger_error=True,
        working="L > eta, where P_FA and P_Miss cross: eta = {eta}",
    ),
    "minimax-cost": Criterion(
        "the smallest max(C_fa P_FA, C_miss P_Miss), whatever the priors",
        ("h1", "costs"),
        constraint=lambda problem: EqualRisk(*problem.fixed_costs()),
        only_when_named=True,
        working="L > eta, where {false_alarm} * P_FA and {miss} * P_Miss cross: eta = {eta}",
    ),
    "recall": Criterion(
        "the fewest false alarms with power >= recall",
        ("h1", "recall"),
        constraint=lambda problem: LeastPower(problem.recall),
        own_key="recall",
        working="L > eta, the highest eta with power >= {recall}: eta = {eta}",
    ),
    "precision": Criterion(
        "the most power with P[H1 | alarm] >= precision",
        ("h1", "priors", "precision"),
        constraint=lambda problem: LeastPrecision(problem.precision, *problem.priors),
        own_key="precision",
        working="L > eta, the lowest eta with P[H1 | alarm] >= {precision}: eta = {eta}",
    ),
    "capacity": Criterion(
        "the most power with P[alarm] <= capacity",
        ("h1", "priors", "capacity"),
        constraint=lambda problem: MostAlarms(problem.capacity, *problem.priors),
        own_key="capacity",
        working="L > eta, the lowest eta with {p0} * P_FA + {p1} * power <= {capacity}: eta = {eta}",
    ),
    "cusum": _chart("a chart of the running sum of the evidence, never below 0", stream_keys=("reference",)),
    "shiryaev-roberts": _chart(
        "a chart of L, summed over every time that a change could have begun", ("h1",)
    ),
    "ewma": _chart("a chart of the exponentially weighted moving average", stream_keys=("weight",)),
    "shewhart": _chart("a chart that tests each step alone"),
    "sprt": _plan("the sequential probability ratio test: add up log L until a limit", ("h1",), "limit"),
    "staged": _plan("a plan in stages, each of which judges the running sum", ("stages",), "stages"),
}


def designer_of(problem: Problem, rule: str) -> Designer | None:
    """Return what designs the rule for this problem, or None if the rule is one binary decision."""
    if problem.actions and CRITERIA[rule].minimises_cost:
        own = problem.model.actions_designer
        return loaded_on_use(own) if own else DESIGN_CHOICES
    return CRITERIA[rule].designer or problem.model.designer(rule)


def check_is_binary(problem: Problem, rule: str) -> None:
    """Refuse a rule that is not one decision between H0 and H1 on a sample of fixed size."""
    if designer_of(problem, rule):
        raise HyptoolError(
            f"the rule {rule} is not one decision between H0 and H1 on a fixed sample, which this command "
            f"needs. Use {'monitor' if CRITERIA[rule].on_stream else 'decide'} to apply it to rows."
        )


def check_inputs(problem: Problem, rule: str) -> None:
    """Refuse a rule whose keys the problem lacks, and say how to add them."""
    if (only := problem.model.only_rules) and rule not in only:
        raise HyptoolError(f"the rule {rule} needs an h0 and an h1. With hypotheses, use {', '.join(only)}.")
    if lacking := CRITERIA[rule].lacks(problem):
        if "h1" in lacking:
            fix = problem.model.how_to_get_h1
        elif only:
            fix = "Add that to the spec, by the names of the hypotheses."
        else:
            example = argument("set", EXAMPLE_SETTINGS.get(lacking[0], "KEY=VALUE"))
            fix = worded("Add that to the spec, or set it like {}", example)
        raise HyptoolError(worded("the rule {} needs {}. {}", rule, " and ".join(lacking), fix))


def has_significance_test(rules: Iterable[str]) -> bool:
    return any(CRITERIA[rule].is_significance_test for rule in rules)

"""The choice of what `monitor` runs on a spec."""

from typing import Any

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, located, worded
from hyptool.pipelines.monitor.following import Follower
from hyptool.spec.keys import KEYS
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec, read_problem
from hyptool.tables.read.options import Where


def open_monitor(
    spec: Spec,
    settings: Settings,
    rule: str | None,
    where: Where,
    *,
    arm: str | int | None = None,
    control: str | int | None = None,
    tracing: bool = False,
    restart: bool = False,
    plotting: bool = False,
) -> Follower[Any, Any]:
    """Return a run of the rule for streams that is named, or else of the test that is valid at any time."""
    source = open_spec(spec, settings, rule)
    fields = source.tree.fields(KEYS, "h0: normal(0, 1)")
    if "data" in fields:
        fields["data"].fail("monitor needs a likelihood, which a file of scores lacks. Give h0 and h1.")
    if "unknown" in fields:
        fields["unknown"].fail(
            "monitor cannot take it, since multiplying each row's averaged L breaks its guarantee. "
            "Fix its value in let, or use decide on whole samples."
        )
    problem = read_problem(source)
    if "arms" not in fields and (arm is not None or control is not None):
        raise HyptoolError(worded("`arm` and `control` need a spec with arms. See: hyptool example ab"))
    with located(source.name):
        problem.model.check_has_h0()
        if problem.actions:
            raise HyptoolError(
                "monitor decides between h0 and h1, not among actions. Use decide, or drop actions."
            )
        chosen = _stream_rule(problem, required=bool(rule))
        if chosen and CRITERIA[chosen].is_chart:
            from hyptool.pipelines.monitor.charts import ChartMonitor

            return ChartMonitor(problem, chosen, where, tracing=tracing, restart=restart, plotting=plotting)
    if restart:
        raise HyptoolError(worded("`restart` is for a control chart. Name one, as with `rule='cusum'`."))
    if "arms" in fields:
        from hyptool.pipelines.monitor.arms import ArmMonitor

        return ArmMonitor(problem, arm, control, where, tracing=tracing)
    if chosen:
        from hyptool.pipelines.monitor.plans import PlanMonitor

        with located(source.name):
            return PlanMonitor(problem, chosen, where, tracing=tracing)
    from hyptool.pipelines.monitor.anytime import StreamMonitor

    return StreamMonitor(source, problem, tracing, where)


def _stream_rule(problem: Problem, required: bool) -> str | None:
    named = [name for name in dict.fromkeys(problem.rules) if CRITERIA[name].on_stream]
    if len(named) > 1:
        raise HyptoolError(worded("monitor runs one rule. Choose with `rule`: {}.", ", ".join(named)))
    if required and not named:
        known = ", ".join(name for name, criterion in CRITERIA.items() if criterion.on_stream)
        raise HyptoolError(
            f"the rule {problem.rules[0]} is for a fixed sample: use decide. monitor runs: {known}."
        )
    return named[0] if named else None

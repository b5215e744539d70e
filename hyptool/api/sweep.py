"""`hyptool.sweep`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hyptool.decision.criteria import designer_of
from hyptool.decision.design import design_rules
from hyptool.decision.results import Sweep
from hyptool.decision.rule_selection import chosen_rules
from hyptool.errors import argument, located, worded
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.pipelines.vary.point_figures import IN_LOGS, Figures, HeldRule, Reporter, blank_column
from hyptool.pipelines.vary.variants import Variants
from hyptool.progress import progress
from hyptool.spec.axes import Vary, apart_from, grid_places, read_axes, varied_columns
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec

ALWAYS = ("p_fa", "p_miss", "power", "p_err")  # columns of any sweep with a binary rule
OF_THE_RULE = ("log_threshold", "threshold", "reject", "randomize")


@ignore_float_errors
def sweep(
    spec: Spec, vary: Vary, rule: str | Iterable[str] | None = None, set: Settings = (), hold: bool = False
) -> Sweep:
    """Each rule's errors at every combination of values. The last key changes fastest.

    `vary` is like `{"h1.mean": "1:10:91", "alpha": [0.01, 0.05]}`, and takes the names of `let` too. Each
    rule is designed again at each point. With `hold` it is designed once, at the spec's own values, and only
    evaluated at each point, which gives its power curve.
    """
    source = open_spec(spec, set, rule)
    axes = read_axes(vary, source.tree)
    variants = Variants(source, argument("vary"))
    problem = variants.problem({axis.key: axis.text(0) for axis in axes})
    held = _held_rules(variants) if hold else {}
    with located(problem.source):
        rules = list(held) or chosen_rules(problem)
    places = grid_places(axes)
    points = places.shape[1]
    with progress("Sweeping", points) as advance:
        reporter = Reporter(with_regions=True, held=held)
        solved = variants.solve(rules, axes, places, advance, not problem.rules, reporter)
    rules = [name for name in rules if name not in variants.left_out]
    table = _table(solved, points)

    any_binary = not all(designer_of(problem, name) for name in rules)
    missing = np.full(points * len(rules), np.nan)
    logs = {
        name: table.pop(name, missing) for name in IN_LOGS if name in table or (any_binary and name in ALWAYS)
    }
    figures: dict[str, Any] = dict.fromkeys(IN_LOGS) | dict.fromkeys(ALWAYS, missing)
    figures |= {name: np.exp(log) for name, log in logs.items()}
    threshold_is_score = "threshold" in table
    if "cut" in table:
        threshold, cut = table.get("threshold", missing), table.pop("cut")
        table["threshold"] = np.where(np.isnan(threshold), cut, threshold)
    if "randomize" in table and not any(table["randomize"]):
        del table["randomize"]
    columns = {*table, *logs}
    figures |= {name: table.pop(name, None) for name in (*OF_THE_RULE, "method")}
    axes = [apart_from(columns, axis, source.tree) for axis in axes]
    return Sweep(
        varied=varied_columns(axes, places.repeat(len(rules), axis=1)),
        rule=np.tile(np.array(rules, object), points),
        **figures,
        others=table,
        held=hold,
        left_out=variants.left_out,
        logs=logs,
        axes=axes,
        rules=rules,
        problem=problem,
        threshold_is_score=threshold_is_score,
    )


def _held_rules(variants: Variants) -> dict[str, HeldRule]:
    """Return each rule as it is designed at the spec's own values."""
    with located(worded("`hold` designs the rule at the spec's own values")):
        problem = variants.problem({})
        with located(problem.source):
            designs, left_out = design_rules(problem, chosen_rules(problem))
    variants.left_out |= left_out
    return {design.rule: HeldRule.of(problem, design) for design in designs}


def _table(solved: list[Figures], points: int) -> dict[str, Array]:
    """Return each figure as one column, with a row for each point and rule."""
    types = {name: column.dtype for figures in solved for name, column in figures.items()}
    return {
        name: np.column_stack([figures.get(name, blank_column(points, dtype)) for figures in solved]).ravel()
        for name, dtype in types.items()
    }

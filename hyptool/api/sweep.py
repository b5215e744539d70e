"""`hyptool.sweep`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from hyptool.api.variants import Variants
from hyptool.decision.criteria import chosen_rules
from hyptool.decision.problem import Problem
from hyptool.errors import located
from hyptool.probability.exact import Array, quietly
from hyptool.progress import progress
from hyptool.spec.axes import Axis, Vary, read_axes
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec

ALWAYS = ("p_fa", "p_miss", "power", "p_err")
WHERE_THEY_APPLY = (
    "expected_cost",
    "p_alarm_and_h0",
    "p_h0_given_alarm",
    "p_h1_given_quiet",
    "seconds_between_false_alarms",
)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Arrays with a row for each point and rule. NaN, or None for a whole figure, is "does not apply"."""

    varied: dict[str, Array]
    rule: Array
    p_fa: Array
    p_miss: Array
    power: Array
    p_err: Array
    expected_cost: Array | None
    p_alarm_and_h0: Array | None
    p_h0_given_alarm: Array | None
    p_h1_given_quiet: Array | None
    seconds_between_false_alarms: Array | None
    log_threshold: Array
    method: Array
    logs: dict[str, Array] = field(repr=False)  # of each figure, which may be too small for a double
    axes: list[Axis] = field(repr=False)
    rules: list[str] = field(repr=False)
    problem: Problem = field(repr=False)  # at the first point

    def columns(self) -> dict[str, Array]:
        """The table that the command prints, fit for `DataFrame(...)`."""
        names = ("rule", *self.logs, "log_threshold", "method")
        return self.varied | {name: getattr(self, name) for name in names}


@quietly
def sweep(spec: Spec, vary: Vary, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Sweep:
    """Each rule's errors at every combination of values. The last key changes fastest.

    `vary` is like `{"h1.mean": "1:10:91", "alpha": [0.01, 0.05]}`.
    """
    axes = read_axes(vary)
    variants = Variants(open_spec(spec, set, rule), "--vary")
    problem = variants.problem({axis.key: axis.text(0) for axis in axes})
    with located(problem.source):
        rules = chosen_rules(problem)
    places = np.indices([len(axis.values) for axis in axes]).reshape(len(axes), -1)
    points = places.shape[1]
    with progress("Sweeping", points) as advance:
        solved = variants.solve(rules, axes, places, advance)

    def rows(name: str) -> Array:
        return np.column_stack([figures.get(name, np.full(points, np.nan)) for figures in solved]).ravel()

    names = [*ALWAYS, *(name for name in WHERE_THEY_APPLY if any(name in figures for figures in solved))]
    logs = {name: rows(name) for name in names}
    return Sweep(
        varied={
            axis.key: axis.values[row].repeat(len(rules)) for axis, row in zip(axes, places, strict=True)
        },
        rule=np.tile(np.array(rules, object), points),
        **{name: np.exp(logs[name]) if name in logs else None for name in ALWAYS + WHERE_THEY_APPLY},  # type: ignore[arg-type]
        log_threshold=rows("log_threshold"),
        method=rows("method"),
        logs=logs,
        axes=axes,
        rules=rules,
        problem=problem,
    )

"""`hyptool.sweep`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hyptool.decision.criteria import chosen_rules, designer_of
from hyptool.decision.results import Sweep
from hyptool.errors import argument, located
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.pipelines.variants import IN_LOGS, Variants
from hyptool.progress import progress
from hyptool.spec.axes import Vary, read_axes
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec

ALWAYS = ("p_fa", "p_miss", "power", "p_err")  # columns of any sweep with a binary rule
THRESHOLDS = ("log_threshold", "threshold")


@ignore_float_errors
def sweep(spec: Spec, vary: Vary, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Sweep:
    """Each rule's errors at every combination of values. The last key changes fastest.

    `vary` is like `{"h1.mean": "1:10:91", "alpha": [0.01, 0.05]}`.
    """
    axes = read_axes(vary)
    variants = Variants(open_spec(spec, set, rule), argument("vary"))
    problem = variants.problem({axis.key: axis.text(0) for axis in axes})
    with located(problem.source):
        rules = chosen_rules(problem)
    places = np.indices([len(axis.values) for axis in axes]).reshape(len(axes), -1)
    points = places.shape[1]
    with progress("Sweeping", points) as advance:
        solved = variants.solve(rules, axes, places, advance, optional=not problem.rules)
    left_out = variants.left_out
    rules = [name for name in rules if name not in left_out]

    def rows(name: str) -> Array:
        return np.column_stack([figures.get(name, np.full(points, np.nan)) for figures in solved]).ravel()

    def found(name: str) -> bool:
        return any(name in figures for figures in solved)

    any_binary = not all(designer_of(problem, name) for name in rules)
    names = [name for name in IN_LOGS if found(name) or (any_binary and name in ALWAYS)]
    logs = {name: rows(name) for name in names}
    figures: dict[str, Any] = dict.fromkeys(IN_LOGS) | {
        name: np.exp(rows(name)) for name in (*ALWAYS, *names)
    }
    figures |= {name: rows(name) if found(name) else None for name in THRESHOLDS}
    others = [name for each in solved for name in each if name not in figures and name != "method"]
    return Sweep(
        varied={
            axis.key: axis.values[row].repeat(len(rules)) for axis, row in zip(axes, places, strict=True)
        },
        rule=np.tile(np.array(rules, object), points),
        **figures,
        method=rows("method"),
        others={name: rows(name) for name in others},
        left_out=left_out,
        logs=logs,
        axes=axes,
        rules=rules,
        problem=problem,
    )

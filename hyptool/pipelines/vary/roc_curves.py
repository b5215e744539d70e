"""The ROC curve of a spec, or one for each combination of varied values."""

import gc
from dataclasses import replace
from math import prod

from hyptool.decision.problem import Problem
from hyptool.decision.results import Axis, Roc, RocFamily
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.pipelines.vary.variants import Variants
from hyptool.progress import progress, waiting
from hyptool.spec.axes import Vary, apart_from, grid_places, read_axes, varied_columns
from hyptool.spec.reader import ParsedSpec, read_problem

MOST_CURVES = 1000  # each is held whole, and has some hundreds of rows
COLUMNS = ("p_fa", "p_detect", "log_threshold", "threshold", "p_miss", "precision", "auc")


def trace_curves(source: ParsedSpec, vary: Vary | None) -> RocFamily:
    """Return a curve for each combination of values. With nothing to vary, that is the spec's one curve."""
    if vary is None:
        with waiting("Tracing"):
            problem = read_problem(source)
            return RocFamily(problem.name, {}, (_traced(problem, problem.source),), [])
    axes = read_axes(vary, source.tree)
    _check_axes(axes, Variants(source, argument("vary")))
    places = grid_places(axes)
    curves = []
    with progress("Tracing", places.shape[1]) as advance:
        for point in places.T.tolist():
            settings = {axis.key: axis.text(place) for axis, place in zip(axes, point, strict=True)}
            curves.append(_traced_at(source, settings))
            gc.collect(1)  # the model's grids are in reference cycles, and too few objects to set it off
            advance(1)
    axes = [apart_from(COLUMNS, axis, source.tree) for axis in axes]
    return RocFamily(curves[0].name, varied_columns(axes, places), tuple(curves), axes)


def _check_axes(axes: list[Axis], variants: Variants) -> None:
    if (count := prod(len(axis.values) for axis in axes)) > MOST_CURVES:
        raise HyptoolError(
            worded("`vary` makes {:,} curves, and the limit is {:,}. Use fewer.", count, MOST_CURVES)
        )
    first = {axis.key: axis.text(0) for axis in axes}
    variants.problem(first)  # so that a mistyped key is called that
    for key in first:
        if not variants.reaches_model(key, first):
            raise HyptoolError(
                worded(
                    "{} {}: the curve does not depend on it. Vary a value of the hypotheses, or use sweep.",
                    argument("vary"),
                    key,
                )
            )


def _traced_at(source: ParsedSpec, settings: dict[str, str]) -> Roc:
    """Return the curve with an unused copy of its problem: a used one holds tens of MB of convolutions."""
    used, unused = (Variants(source, argument("vary")).problem(settings) for _ in range(2))
    values = ", ".join(f"{key}={text}" for key, text in settings.items())
    return replace(_traced(used, f"{used.source}, at {values}"), problem=unused)


def _traced(problem: Problem, place: str) -> Roc:
    with located(place):
        curve = problem.model.roc()
    return Roc(problem.name, curve.auc, curve.auc_error, curve.method, curve.relative_error, curve, problem)

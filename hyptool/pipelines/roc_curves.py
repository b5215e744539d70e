"""The ROC curve of a spec, or one for each combination of varied values."""

from dataclasses import replace
from math import prod

from hyptool.decision.problem import Problem
from hyptool.decision.results import Axis, Roc, RocFamily
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.pipelines.variants import Variants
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
    variants = Variants(source, argument("vary"))
    _check_axes(axes, variants)
    places = grid_places(axes)
    curves = []
    with progress("Tracing", places.shape[1]) as advance:
        for point in places.T.tolist():
            settings = {axis.key: axis.text(place) for axis, place in zip(axes, point, strict=True)}
            problem = variants.problem(settings)
            values = ", ".join(f"{key}={text}" for key, text in settings.items())
            traced = _traced(problem, f"{problem.source}, at {values}")
            # A model keeps the grids of its convolutions, tens of MB, so the result gets an unused one.
            curves.append(replace(traced, problem=Variants(source, variants.option).problem(settings)))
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


def _traced(problem: Problem, place: str) -> Roc:
    with located(place):
        curve = problem.model.roc()
    return Roc(problem.name, curve.auc, curve.auc_error, curve.method, curve.relative_error, curve, problem)

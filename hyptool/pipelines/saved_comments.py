"""The comments at the top of a saved rule."""

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.design import Design
from hyptool.decision.problem import Problem
from hyptool.numerics.numbers import format_number
from hyptool.version import __version__


def _origin(design: BaseDesign) -> str:
    return f"The rule {design.rule}, saved by hyptool {__version__}."


def describe_figures(design: BaseDesign) -> list[str]:
    """Return sentences that name a rule of any kind, and list its figures."""
    listed = ", ".join(f"{name} {format_number(value, 5)}" for name, value in design.figures().items())
    return [_origin(design), f"{listed} ({design.method})."]


def describe_design(problem: Problem, design: Design) -> list[str]:
    """Return sentences that say which rule this is, and how often it errs."""
    sentences = [_origin(design)]
    if counts := design.counts:
        missed = "" if counts.misses is None else f", and missed {counts.misses:,} of {counts.h1:,} H1 rows"
        sentences.append(f"It alarmed on {counts.false_alarms:,} of {counts.h0:,} H0 rows{missed}.")
        return [*sentences, *problem.model.guarantees(problem, [design.rule])]
    figures = {"P_FA": design.p_fa, "P_Miss": design.p_miss}
    listed = ", ".join(f"{name} {format_number(p, 4)}" for name, p in figures.items() if p is not None)
    return [*sentences, f"{listed} ({design.method})."]

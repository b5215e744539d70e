"""The simulation of designs, chosen by their kind."""

from collections.abc import Sequence
from fractions import Fraction
from pkgutil import resolve_name
from typing import Any

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.problem import Problem
from hyptool.errors import located
from hyptool.pipelines.simulate.drawing import check_drawable

# For each kind of design, a function like `simulate_binary`. It returns a dataclass for each design, with
# `rule`, `method` and a `Checked` for each figure.
SIMULATORS = {
    "binary": "hyptool.pipelines.simulate.binary:simulate_binary",
    "arms": "hyptool.pipelines.simulate.arms:simulate_arms",
    "chart": "hyptool.pipelines.simulate.charts:simulate_charts",
    "choices": "hyptool.pipelines.simulate.choices:simulate_choices",
    "plan": "hyptool.pipelines.simulate.plans:simulate_plans",
}


def simulate_designs(
    problem: Problem, designs: Sequence[BaseDesign], trials: int, seed: int, level: Fraction
) -> tuple[Any, ...]:
    """Return each design's figures beside their estimates from `trials` runs, with intervals at `level`."""
    with located(problem.source):
        check_drawable(problem.model, [0])
    simulated = []
    for kind in dict.fromkeys(design.kind for design in designs):
        alike = [design for design in designs if design.kind == kind]
        simulated += resolve_name(SIMULATORS[kind])(problem, alike, trials, seed, level)
    return tuple(simulated)

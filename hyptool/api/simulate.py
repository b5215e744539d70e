"""`hyptool.simulate`."""

from collections.abc import Iterable

from hyptool.api.design import design
from hyptool.decision.results import Simulation
from hyptool.decision.rule_selection import left_out_notes
from hyptool.errors import argument, located
from hyptool.numerics.numbers import parse_count, parse_level
from hyptool.pipelines.simulate.kinds import simulate_designs
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec


def simulate(
    spec: Spec,
    trials: int | str = 100_000,
    rule: str | Iterable[str] | None = None,
    set: Settings = (),
    seed: int | str = 0,
    level: float | str = 0.999,
) -> Simulation:
    """Each rule's errors on random raw observations, beside the computed ones. The rules share the draws."""
    with located(argument("trials")):
        count = parse_count(trials, 1)
    with located(argument("seed")):
        start = parse_count(seed)
    with located(argument("level")):
        confidence = parse_level(level)
    designed = design(spec, rule, set)
    simulated = simulate_designs(designed.problem, designed.designs, count, start, confidence)
    return Simulation(
        name=designed.name,
        trials=count,
        seed=start,
        level=float(confidence),
        designs=simulated,
        understood=designed.understood,
        left_out=designed.left_out,
        notes=left_out_notes(designed.left_out),
    )

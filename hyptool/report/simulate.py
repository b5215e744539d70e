"""The report of `simulate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hyptool.decision.results import Simulation
from hyptool.numerics.numbers import format_number
from hyptool.report.notation import figure
from hyptool.report.serial import flattened

if TYPE_CHECKING:
    from rich.console import RenderableType

FEW_ERRORS = 10


def render(result: Simulation) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, assumed_facts, assumption, heading

    checks = [
        (design, title, check)
        for design in result.designs
        for title, check in (("P_FA", design.p_fa), ("P_Miss", design.p_miss))
        if check
    ]
    cells = [
        [
            design.rule if title == "P_FA" else "",
            title,
            figure(check.exact),
            figure(check.estimate),
            f"{format_number(check.low, 4)} to {format_number(check.high, 4)}",
            "yes" if check.agrees else "NO",
        ]
        for design, title, check in checks
    ]
    level = f"{format_number(100 * result.level, 12)}%"
    if result.name:
        yield heading(result.name)
    yield assumed_facts(
        [*result.understood.items(), ("Trials", f"{result.trials:,} per hypothesis, seed {result.seed}")]
    )
    yield ""
    yield Grid(["Rule", "Error", "Design", "Simulated", f"{level} interval", "Inside"], cells, 2)
    yield ""
    yield from map(assumption, result.notes)
    yield assumption("The intervals are Clopper-Pearson. All rules see the same raw observations.")
    if any(0 < check.exact * result.trials < FEW_ERRORS for *_, check in checks):
        yield assumption(f"Where under {FEW_ERRORS} errors are expected, a simulation can show little.")
    if any(design.method == "clt" for design in result.designs):
        yield assumption("The design treats the statistic as normal; the simulation shows its true errors.")


def rows(result: Simulation) -> list[dict[str, Any]]:
    shared = {"name": result.name, "trials": result.trials, "seed": result.seed, "level": result.level}
    return [shared | flattened(design) for design in result.designs]

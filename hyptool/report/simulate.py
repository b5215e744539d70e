"""The report of `simulate`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hyptool.decision.results import Checked, SimulatedChoices, Simulation
from hyptool.numerics.numbers import Positive, format_number
from hyptool.report.notation import figure
from hyptool.report.serial import flattened

if TYPE_CHECKING:
    from rich.console import RenderableType

FEW_ERRORS = 10
MOST_ENTRIES = 36  # of a confusion matrix, in the report
TITLES = {
    "p_fa": "P_FA",
    "p_miss": "P_Miss",
    "power": "Power",
    "run_length": "Run length",
    "delay": "Delay",
    "expected_samples_h0": "Samples under H0",
    "expected_samples_h1": "Samples under H1",
}


def render(result: Simulation) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, assumed_facts, assumption, heading

    checks = [(design, name, check) for design in result.designs for name, check in _checks(design).items()]
    matrices = [design for design in result.designs if isinstance(design, SimulatedChoices)]
    has_means = any(check.errors is None for *_, check in checks)
    cells = [
        [
            "" if row and checks[row - 1][0] is design else design.rule,
            TITLES.get(name, name),
            figure(check.exact),
            figure(check.estimate),
            f"{format_number(check.low, 4)} to {format_number(check.high, 4)}",
            "yes" if check.agrees else "NO",
        ]
        for row, (design, name, check) in enumerate(checks)
    ]
    level = f"{format_number(100 * result.level, 12)}%"
    if result.name:
        yield heading(result.name)
    yield assumed_facts(
        [*result.understood.items(), ("Trials", f"{result.trials:,} per hypothesis, seed {result.seed}")]
    )
    yield ""
    yield Grid(
        [
            "Rule",
            "Figure",
            "Design",
            "Simulated",
            f"{level} interval",
            "Inside",
        ],
        cells,
        2,
    )
    yield ""
    yield from map(assumption, result.notes)
    if has_means:
        yield assumption("The intervals are Student's for a mean, and Clopper-Pearson for a probability.")
    else:
        yield assumption("The intervals are Clopper-Pearson. All rules see the same raw observations.")
    if any(0 < check.exact * result.trials < FEW_ERRORS for *_, check in checks if check.errors is not None):
        yield assumption(f"Where under {FEW_ERRORS} errors are expected, a simulation can show little.")
    for design in matrices:
        entries = [check for row in design.confusion.values() for check in row.values()]
        if len(entries) > MOST_ENTRIES:
            by_chance = format_number(len(entries) * (1 - result.level), 2)
            outside = sum(not check.agrees for check in entries)
            yield assumption(
                f"Of the {len(entries):,} entries for {design.rule}, {outside:,} are outside their "
                f"intervals, where chance allows for about {by_chance}. Those come "
                "first, and then the largest. JSON and CSV have them all."
            )
    if any(design.method == "simulated" for design in matrices):
        yield assumption("Where the design is itself simulated, it is enough that the two intervals overlap.")
    if any(design.method == "clt" for design in result.designs):
        yield assumption("The design treats the statistic as normal; the simulation shows its true errors.")


def _checks(design: Any) -> dict[str, Checked]:
    """Return the checks to show, by name."""
    if not isinstance(design, SimulatedChoices):
        checks = {}
        for name, check in vars(design).items():
            if isinstance(check, Checked):
                checks[name] = check
                if name == "p_miss":
                    checks["power"] = _power(check)
        return checks
    entries = [
        (f"{choice} | {truth}", check)
        for truth, row in design.confusion.items()
        for choice, check in row.items()
    ]
    if len(entries) > MOST_ENTRIES:
        entries.sort(key=lambda entry: (entry[1].agrees, -entry[1].exact))
    return dict(entries[:MOST_ENTRIES])


def _power(miss: Checked) -> Checked:
    """Return the check of P_Miss as one of the power, for which it is the same count."""
    exact = -math.expm1(miss.exact.log) if isinstance(miss.exact, Positive) else 1 - miss.exact
    return replace(miss, exact=exact, estimate=1 - miss.estimate, low=1 - miss.high, high=1 - miss.low)


def rows(result: Simulation) -> list[dict[str, Any]]:
    shared = {"name": result.name, "trials": result.trials, "seed": result.seed, "level": result.level}
    return [shared | flattened(design) for design in result.designs]

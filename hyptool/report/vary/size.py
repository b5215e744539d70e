"""The report and the plot of `size`."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.decision.design import Design
from hyptool.decision.results import Size
from hyptool.decision.sample_size.strategy import NOT_CHECKED
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.probability.region import region_text
from hyptool.report.designs.boundaries import Boundaries, region_lines, shortening_notes
from hyptool.report.designs.kinds import SECTIONS
from hyptool.report.notation import figure

if TYPE_CHECKING:
    from rich.console import RenderableType

TITLES = {"p_fa": "P_FA", "p_miss": "P_Miss", "power": "Power", "p_err": "P_ERR"}
COUNTED = ("samples", "draws")


def _goal(result: Size) -> str:
    ((name, level),) = result.target.items()
    return f"{'a power of at least' if name == 'power' else 'a P_ERR of at most'} {format_number(level)}"


def _counted(result: Size, size: int, briefly: bool = False) -> str:
    """Return the subject and verb of a sentence about a size, such as `12 samples are` or `n = 12 is`."""
    if result.varies not in COUNTED:
        return f"{result.varies} = {size:,} is"
    if briefly:
        return f"{size:,} are"
    if unit := SECTIONS[result.design.kind].size_unit:
        return f"{size:,} {resolve_name(unit)(result.design)} {'are' if size > 1 else 'is'}"
    return f"{size:,} {result.varies} are" if size > 1 else f"1 {result.varies[:-1]} is"


def render(result: Size) -> Iterator["RenderableType"]:
    from hyptool.report.designs.binary import METHODS
    from hyptool.report.terminal import Grid, assumed_facts, assumption, heading, line

    first, stable, design = result.samples, result.stable_samples, result.design
    if result.name:
        yield heading(result.name)
    yield assumed_facts(
        [
            *(
                fact
                for fact in result.understood.items()
                if fact[0] != "Samples" or "Counts" not in result.understood
            ),
            ("Rule", design.rule),
        ]
    )
    yield ""
    yield heading(f"{_counted(result, first)} enough for {_goal(result)}.")
    if result.stability == NOT_CHECKED:
        yield line("Whether every larger size is too (stable_samples) was not checked.")
    elif stable is None:
        yield line("But large sizes are not.")
    elif stable > first:
        yield line(
            f"But {_counted(result, stable - 1, briefly=True)} not. Every size from {stable:,} on is enough."
        )
    yield ""
    cells_of = resolve_name(SECTIONS[design.kind].size_cells)
    cells = {
        size: cells_of(each) for size, each in {first: design, stable: result.stable_design}.items() if each
    }
    counted = result.varies.title() if result.varies in COUNTED else result.varies
    yield Grid([counted, *cells[first]], [[f"{size:,}", *row.values()] for size, row in cells.items()], 2)
    if more := SECTIONS[design.kind].size_more:
        yield from resolve_name(more)(design)
    else:
        yield ""
    yield assumption(f"Larger sizes: {result.stability}.")
    yield assumption(f"The rule flips no coin. Figures are {METHODS[design.method]}.")


def binary_cells(design: Design) -> dict[str, str]:
    figures = {title: figure(getattr(design, key), design.relative_error) for key, title in TITLES.items()}
    return {"Alarm when": "\n".join(region_lines(design.reject, design))} | figures


def binary_more(design: Design) -> Iterator["RenderableType"]:
    """Yield what explains the rule at the first size that is enough."""
    from hyptool.report.designs.binary import least_favourable, statistic_notes
    from hyptool.report.designs.llr_meaning import render_meaning
    from hyptool.report.terminal import assumption, line

    boundaries = Boundaries.of(design)
    boundaries.lines(design.reject)
    yield from map(line, least_favourable([design]))
    yield from render_meaning(design.model, [(design.rule, design)])
    yield ""
    yield from (line(note, "dim") for note in shortening_notes([boundaries]))
    yield from map(assumption, statistic_notes([design]))


def binary_row(design: Design) -> dict[str, Any]:
    rule = {"rule": design.rule, "reject": region_text(design.reject, design.statistic)}
    return rule | {key: getattr(design, key) for key in (*TITLES, "method", "relative_error")}


def rows(result: Size) -> list[dict[str, Any]]:
    design = result.design
    sizes = {key: getattr(result, key) for key in ("name", "varies", "samples", "stable_samples")}
    return [sizes | resolve_name(SECTIONS[design.kind].size_row)(design)]


def plot(result: Size, path: Path) -> None:
    from hyptool.report.plots.figure import COLOURS, figure
    from hyptool.report.plots.ticks import label_of, log_axis, title_of, whole_ticks

    first, stable = result.samples, result.stable_samples or result.samples
    sizes, logs = result.trace()
    linear = "power" in result.target and result.log_limit > np.log(0.005)

    def height(log_error: Array) -> Array:
        return np.asarray(-np.expm1(log_error) if linear else log_error / np.log(10))

    with figure(path) as canvas:
        axes = canvas.subplots()
        axes.plot(sizes, height(logs), marker="." if len(sizes) <= 150 else "", linewidth=1.2)
        axes.axhline(
            float(height(np.asarray(result.log_limit))), color="black", linestyle=":", label="target"
        )
        marks = {first: "first enough", stable: "always enough"} if stable > first else {first: "enough"}
        for (size, label), colour in zip(marks.items(), COLOURS[1:], strict=False):
            axes.axvline(size, color=colour, linestyle="--", linewidth=1, label=f"{label}: {size:,}")
        if not linear:
            log_axis(axes.yaxis)
        whole_ticks(axes.xaxis, 10 if stable < 1e4 else 5)
        axes.set(
            xlabel=label_of(result.varies),
            ylabel="power" if linear else "P_Miss" if "power" in result.target else "P_ERR",
        )
        axes.set(title=title_of(result.name, f"{result.design.rule}, for {_goal(result)}"), xlim=(0, None))
        axes.legend()

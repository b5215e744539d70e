"""The report and the plot of `solve`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyptool.decision.results import Solved
from hyptool.numerics.numbers import Positive, format_number
from hyptool.report.designs.kinds import design_rows, render_designs

if TYPE_CHECKING:
    from rich.console import RenderableType

DIGITS = 6
TITLES = {"p_fa": "P_FA", "p_miss": "P_Miss", "p_err": "P_ERR"}
SMALLEST_LINEAR = 0.005  # a smaller target is plotted on a log scale


def _target(result: Solved) -> tuple[str, float]:
    ((name, level),) = result.target.items()
    return TITLES.get(name, name), level


def _answer(result: Solved) -> str:
    if result.value_db is not None:
        written = result.shown.removesuffix("dB")
        return f"{result.varies} = {written} dB (a ratio of {format_number(result.value, DIGITS)})"
    return f"{result.varies} = {result.shown}"


def render(result: Solved) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import assumption, heading

    yield from render_designs(result.designs)
    yield ""
    title, level = _target(result)
    verb = "meets the target" if result.jumps else "gives"
    yield heading(f"{_answer(result)} {verb} {title} = {format_number(level)}.")
    yield from (assumption(note, style="") for note in result.notes if note not in result.designs.notes)


def rows(result: Solved) -> list[dict[str, Any]]:
    answer = {key: getattr(result, key) for key in ("name", "varies", "value", "value_db", "jumps")}
    return [answer | row for row in design_rows(result.designs)]


def plot(result: Solved, path: Path) -> None:
    from hyptool.report.plots.figure import COLOURS, figure
    from hyptool.report.plots.ticks import label_of, log_axis, title_of, whole_ticks

    values, figures = result.trace()
    title, level = _target(result)
    logarithmic = isinstance(level, Positive) and level < SMALLEST_LINEAR

    def height(figure: float) -> float:
        if not logarithmic:
            return figure
        if isinstance(figure, Positive):
            return figure.log / math.log(10)
        return math.log10(figure) if figure > 0 else math.nan

    with figure(path) as canvas:
        axes = canvas.subplots()
        whole = isinstance(result.value, int)
        axes.plot(values, list(map(height, figures)), marker="." if whole and len(values) <= 150 else "")
        axes.axhline(height(level), color="black", linestyle=":", label=f"target: {format_number(level)}")
        answer = result.value if result.value_db is None else result.value_db
        axes.axvline(answer, color=COLOURS[1], linestyle="--", linewidth=1, label=label_of(_answer(result)))
        if logarithmic:
            log_axis(axes.yaxis)
        if whole:
            whole_ticks(axes.xaxis)
        unit = f" ({result.unit.strip()})" if result.unit else ""
        axes.set(xlabel=label_of(result.varies + unit), ylabel=label_of(title))
        axes.set(title=title_of(result.name, f"the rule {result.design.rule}"))
        axes.legend()

"""An ROC curve as rows, and as a small chart for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.results import Roc
from hyptool.errors import worded
from hyptool.numerics.numbers import format_number
from hyptool.report.notation import figure
from hyptool.tables.write.columns import ColumnLike, Numbers

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

CHART_WIDTH, CHART_HEIGHT, MARGIN = 50, 12, 6
SHOWN_RATES = (1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)
_BRAILLE_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def columns(result: Roc) -> dict[str, ColumnLike]:
    table: dict[str, ColumnLike] = {**result.columns()}
    if "threshold" in table:  # a score from the file: rounding it would change which rows alarm
        table["threshold"] = Numbers(result.curve.threshold, digits=None)
    return table


def auc_text(result: Roc) -> str:
    digits = int(-np.log10(max(result.auc_error, 1e-7)))
    method = {"exact": "", "empirical": " (in-sample)"}.get(result.method, f" ({result.method})")
    return f"AUC {format_number(result.auc, digits)}{method}"


def notes(result: Roc) -> Iterator[str]:
    yield f"{auc_text(result)}. {_convention(result)}"
    yield from result.problem.model.notes(result.problem, [])


def _convention(result: Roc) -> str:
    if result.method == "empirical":
        side = "below" if result.problem.tail == "left" else "above"
        some = " Only some cuts are listed, but the AUC counts all." if result.curve.thinned else ""
        return f"A row alarms on scores {side} its threshold.{some}"
    error = format_number(result.relative_error, 1)
    accuracy = f" Its relative error is at most {error}." if result.relative_error > 1e-9 else ""
    return f"A row alarms where log L is above its threshold.{accuracy}"


class Chart:
    """Braille characters hold 2 by 4 dots each. A terminal without them gets stars."""

    def __init__(self, result: Roc) -> None:
        self.curve = result.curve

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> "RenderResult":
        from hyptool.report.terminal import line

        width = max(8, min(CHART_WIDTH, options.max_width - MARGIN))
        x, y = self.curve.p_fa, self.curve.p_detect
        along = np.linspace(0, 2, 1500)  # x + y only grows, also where the curve is upright
        dots = np.zeros((4 * CHART_HEIGHT, 2 * width), int)
        rows, places = (
            np.rint(np.interp(along, x + y, share) * (count - 1)).astype(int)
            for share, count in zip((1 - y, x), dots.shape, strict=True)
        )
        dots[rows, places] = 1
        cells = np.einsum("rics,is->rc", dots.reshape(CHART_HEIGHT, 4, width, 2), _BRAILLE_DOTS)
        upright, corner, level = "|+-" if options.ascii_only else "│└─"
        yield line("p_detect")
        for index, row in enumerate(cells.tolist()):
            label = {0: "1", CHART_HEIGHT // 2: "0.5", CHART_HEIGHT - 1: "0"}.get(index, "")
            marks = (" " if not cell else "*" if options.ascii_only else chr(0x2800 + cell) for cell in row)
            yield line(f"{label:>{MARGIN - 2}} {upright}").append("".join(marks), "cyan")
        yield line(f"{corner:>{MARGIN}}{level * width}")
        yield line(f"{'0':>{MARGIN + 1}}{'p_fa':^{width - 2}}1")


def render(result: Roc) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, heading, line

    points = result.points
    shown = list(range(len(points)))
    if len(points) > len(SHOWN_RATES) + 2:  # the best point within each of some round rates
        shown = np.unique(np.searchsorted(result.curve.p_fa, SHOWN_RATES, side="right") - 1).tolist()

    def cell(name: str, value: float) -> str:
        return format_number(value) if name == "threshold" else figure(value)

    yield heading(f"{result.name}: {auc_text(result)}" if result.name else auc_text(result))
    yield Chart(result)
    yield ""
    yield Grid(list(points[0]), [[cell(*each) for each in points[row].items()] for row in shown], 0)
    yield ""
    yield line(_convention(result), "dim")
    yield from (line(note, "dim") for note in result.problem.model.notes(result.problem, []))
    if hidden := len(points) - len(shown):
        yield line(worded("{:,} more rows: add `output='FILE'` or `format='csv'` for all.", hidden), "dim")

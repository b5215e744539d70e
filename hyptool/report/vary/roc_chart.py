"""P_Detect against log P_FA, as a small chart for a terminal."""

import math
from collections.abc import Sequence
from itertools import cycle
from string import ascii_uppercase

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult

from hyptool.decision.results import Roc
from hyptool.numerics.exact import Array
from hyptool.report.terminal import line
from hyptool.report.vary.roc_axis import decade_text, line_of, lowest_decade

WIDTH, HEIGHT, MARGIN = 66, 13, 6  # in characters; an odd height has a middle row for 0.5
COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")
STEPS_ALONG = 1500  # several for each dot of the longest line
BRAILLE_BLANK = 0x2800
BRAILLE_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


class Chart:
    """Braille characters hold 2 by 4 dots each. A terminal without them gets stars.

    Several curves are marked A, B and so on, since a terminal may have no colours.
    """

    def __init__(self, results: Sequence[Roc]) -> None:
        self.results = results
        self.lowest = lowest_decade(results)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(8, min(WIDTH, options.max_width - MARGIN))
        layers = np.array([self._cells(result, width) for result in self.results])
        cells, top_layer = np.bitwise_or.reduce(layers), layers.astype(bool).argmax(axis=0)
        letters = _letter_places(layers) if len(layers) > 1 else {}
        colours = [colour for colour, _ in zip(cycle(COLOURS), layers)]
        upright, corner, level, tick = "|+-+" if options.ascii_only else "│└─┬"
        yield line("p_detect")
        for row in range(HEIGHT):
            label = {0: "1", HEIGHT // 2: "0.5", HEIGHT - 1: "0"}.get(row, "")
            text = line(f"{label:>{MARGIN - 2}} {upright}")
            for column, cell in enumerate(cells[row].tolist()):
                if (curve := letters.get((row, column))) is not None:
                    text.append(ascii_uppercase[curve], f"bold {colours[curve]}")
                elif cell:
                    mark = "*" if options.ascii_only else chr(BRAILLE_BLANK + cell)
                    text.append(mark, colours[top_layer[row, column]])
                else:
                    text.append(" ")
            yield text
        ticks = self._ticks(width)
        yield line(
            f"{corner:>{MARGIN}}" + "".join(tick if column in ticks else level for column in range(width))
        )
        labels = ""
        for column, label in sorted(ticks.items()):
            labels = labels.ljust(MARGIN + column - len(label) // 2) + label
        yield line(labels)
        yield line(" " * MARGIN + "p_fa".center(width))

    def _cells(self, result: Roc, width: int) -> Array:
        """Return the Braille dots of one curve in each character."""
        decades, y = line_of(result.curve)
        x = 1 - decades / self.lowest
        along = x + y  # it only grows, also where the curve is upright
        steps = np.linspace(np.interp(0, x, along), 2, STEPS_ALONG)
        dots = np.zeros((4 * HEIGHT, 2 * width), int)
        rows, columns = (
            np.rint(np.interp(steps, along, share).clip(0, 1) * (count - 1)).astype(int)
            for share, count in zip((1 - y, x), dots.shape, strict=True)
        )
        dots[rows, columns] = 1
        return np.asarray(np.einsum("rics,is->rc", dots.reshape(HEIGHT, 4, width, 2), BRAILLE_DOTS))

    def _ticks(self, width: int) -> dict[int, str]:
        """Return the label of each column that has one: as many whole decades as there is room for."""
        room = max(len(decade_text(self.lowest)), len("0.001")) + 3
        step = math.ceil(-self.lowest * room / (width - 1))
        decades = range(0, self.lowest - 1, -step)
        return {
            round((1 - decade / self.lowest) * (2 * width - 1)) // 2: decade_text(decade)
            for decade in decades
        }


def _letter_places(layers: Array) -> dict[tuple[int, int], int]:
    """Return which curve's letter stands in which character: as near the middle as it has one to itself."""
    _, height, width = layers.shape
    rows, columns = np.indices((height, width))
    from_middle = np.hypot(rows / height - 0.5, (columns / width - 0.5) / 4)
    crowding = layers.astype(bool).sum(axis=0)
    places: dict[tuple[int, int], int] = {}
    for curve, layer in enumerate(layers):
        row, column = divmod(int(np.where(layer, crowding + from_middle, np.inf).argmin()), width)
        places[row, column] = curve
        crowding[row, column] += len(layers)
    return places

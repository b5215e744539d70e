"""Titles, limits and ticks that several plots share."""

from typing import TYPE_CHECKING

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axis import Axis

LONGEST_NAME = 50


def label_of(text: str, longest: int = LONGEST_NAME) -> str:
    """A user's text, on one line."""
    words = printable(" ".join(text.split()))
    return words if len(words) <= longest else f"{words[: longest - 3]}..."


def title_of(name: str | None, subject: str) -> str:
    return f"{label_of(name)}: {subject}" if name else subject


def limits_with_zero(*values: Array) -> tuple[float, float]:
    """Return limits of an axis that show 0 and every finite value, with a margin."""
    shown = np.concatenate([[0], *values])
    least, most = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    margin = 0.1 * (most - least) or 1
    return least - margin, most + margin


def log_axis(axis: "Axis", most: int = 6) -> None:
    """For values plotted as their log10, which reach where Matplotlib's own log scale cannot: 1e-400."""
    from matplotlib.ticker import MaxNLocator

    def label(exponent: float, _: float) -> str:
        return format_number(10**exponent, 3) if abs(exponent) < 4 or exponent % 1 else f"1e{exponent:.0f}"

    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 3, 5, 10]))
    axis.set_major_formatter(label)


def whole_ticks(axis: "Axis", most: int = 5) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")

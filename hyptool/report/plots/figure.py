"""What every plot shares: the optional dependency, the style, and a file written whole."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.files import plan_output, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
H0_COLOUR, H1_COLOUR = COLOURS[:2]

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with two dollar signs stays text
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "savefig.dpi": 130,
}


def plan_plot(path: Path | None) -> Path | None:
    """Refuse a plot that cannot be made, before any work or output."""
    if path and path.suffix[1:].lower() not in FORMATS:
        raise HyptoolError(
            worded("{}: cannot draw {}. End the name in .png, .svg or .pdf.", argument("plot"), quoted(path))
        )
    if path and not find_spec("matplotlib"):
        raise HyptoolError(worded("`plot` needs Matplotlib. Install it with: pip install matplotlib"))
    return plan_output(path)


def common_legend(canvas: "Figure", most_columns: int) -> None:
    """Put one legend below all the panels, with each label once."""
    entries = {
        label: handle
        for axes in canvas.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    canvas.legend(
        entries.values(), entries, loc="outside lower center", ncols=min(len(entries), most_columns)
    )


@contextmanager
def figure(path: Path, width: float = 8, height: float = 4.5) -> Iterator["Figure"]:
    """A figure that is saved to `path`, which has passed `plan_plot`, when the block ends."""
    import warnings

    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, NullFormatter

    # Starting from the default style undoes whatever a matplotlibrc has set.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        # The default labels of a log axis are mathtext, which is off.
        for axis in (axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)):
            if axis.get_scale() == "log":
                low, high = sorted(axis.get_view_interval())
                label = FuncFormatter(lambda value, _: re.sub(r"e\+?(-?)0*", r"e\1", f"{value:g}"))
                axis.set_major_formatter(label)
                axis.set_minor_formatter(label if high < 10 * low else NullFormatter())
        with replacing(path) as file:
            canvas.savefig(file, format=path.suffix[1:].lower())

"""Regions in the plane of two `mvnormal` columns, with each hypothesis's mean and an ellipse around it."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.choices.cheapest import Cheapest
from hyptool.decision.choices.table import CostTable
from hyptool.decision.problem import Model, Problem
from hyptool.numerics.exact import Array, as_floats
from hyptool.report.plots.figure import COLOURS
from hyptool.report.plots.ticks import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHADE = 0.25  # the opacity of a region
PIXELS = 500  # along each side
ROWS_AT_ONCE = 20
REACH = 3.5  # standard deviations shown around each mean
RADIUS_95 = math.sqrt(-2 * math.log(0.05))  # of the ellipse that holds 95%
MOST_NAMED = 32


def has_plane(model: Model) -> bool:
    """Tell whether the decision is a function of one point in the plane: an observation, or their mean."""
    normals = model.normals
    if not normals or len(model.columns) != 2:
        return False
    return model.samples == 1 or all((law.cov == normals[0].cov).all() for law in normals)


def draw_plane(axes: "Axes", problem: Problem, table: CostTable, colours: Sequence[str]) -> None:
    """Shade the region of each choice in its colour."""
    model, cheapest = problem.model, Cheapest(table)
    samples = float(model.samples)
    shade_plane(axes, model, lambda points: cheapest(samples * model.log_likelihoods(points)).choice, colours)


def shade_plane(
    axes: "Axes", model: Model, choose: Callable[[dict[str, Array]], Array], colours: Sequence[str]
) -> None:
    """Colour each point by its choice. `choose` maps an array for each column to places in `colours`."""
    from matplotlib.colors import to_rgba_array

    names = [column.name for column in model.columns]
    means = as_floats([law.mean for law in model.normals])
    roots = [law.root / math.sqrt(model.samples) for law in model.normals]
    reach = REACH * np.linalg.norm(roots, axis=2)
    low, high = (means - reach).min(axis=0), (means + reach).max(axis=0)
    x, y = np.meshgrid(*np.linspace(low, high, PIXELS).T)
    blocks = zip(*(each.reshape(-1, ROWS_AT_ONCE * PIXELS) for each in (x, y)), strict=True)
    by_block = [choose(dict(zip(names, block, strict=True))) for block in blocks]
    chosen = np.concatenate(by_block).reshape(x.shape)

    image = to_rgba_array(list(colours), SHADE)[chosen]
    on_boundary = np.diff(chosen, axis=0, append=chosen[-1:]) != 0
    on_boundary |= np.diff(chosen, axis=1, append=chosen[:, -1:]) != 0
    image[on_boundary] = (0.3, 0.3, 0.3, 1)
    is_squarish = 1 / 2 < (high - low)[0] / (high - low)[1] < 2
    axes.imshow(
        image,
        origin="lower",
        extent=(low[0], high[0], low[1], high[1]),
        aspect="equal" if is_squarish else "auto",
    )

    angles = np.linspace(0, 2 * math.pi, 100)
    circle = RADIUS_95 * np.stack([np.cos(angles), np.sin(angles)])
    for place, (name, mean, root) in enumerate(zip(model.hypothesis_names, means, roots, strict=True)):
        colour = COLOURS[place % len(COLOURS)]
        axes.plot(
            *(mean[:, None] + root @ circle),
            color=colour,
            linewidth=1,
            label=None if place else "95% ellipse",
        )
        axes.plot(*mean, "o", color=colour, markersize=4)
        if len(means) <= MOST_NAMED:
            axes.annotate(label_of(name), tuple(mean), (4, 4), textcoords="offset points", fontsize="small")
    prefix = "" if model.samples == 1 else "mean of "
    axes.set_xlabel(prefix + label_of(names[0]))
    axes.set_ylabel(prefix + label_of(names[1]))
    axes.grid(visible=False)

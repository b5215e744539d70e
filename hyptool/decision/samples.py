"""From raw observations to the statistic of each sample."""

from collections.abc import Callable, Mapping

import numpy as np

from hyptool.decision.problem import Model
from hyptool.probability.exact import EPSILON, Array, quietly, real

Totals = Mapping[str, Array]  # by sample: `count`, and `llr`, `sum` and `size` (of |x|) where they apply


def terms(model: Model, observations: Mapping[str, Array], llr: Array | None) -> dict[str, Array]:
    """What each observation adds to its sample's totals."""
    first = observations[model.columns[0].name]
    added = {"count": np.ones(first.shape)}
    if llr is not None:
        added["llr"] = llr
    if len(model.columns) == 1:
        added |= {"sum": first, "size": np.abs(first)}
    return added


@quietly
def totals_by_group(added: Mapping[str, Array], groups: Array, count: int) -> Totals:
    """In extended precision, so that neither order nor size costs digits."""
    totals = {name: np.zeros(count, np.longdouble) for name in added}
    for name, total in totals.items():
        np.add.at(total, groups, added[name].astype(np.longdouble))
    return totals


@quietly
def statistic_of(name: str, totals: Totals) -> Array:
    """A sum within rounding of a short decimal is that decimal, so that 3.9 and 4.1 have the mean 4."""
    if name == "llr":
        return real(totals["llr"])
    total, size = totals["sum"], real(totals["size"])
    unit = np.longdouble(10) ** (np.floor(np.log10(size)) - 13)
    decimal = np.rint(total / unit) * unit
    total = np.where(np.abs(decimal - total) <= EPSILON * size, decimal, total)
    return real(total if name == "sum" else total / totals["count"])


def on_distinct(function: Callable[[Array], Array], values: Array, whole: bool) -> Array:
    """The function of each value. Counts repeat, so each is computed once."""
    if not whole or not len(values) or not values.max() < values.min() + len(values) < 2**53:
        return function(values)
    low = values.min()
    places = (values - low).astype(np.intp)
    present = np.flatnonzero(np.bincount(places))
    table: Array = np.empty(present[-1] + 1)
    table[present] = function(present + low)
    return real(table.take(places))

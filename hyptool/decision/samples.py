"""From raw observations to the statistic of each sample."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache

import numpy as np

from hyptool.decision.problem import Model
from hyptool.errors import HyptoolError
from hyptool.numerics.double_double import DoubleDouble, two_sum
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors

# By sample: `count`, and `llr`, `sum` and `size` (of |x|) where they apply.
Totals = Mapping[str, Array]

SIGNED = {"llr", "sum"}  # these can cancel, so their rounding errors are kept, as `llr_rest` and `sum_rest`
SHORT_DECIMAL = 14  # digits: few enough that a sum is seldom this close to one by chance


def terms(model: Model, observations: Mapping[str, Array], llr: Array | None) -> dict[str, Array]:
    """What each observation adds to its sample's totals."""
    first = observations[model.columns[0].name]
    added = {"count": np.ones(first.shape)}
    if llr is not None:
        added["llr"] = llr
    if len(model.columns) == 1:
        added |= {"sum": first, "size": np.abs(first)}
    return added


def totals_by_group(added: Mapping[str, Array], groups: Array, count: int) -> Totals:
    """The totals of each group's terms. The terms may themselves be the totals of parts of a file."""
    totals = _totals(
        added, lambda term: as_floats(np.bincount(groups, term, count)), lambda each: each[groups]
    )
    if "size" in totals and np.isinf(totals["size"]).any() and np.isfinite(added["size"]).all():
        raise HyptoolError("a sample's values add up to over 1e308. Use a larger unit.")
    return totals


def totals_by_row(added: Mapping[str, Array]) -> Totals:
    """The totals of terms that have a row for each sample."""
    return _totals(added, lambda term: np.einsum("ij->i", as_floats(term)), lambda each: each[:, None])


@ignore_float_errors
def _totals(
    added: Mapping[str, Array], add_up: Callable[[Array], Array], to_terms: Callable[[Array], Array]
) -> Totals:
    """Sums whose digits depend on neither order nor length, by Rump, Ogita and Oishi's extraction.

    Adding and subtracting a large power of two rounds a sample's terms to a common grid, on which
    they add up exactly. What the rounding took off is tiny, and is added up apart.
    """
    totals = {name: add_up(term) for name, term in added.items() if name not in SIGNED}
    for name in SIGNED & added.keys():
        term = added[name]
        size = totals["size"] if name == "sum" else add_up(np.abs(term))
        power = np.ldexp(2.0, np.frexp(size)[1])
        shift = to_terms(np.where(np.isfinite(size + power), power, 0))
        on_grid = term + shift
        on_grid -= shift
        exact = add_up(on_grid)
        rest = add_up(np.subtract(term, on_grid, out=on_grid)) + totals.get(f"{name}_rest", 0)
        totals[name], totals[f"{name}_rest"] = two_sum(exact, np.where(np.isfinite(rest), rest, 0))
    return totals


@ignore_float_errors
def statistic_of(name: str, totals: Totals) -> Array:
    """A sum within rounding of a short decimal is that decimal, so that 3.9 and 4.1 have the mean 4."""
    if name == "llr":
        return totals["llr"]
    total, size = DoubleDouble(totals["sum"], totals["sum_rest"]), totals["size"]
    unit = _power_of_ten(np.floor(np.log10(size)) + 1 - SHORT_DECIMAL)
    decimal = unit.times(np.rint(total.rounded / unit.rounded))
    close = np.abs((decimal.rounded - total.rounded) + (decimal.rest - total.rest)) <= EPSILON * size
    total = DoubleDouble(*np.where(close, decimal, total))
    return as_floats(total.over(1.0 if name == "sum" else totals["count"]))


def _power_of_ten(exponents: Array) -> DoubleDouble:
    """For whole exponents. Those beyond the normal doubles give the nearest power within them."""
    whole = np.clip(np.nan_to_num(exponents), -307, 308).astype(np.intp)
    lowest, highest = int(whole.min(initial=0)), int(whole.max(initial=0))
    table = as_floats([_exact_power_of_ten(exponent) for exponent in range(lowest, highest + 1)])
    return DoubleDouble(*table.T.take(whole - lowest, axis=1))


@cache
def _exact_power_of_ten(exponent: int) -> DoubleDouble:
    return DoubleDouble.of(Fraction(10) ** exponent)


def on_distinct(function: Callable[[Array], Array], values: Array, whole: bool) -> Array:
    """The function of each value. Counts repeat, so each is computed once."""
    if not whole or not len(values) or not values.max() < values.min() + len(values) < 2**53:
        return function(values)
    low = values.min()
    places = (values - low).astype(np.intp)
    present = np.flatnonzero(np.bincount(places))
    table: Array = np.empty(present[-1] + 1)
    table[present] = function(present + low)
    return as_floats(table.take(places))

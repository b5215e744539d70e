"""The running totals of samples, added up so that neither order nor length costs digits."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.double_double import DoubleDouble, two_sum
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors

# Arrays with an entry for each sample. `count` is its number of observations, `llr` the sum of their log L,
# `sum` the sum of their values x, and `size` that of |x|. Only those that are needed are present.
Totals = Mapping[str, Array]

SIGNED = {"llr", "sum"}  # these can cancel, so their rounding errors are kept, as `llr_rest` and `sum_rest`
SHORT_DECIMAL = 14  # digits: few enough that a sum is seldom this close to one by chance


def sum_terms(x: Array) -> dict[str, Array]:
    """Return what each value x adds to the totals from which `sum_or_mean` works."""
    return {"count": np.ones(x.shape), "sum": x, "size": np.abs(x)}


def totals_by_group(terms: Mapping[str, Array], groups: Array, count: int) -> Totals:
    """Return the totals of `count` groups, where term i belongs to the group numbered groups[i].

    The terms may themselves be the totals of parts of a file.
    """

    def add_up(term: Array) -> Array:
        return as_floats(np.bincount(groups, term, count))

    totals = _accurate_totals(terms, add_up, for_each_term=lambda by_group: by_group[groups])
    if "size" in totals and np.isinf(totals["size"]).any() and np.isfinite(terms["size"]).all():
        raise HyptoolError("a sample's values add up to over 1e308. Use a larger unit.")
    return totals


def totals_by_row(terms: Mapping[str, Array]) -> Totals:
    """Return the totals of terms that have a row for each sample."""

    def add_up(term: Array) -> Array:
        return as_floats(np.einsum("ij->i", as_floats(term)))  # quicker than sum() on short rows

    return _accurate_totals(terms, add_up, for_each_term=lambda by_row: by_row[:, None])


@ignore_float_errors
def _accurate_totals(
    terms: Mapping[str, Array], add_up: Callable[[Array], Array], for_each_term: Callable[[Array], Array]
) -> Totals:
    """Return the totals, by Rump, Ogita and Oishi's error-free extraction.

    Adding and subtracting a large power of two rounds a sample's terms to a common grid, on which they add
    up exactly. What the rounding took off is tiny, and is added up apart. `add_up` sums terms by sample,
    and `for_each_term` repeats a number of each sample for all its terms.
    """
    totals = {name: add_up(term) for name, term in terms.items() if name not in SIGNED}
    for name in SIGNED & terms.keys():
        term = terms[name]
        size = totals["size"] if name == "sum" else add_up(np.abs(term))
        power = np.ldexp(2.0, np.frexp(size)[1])
        shift = for_each_term(np.where(np.isfinite(size + power), power, 0))
        on_grid = term + shift
        on_grid -= shift
        exact = add_up(on_grid)
        rest = add_up(np.subtract(term, on_grid, out=on_grid)) + totals.get(f"{name}_rest", 0)
        totals[name], totals[f"{name}_rest"] = two_sum(exact, np.where(np.isfinite(rest), rest, 0))
    return totals


@ignore_float_errors
def sum_or_mean(name: str, totals: Totals) -> Array:
    """Return each sample's sum if `name` is "sum", and otherwise its mean.

    A sum within rounding of a short decimal is taken to be that decimal, so that 3.9 and 4.1 have the mean 4.
    """
    total = DoubleDouble(totals["sum"], totals["sum_rest"])
    size = totals["size"]
    unit = _power_of_ten(np.floor(np.log10(size)) + 1 - SHORT_DECIMAL)
    decimal = unit.times(np.rint(total.rounded / unit.rounded))
    close = np.abs((decimal.rounded - total.rounded) + (decimal.rest - total.rest)) <= EPSILON * size
    total = DoubleDouble(*np.where(close, decimal, total))
    return as_floats(total.over(1.0 if name == "sum" else totals["count"]))


def _power_of_ten(exponents: Array) -> DoubleDouble:
    """Return 10^exponent for whole exponents, kept within the range of normal doubles."""
    whole = np.clip(np.nan_to_num(exponents), -307, 308).astype(np.intp)
    lowest, highest = int(whole.min(initial=0)), int(whole.max(initial=0))
    table = as_floats([_exact_power_of_ten(exponent) for exponent in range(lowest, highest + 1)])
    return DoubleDouble(*table.T.take(whole - lowest, axis=1))


@cache
def _exact_power_of_ten(exponent: int) -> DoubleDouble:
    return DoubleDouble.of(Fraction(10) ** exponent)

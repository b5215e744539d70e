"""A costly function of many counts, computed once for each different count."""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array, as_floats

LARGEST_WHOLE_DOUBLE = 2**53


def on_distinct(function: Callable[[Array], Array], values: Array, whole: bool) -> Array:
    """Return the function of each value in a flat array.

    If the values are `whole` numbers, and lie in a range shorter than the array, they are looked up in a
    table of those that occur.
    """
    if not whole or not len(values):
        return function(values)
    low = values.min()
    if not values.max() < low + len(values) < LARGEST_WHOLE_DOUBLE:
        return function(values)
    places = (values - low).astype(np.intp)
    present = np.flatnonzero(np.bincount(places))
    table: Array = np.empty(present[-1] + 1)
    table[present] = function(present + low)
    return as_floats(table.take(places))

"""Where a non-decreasing function crosses zero, for many functions at once and across all doubles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

TRUSTING_STEPS = 12  # after these, every other step bisects, which bounds the search at 140 steps


class Bracket(NamedTuple):
    """f(low) <= 0 < f(high)."""

    low: Array
    high: Array
    f_low: Array
    f_high: Array


@ignore_float_errors
def find_root(
    f: Callable[[Array], Array],
    start: Bracket,
    *,
    whole: bool = False,
    stop_at_zero: bool = True,
    width: Array | float = 0.0,
    enough: Callable[[Array, Array], Array] | None = None,
) -> Bracket:
    """Narrow the bracket to neighbouring doubles (whole numbers if `whole`), or to `width`.

    The search also ends once `enough(low, high)` holds in every lane; that is asked only now and then.

    Chandrupatla's method (1997): inverse quadratic interpolation where the last three points allow
    it, and bisection elsewhere, so jumps and infinite values are safe. With `stop_at_zero`, a point
    where f is 0 becomes both ends.
    """
    b, a, fb, fa = np.broadcast_arrays(*map(as_floats, start))  # a is the newest point, b the opposite end
    c, fc = a, fa  # the point dropped last
    for step in range(TRUSTING_STEPS + 130):
        low, high = np.minimum(a, b), np.maximum(a, b)
        least, most = np.nextafter(low, np.inf), np.nextafter(high, -np.inf)
        if whole:
            least, most = np.ceil(least), np.floor(most)
        searching = (least <= most) & (high - low > width)
        if stop_at_zero:
            searching &= (fa != 0) & (fb != 0)
        if not searching.any() or (enough and step % 4 == 0 and (enough(low, high) | ~searching).all()):
            break
        if step == 0:
            share, smooth = fa / (fa - fb), np.isfinite(fa - fb)
        else:
            xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
            smooth = (phi * phi < xi) & ((1 - phi) ** 2 < 1 - xi) & (step < TRUSTING_STEPS or step % 2 == 0)
            share = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        x = a + share * (b - a)
        smooth &= np.isfinite(x)
        if (searching & ~smooth).any():
            x = np.where(smooth, x, _middle(low, high, step < TRUSTING_STEPS))
        x = np.where(searching, np.clip(np.rint(x) if whole else x, least, most), a)
        fx = np.where(searching, f(x), fa)
        same_side = (fx <= 0) == (fa <= 0)
        c, fc = np.where(same_side, a, b), np.where(same_side, fa, fb)
        b, fb = np.where(same_side, b, a), np.where(same_side, fb, fa)
        a, fa = x, fx
    first = a < b
    low, high, f_low, f_high = (np.where(first, p, q) for p, q in ((a, b), (b, a), (fa, fb), (fb, fa)))
    if stop_at_zero:
        high, f_high = np.where(f_low == 0, low, high), np.where(f_low == 0, 0, f_high)
    return Bracket(low, high, f_low, f_high)


def _middle(low: Array, high: Array, plain_near_zero: bool) -> Array:
    """Halfway in the order of doubles, which halves the exponent's range first."""
    low_rank, high_rank = (np.abs(x).view(np.int64) * np.where(x < 0, -1, 1) for x in (low, high))
    rank = (low_rank >> 1) + (high_rank >> 1)
    middle = np.abs(rank).view(np.float64) * np.sign(rank)
    plain = low / 2 + high / 2
    return np.where(plain_near_zero & (low <= 0) & (high >= 0) & (np.abs(plain) < 1e100), plain, middle)


def pick(rows: Array, index: Array) -> Array:
    """rows[index] within each lane."""
    index = index.astype(np.intp)
    return np.asarray(rows[index, 0] if rows.shape[1] == 1 else rows[index, np.arange(rows.shape[1])])


def stacked(parts: list[Array], lanes: int = 1) -> Array:
    """Rows from scalars, lanes and tables of lanes, all with the same number of lanes."""
    tables = [np.atleast_2d(as_floats(part)) for part in parts]
    lanes = max(lanes, *(table.shape[1] for table in tables))
    return np.concatenate(
        [table if table.shape[1] == lanes else table.repeat(lanes, axis=1) for table in tables]
    )

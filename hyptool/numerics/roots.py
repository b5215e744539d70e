"""Root finding for a batch of non-decreasing functions, and two helpers for arrays that hold a batch.

Unlike scipy.optimize, it costs no start-up time, and takes infinite brackets and whole-number arguments.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

FREE_STEPS = 12  # these may all interpolate; afterwards every other step bisects
MOST_STEPS = FREE_STEPS + 130  # 64 bisections exhaust the doubles
STEPS_PER_CHECK = 4  # how often `enough` is asked, as it may cost more than a step
LARGEST_PLAIN_MIDPOINT = 1e100  # beyond this, even a bracket around 0 is halved by rank


class Bracket(NamedTuple):
    """Two points and a function's values there, with f(low) <= 0 < f(high)."""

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
    skips_nan: bool = False,
) -> Bracket:
    """The bracket `start`, narrowed until its ends are neighbouring doubles.

    This is Chandrupatla's method (1997): inverse quadratic interpolation where the last three points
    allow it, and bisection elsewhere, so jumps and infinite values are safe.

    Args:
        f: Works element by element. Each element of the bracket's arrays is a search of its own.
        whole: Try only whole numbers, and stop at neighbouring ones.
        stop_at_zero: Stop at any point where f is 0. Otherwise go on to the last such point.
        width: Stop once high - low is no more than this.
        enough: Stop once `enough(low, high)` holds for every search that is still going.
        skips_nan: Give f NaN for each search that has stopped, so that it can spare the work.
    """
    # As in the paper, a is the newest point, b the opposite end, and c the point dropped last.
    b, a, fb, fa = np.broadcast_arrays(*map(as_floats, start))
    c, fc = a, fa
    for step in range(MOST_STEPS):
        low, high = np.minimum(a, b), np.maximum(a, b)
        least, most = np.nextafter(low, np.inf), np.nextafter(high, -np.inf)  # of the points inside
        if whole:
            least, most = np.ceil(least), np.floor(most)
        searching = (least <= most) & (high - low > width)
        if stop_at_zero:
            searching &= (fa != 0) & (fb != 0)
        if not searching.any():
            break
        if enough and step % STEPS_PER_CHECK == 0 and (enough(low, high) | ~searching).all():
            break

        if step == 0:  # with only two points, interpolate linearly
            share = fa / (fa - fb)
            interpolates = np.isfinite(fa - fb)
        else:
            share, interpolates = _inverse_quadratic(a, b, c, fa, fb, fc)
            interpolates &= step < FREE_STEPS or step % 2 == 0
        x = a + share * (b - a)
        interpolates &= np.isfinite(x)
        if (searching & ~interpolates).any():
            x = np.where(interpolates, x, midpoint(low, high, plain_around_zero=step < FREE_STEPS))
        x = np.where(searching, np.clip(np.rint(x) if whole else x, least, most), a)
        fx = np.where(searching, f(np.where(searching, x, np.nan) if skips_nan else x), fa)

        same_side = (fx <= 0) == (fa <= 0)
        c, fc = np.where(same_side, a, b), np.where(same_side, fa, fb)
        b, fb = np.where(same_side, b, a), np.where(same_side, fb, fa)
        a, fa = x, fx

    a_is_low = a < b
    low, f_low = np.where(a_is_low, a, b), np.where(a_is_low, fa, fb)
    high, f_high = np.where(a_is_low, b, a), np.where(a_is_low, fb, fa)
    if stop_at_zero:  # an exact root becomes both ends
        high, f_high = np.where(f_low == 0, low, high), np.where(f_low == 0, 0, f_high)
    return Bracket(low, high, f_low, f_high)


def _inverse_quadratic(a: Array, b: Array, c: Array, fa: Array, fb: Array, fc: Array) -> tuple[Array, Array]:
    """The interpolated root as a share of the way from a to b, and whether it passes Chandrupatla's test."""
    xi = (a - b) / (c - b)
    phi = (fa - fb) / (fc - fb)
    share = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    return share, (phi * phi < xi) & ((1 - phi) ** 2 < 1 - xi)


def midpoint(low: Array, high: Array, plain_around_zero: bool) -> Array:
    """The double that has as many doubles between it and `low` as between it and `high`.

    For a bracket around 0 that is a tiny number, so `plain_around_zero` takes (low + high) / 2 there.
    """
    # The bits of a positive double, read as an integer, are its rank among the doubles.
    low_rank, high_rank = (np.abs(x).view(np.int64) * np.where(x < 0, -1, 1) for x in (low, high))
    rank = (low_rank >> 1) + (high_rank >> 1)
    by_rank = np.abs(rank).view(np.float64) * np.sign(rank)
    plain = low / 2 + high / 2
    around_zero = (low <= 0) & (high >= 0) & (np.abs(plain) < LARGEST_PLAIN_MIDPOINT)
    return np.where(plain_around_zero & around_zero, plain, by_rank)


def pick(rows: Array, index: Array) -> Array:
    """rows[index[..., j], j] for each problem j of the batch. A single column serves every problem."""
    index = index.astype(np.intp)
    problems = rows.shape[1]
    return np.asarray(rows[index, 0] if problems == 1 else rows[index, np.arange(problems)])


def stacked(parts: list[Array], batch_size: int = 1) -> Array:
    """The parts, one below the other, in a 2-d array with a column for each problem of the batch.

    A part is a number, a row or a 2-d array. One with a single column is repeated to the width of the
    widest part, or to `batch_size` if that is more.
    """
    tables = [np.array(part, float, ndmin=2, copy=None) for part in parts]
    columns = max([batch_size] + [table.shape[1] for table in tables])
    return np.concatenate(
        [table if table.shape[1] == columns else table.repeat(columns, axis=1) for table in tables]
    )

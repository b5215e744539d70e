"""The law of a sum of one reading and of counts that take very many values.

Each value of the counts carries its own copy of the reading's poles and kinks, which no Fourier grid
resolves. So the reading's tails are shifted by each value, and averaged.
"""

import math
from contextlib import suppress

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array
from hyptool.probability.sums.atoms import Atoms
from hyptool.probability.walks.step import NONE, StepLaw
from hyptool.probability.walks.tail_table import NEGLIGIBLE, SmoothTails, TailFunction, TailTable

HEAVIEST_SHIFT = 2e-3  # the poles of a likelier value are too strong to average out
BIN = 5e-4  # in spreads of the sum; the shifts within one count as their mean
# The many small poles make the tails uneven. Each try allows an error, relative to the smaller tail, and
# so many shifted tails, which bounds its time.
TRIES = ((1e-7, 5_000_000), (1e-6, 5_000_000), (1e-5, 10_000_000), (1e-4, 60_000_000))


def shifted_table(reading: StepLaw, shifts: Atoms, narrowest: float) -> TailTable:
    """Return the table of X + Y, where X is the `reading` and Y has the `shifts`. Both are finite.

    Any atoms of X are split so finely by Y that they count as continuous.
    """
    counts = StepLaw(shifts.y, shifts.w)
    center, spread = counts.center + reading.center, math.hypot(counts.spread, reading.spread)
    binned = _binned(shifts, BIN * spread)
    for error, most_work in TRIES:
        with suppress(HyptoolError):
            table = TailTable(_averaged(reading, binned, error, most_work), center, spread, NONE, narrowest)
            heaviest_atom = float(shifts.w.max() * reading.weights.max(initial=0))
            table.error += reading.error + 2 * error + heaviest_atom
            return table
    raise HyptoolError("the law of one step is too irregular for its walk to be computed.")


def _averaged(reading: StepLaw, shifts: Atoms, error: float, most_work: int) -> TailFunction:
    """Return the tails of the sum, as a function that refuses once it has done `most_work` in all."""
    assert reading.continuous is not None
    values = np.append(reading.continuous.edges, reading.values)
    before, after = np.append(0, np.cumsum(shifts.w)), np.append(np.cumsum(shifts.w[::-1])[::-1], 0)
    work = 0

    def tails(y: Array) -> SmoothTails:
        nonlocal work
        # Outside these shifts, the whole reading lies on one side of y.
        starts, ends = (np.searchsorted(shifts.y, y - end, "right") for end in (values.max(), values.min()))
        work += int(np.sum(ends - starts))
        if work > most_work:
            raise HyptoolError("its tails are too uneven for the error allowed.")
        lower, upper = before[starts], after[ends]
        for index, near in enumerate(map(slice, starts, ends)):
            below, above = reading.tails(y[index] - shifts.y[near])
            lower[index] += np.sum(below * shifts.w[near])
            upper[index] += np.sum(above * shifts.w[near])
        return SmoothTails(lower, upper, error * np.minimum(lower, upper) + NEGLIGIBLE)

    return tails


def _binned(atoms: Atoms, width: float) -> Atoms:
    """Return one atom for each bin of this width, at its mean. The atoms are in order."""
    starts = np.flatnonzero(np.diff(np.floor(atoms.y / width), prepend=-np.inf))
    weights = np.add.reduceat(atoms.w, starts)
    return Atoms(np.add.reduceat(atoms.w * atoms.y, starts) / weights, weights)

"""The law of a sum of discrete terms, by listing its values (atoms) with their probabilities.

Values are never rounded to a grid. A list that would be too long loses its least likely atoms, so its mass
tells the caller how complete it is; one that would lose nearly everything comes back EMPTY. Two arguments
recur: values within `tie` of each other count as equal, and `most` limits the length of a list.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.special import log_poisson_term

NEGLIGIBLE = 1e-21  # a probability that is never listed
SDS_LISTED = 20  # the width of a normal curve, out to where it is NEGLIGIBLE
LEAST_SHARE_KEPT = 1e-4  # a list that has kept less of its mass is given up
LONGEST_LATTICE = 1 << 21  # in points
MOST_DIVISIONS = 100  # of the least gap between values, in the search for a lattice's span
MOST_DIRECT_PRODUCTS = 1 << 24  # a convolution that needs more uses the FFT
FFT_ROUNDING = 4e-16  # the error of a convolution by FFT, relative to the product of the inputs' norms
MOST_ADDED_IN_TURN = 64  # copies of a term that are added one at a time


class Atoms(NamedTuple):
    """Values `y` with probabilities `w`. The values are in increasing order, unless a function says not."""

    y: Array
    w: Array

    def mass(self) -> float:
        return float(self.w.sum())

    def sd(self) -> float:
        return math.sqrt(float(np.cov(self.y, aweights=self.w, ddof=0)))

    def rows(self, chosen: Array) -> "Atoms":
        return Atoms(self.y[chosen], self.w[chosen])


class IntegerLaw(NamedTuple):
    """The probabilities `w` of the consecutive whole numbers from `first` on."""

    first: int
    w: Array


EMPTY = Atoms(as_floats([]), as_floats([]))
ZERO = Atoms(as_floats([0]), as_floats([1]))  # the law of a sum of no terms
INTEGER_ZERO = IntegerLaw(0, as_floats([1]))


def concatenated(parts: Sequence[Atoms]) -> Atoms:
    """Return the atoms of all the parts, one part after another and not sorted."""
    return Atoms(np.concatenate([part.y for part in parts]), np.concatenate([part.w for part in parts]))


def merged(y: Array, w: Array, tie: float) -> Atoms:
    """Return the values in order, with those within `tie` of each other joined into one atom."""
    if not len(y):
        return EMPTY
    # Complex values come from `poisson_counts`. Any order that makes equal ones adjacent will do for them.
    order = np.argsort(y.real + math.pi * y.imag if np.iscomplexobj(y) else y)
    y, w = y[order], w[order]
    starts = np.flatnonzero(np.append(True, np.abs(np.diff(y)) > tie))
    return Atoms(y, w) if len(starts) == len(y) else Atoms(y[starts], np.add.reduceat(w, starts))


def _likeliest_pairs(a: Atoms, b: Atoms, most: int) -> Atoms:
    """Return up to `most` of the likeliest sums of one value from each list, not sorted."""
    if len(a.w) * len(b.w) <= most:
        pairs = Atoms(np.add.outer(a.y, b.y).ravel(), np.multiply.outer(a.w, b.w).ravel())
        return pairs.rows(pairs.w > NEGLIGIBLE * pairs.w.sum())
    short, long = (a, b) if len(a.w) < len(b.w) else (b, a)
    long = long.rows(np.argsort(-long.w))

    def partners_above(cutoff: float) -> Array:
        """Return, for each short atom, the number of long atoms with which its weight passes the cutoff."""
        return np.searchsorted(-long.w, -cutoff / short.w)

    cutoffs = np.geomspace(NEGLIGIBLE, 1, 141) * a.mass() * b.mass()
    lowest_that_fits = bisect_left(
        cutoffs, True, hi=len(cutoffs) - 1, key=lambda cutoff: bool(partners_above(cutoff).sum() <= most)
    )
    counts = partners_above(cutoffs[lowest_that_fits])
    # 0, 1, ..., count - 1 for each of the counts in turn.
    partner = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return Atoms(np.repeat(short.y, counts) + long.y[partner], np.repeat(short.w, counts) * long.w[partner])


def added(parts: list[Atoms], tie: float, most: int) -> Atoms:
    """Return the law of the sum of one independent value from each part, as about `most` atoms at most."""
    total = ZERO
    full_mass = 1.0
    for part in parts:
        if len(total.y) == 1:
            total = Atoms(total.y + part.y, total.w * part.w)
        else:
            most_pairs = (2 if len(part.y) < 3 else 4) * most  # more than are kept, as some will merge
            total = merged(*_likeliest_pairs(total, part, most_pairs), tie)
        if len(total.w) > most:
            total = total.rows(total.w >= np.partition(total.w, -most)[-most])
        full_mass *= part.mass()
        if total.mass() <= LEAST_SHARE_KEPT * full_mass:
            return EMPTY
    return total


def repeated(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """Return the law of the sum of `count` independent copies of `one`.

    Values on a lattice are convolved. Otherwise a few copies are added in turn, and many copies are listed by
    their multinomial counts. A complete result has the mass of `one` to the power `count`.
    """
    if count == 0:
        return ZERO
    if count == 1 or not len(one.y):
        return one
    if len(one.y) == 1:
        return Atoms(count * one.y, one.w**count)
    if span := lattice_span(one.y, tie / count):
        total = lattice_power(one, count, span)
    elif count <= min(len(one.y), MOST_ADDED_IN_TURN):
        return added([one] * count, tie, most)
    else:
        total = _multinomial(one, count, tie, most)
    return Atoms(total.y, total.w * mass_of_copies(one.mass(), count))


def mass_of_copies(mass: float, count: int) -> float:
    """Return mass^count, where a mass that is 1 but for rounding counts as 1."""
    return mass**count if mass < 1 - 1e-14 else 1.0


def lattice_span(y: Array, tie: float) -> float | None:
    """Return the span of a lattice on which all these ordered values lie, or None if no short one is found.

    The spans tried are the least gap divided by 1, 2, 3 and so on, and then whole numbers.
    """
    if len(y) < 2:
        return None
    offsets = y - y[0]
    width, least_gap = float(offsets[-1]), float(np.diff(y).min())
    most_steps = max(4 * len(y), 1 << 14)
    for divisions in range(1, MOST_DIVISIONS + 1):
        steps = round(width / least_gap * divisions)
        if steps > most_steps:
            break
        span = width / steps
        if np.abs(offsets - np.rint(offsets / span) * span).max() <= tie:
            return span
    whole = np.rint(offsets)
    if np.abs(offsets - whole).max() <= tie and 1 <= whole[-1] <= LONGEST_LATTICE:
        return float(np.gcd.reduce(whole.astype(np.int64)))
    return None


def as_integer_law(one: Atoms, span: float) -> tuple[float, IntegerLaw]:
    """Return the value nearest 0, and the law of k in y = that value + k * span, scaled to a mass of 1."""
    index = np.rint((one.y - one.y[0]) / span).astype(np.intp)
    nearest = int(np.abs(one.y).argmin())
    return float(one.y[nearest]), IntegerLaw(-int(index[nearest]), np.bincount(index, one.w) / one.mass())


def convolved(a: IntegerLaw, b: IntegerLaw) -> IntegerLaw:
    """Return the law of the sum of two independent values, less the weights that are lost in rounding."""
    if len(a.w) * len(b.w) <= MOST_DIRECT_PRODUCTS:
        w = np.convolve(a.w, b.w)
        cutoff = NEGLIGIBLE
    else:  # NumPy's FFT, since importing scipy.signal costs start-up time
        size = len(a.w) + len(b.w) - 1
        padded = 1 << size.bit_length()
        w = np.fft.irfft(np.fft.rfft(a.w, padded) * np.fft.rfft(b.w, padded), padded)[:size]
        cutoff = FFT_ROUNDING * float(np.linalg.norm(a.w) * np.linalg.norm(b.w))
    kept = np.flatnonzero(w > cutoff)
    w = np.where(w > cutoff, w, 0)[kept[0] : kept[-1] + 1]
    return IntegerLaw(a.first + b.first + int(kept[0]), w / w.sum())


def lattice_power(one: Atoms, count: int, span: float) -> Atoms:
    """Return the law, with mass 1, of the sum of `count` copies of values on a lattice with this span.

    The method is convolution by repeated squaring.
    """
    if SDS_LISTED * math.sqrt(count) * one.sd() > LONGEST_LATTICE * span:
        return EMPTY
    origin, base = as_integer_law(one, span)
    total = base if count else INTEGER_ZERO
    for bit in f"{count:b}"[1:]:
        if len(total.w) > LONGEST_LATTICE:
            return EMPTY
        total = convolved(total, total)
        if bit == "1":
            total = convolved(total, base)
    steps = np.flatnonzero(total.w)
    return Atoms(count * origin + (total.first + steps) * span, total.w[steps])


@ignore_float_errors
def _multinomial(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """Return the law of the sum of `count` copies, from the multinomial counts. If complete, it has mass 1.

    Multinomial counts are independent Poisson counts, conditioned on their total. So the counts of all
    values but the likeliest are listed independently, and the likeliest makes up the total.
    """
    order = np.argsort(one.w)
    values, means = one.y[order], count * one.w[order] / one.mass()
    log_likely_cases = np.log1p(6 * means[:-1]).sum() / 2  # about sqrt(2 pi mean) for each count
    if log_likely_cases > math.log(most / LEAST_SHARE_KEPT):
        return EMPTY
    drawn = poisson_counts(values[:-1], means[:-1], count, tie, most)
    others, last_counts = given_total(drawn, means[-1], count)
    return merged(others.y + last_counts * values[-1], others.w, tie)


def poisson_counts(values: Array, means: Array, count: int, tie: float, most: int) -> Atoms:
    """Return the joint law of the sum and the number of draws, when each value's count is Poisson.

    The atoms are complex, sum + i * draws, so that one addition updates both. Cases with more than `count`
    draws are left out.
    """
    total = Atoms(np.zeros(1, complex), as_floats([1]))
    for value, mean in zip(values, means, strict=True):
        radius = 10 * math.sqrt(mean) + 22  # counts farther from the mean are NEGLIGIBLE
        if radius > 4 * most:
            return EMPTY
        draws = np.arange(max(0, math.floor(mean - radius)), min(count, math.ceil(mean + radius)) + 1.0)
        of_value = Atoms(draws * (value + 1j), np.exp(log_poisson_term(draws, mean)))
        total = _likeliest_pairs(total, of_value.rows(of_value.w > NEGLIGIBLE), 2 * most)
        total = merged(*total.rows(total.y.imag <= count), tie)
        if total.mass() < LEAST_SHARE_KEPT:
            return EMPTY
    return total


def given_total(drawn: Atoms, mean: float, count: int) -> tuple[Atoms, Array]:
    """Condition `poisson_counts` on one last Poisson count, with this mean, bringing the draws to `count`.

    Return the sums without the last count's draws, not sorted, and the last count that goes with each.
    All the means together must add up to `count`.
    """
    last_counts, index = np.unique(count - drawn.y.imag, return_inverse=True)
    log_p_total = log_poisson_term(as_floats(count), as_floats(count))
    factors = np.exp(log_poisson_term(last_counts, as_floats(mean)) - log_p_total)
    return Atoms(drawn.y.real, drawn.w * factors[index]), last_counts[index]

"""A sum whose terms are truncated and exponentially tilted towards one threshold.

It holds what inversions on grids of every size share: the tilted terms, the interval that a grid must
span, and the harmonics that it must resolve. A harmonic is a frequency at which the characteristic
function rises again after it has died away, as it does when the terms lie near a lattice.

The "damped tail" is the function that is inverted: G(t) = E[exp(-tilt (S - t)); S > t] under the tilt.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.halves import Halves
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.periodicity import Harmonic, harmonics
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.tilting import refined_saddle_point, tilted
from hyptool.probability.sums.truncation import Truncation, log_mgf

DEPTH = 36  # the grid's period ends where G is below exp(-DEPTH), which is lost in rounding
LOG_UNION_IS_EXACT = -40  # below this, the union bound is the probability itself to all digits
# The rates at which Chernoff's bound on the ends of G is tried, in units of 1 / sd.
RATES_BELOW, RATES_ABOVE = as_floats([0.3, 1, 3, 8]), as_floats([0.3, 1, 3, 8, 20])
LEAST_SCALE = 1e-3  # in units of 1 / tilt; it gives a width to a sum that is tilted onto one atom
MOST_WEIGHT_ROUNDING = 1e-2  # the relative change in tilted weights that rounding the values may cause

# The scan for harmonics.
HIGHEST_SCANNED_ANGLE = 1.6  # frequency times step
RESOLVED_ANGLE = 0.8  # a grid resolves a harmonic if its frequency times the step is at most this
FEWEST_SCAN_STEPS = 4096  # in the period; with fewer, even a coarse grid sees every scanned frequency
LOG_DIED_AWAY, LOG_RISEN_AGAIN = -25, -16  # levels of the characteristic function's modulus


class TiltedSum:
    """The sum of sign * y over the terms, each under its truncation and weighted by exp(tilt * sign * y).

    Values are measured from the tilted `mean`. G is negligible outside the interval from `low` to `high`.
    Both are NaN if the tilt is so strong that rounding has lost every value of some term.
    """

    @ignore_float_errors
    def __init__(
        self, terms: Sequence[Term], sign: int, truncations: Sequence[Truncation], tilt: float
    ) -> None:
        self.sign, self.truncations, self.tilt = sign, truncations, tilt
        self.parts = parts = [
            tilted(term, sign, tilt, truncation) for term, truncation in zip(terms, truncations, strict=True)
        ]
        self.mean = math.fsum(part.term.count * part.mean for part in parts)
        self.log_mgf = math.fsum(part.term.count * part.log_mgf for part in parts)  # about the mean
        self.rounding_error = sum(
            part.term.count * (part.rounding_error + EPSILON * abs(part.mean)) for part in parts
        )
        self.holds_to = min(truncation.holds_to for truncation in truncations)
        self._counts = as_floats([part.term.count for part in parts])
        self.log_truncated, self.log_truncation_error = self._truncation_effects()

        # Inversions keep their enumeration of atoms here, for the next grid size to use.
        self.enumerated: dict[int, Halves] = {}  # by the limit on its size
        self.atom_budget = 0  # atoms to enumerate on any fine grid, once fewer have shown promise

        self.values = [part.values() for part in parts]
        self.low = self.high = math.nan
        if all(len(y) for y, _ in self.values):
            # Values are scaled by the tilt before they are squared, which could overflow.
            self.sds = as_floats([np.sqrt(w @ (tilt * y) ** 2) for y, w in self.values]) / tilt
            self.sd = float(np.sqrt(self._counts @ (tilt * self.sds) ** 2)) / tilt
            self.low, self.high = self._ends()

    def on_current_panels(self) -> "TiltedSum":
        """Return the same sum, made again from the terms' panels, which may have been split since."""
        return TiltedSum([part.term for part in self.parts], self.sign, self.truncations, self.tilt)

    @property
    def period(self) -> float:
        return self.high - self.low

    def _truncation_effects(self) -> tuple[float, float]:
        """Return the logs of P(a term exceeds its truncation point), and of the error in counting that."""
        counts = self._counts
        log_exceeds = as_floats([part.log_truncated for part in self.parts])
        risks = [truncation.risk for truncation in self.truncations]
        log_error = float(log_sum(np.log(counts * risks) + log_exceeds))
        log_union = float(log_sum(np.log(counts) + log_exceeds))
        if log_union < LOG_UNION_IS_EXACT:
            return log_union, log_error
        return float(log_complement(counts @ log_complement(log_exceeds))), log_error

    def _ends(self) -> tuple[float, float]:
        least_scale = LEAST_SCALE / self.tilt
        low = -self._extent(-1, np.minimum(RATES_BELOW / self.sd, self.tilt))
        high = self._extent(1, RATES_ABOVE / max(self.sd, least_scale))
        greatest_sum = float(self._counts @ [y.max() for y, _ in self.values])
        return low, min(high, greatest_sum + least_scale)

    def _extent(self, direction: int, rates: Array) -> float:
        """Return how far G extends in this direction, by the best of Chernoff's bounds at these rates."""
        log_mgfs = sum(
            part.term.count * log_mgf(direction * rates[:, None] * y, np.log(w))
            for part, (y, w) in zip(self.parts, self.values, strict=True)
        )
        return float(np.min((log_mgfs + DEPTH) / rates))

    @cached_property
    def _scan_grid(self) -> FourierGrid:
        """The grid at whose frequencies harmonics are sought. Discrete sums get a far longer scan."""
        widest_sd = float(self.sds.max())
        if any(part.term.continuous for part in self.parts):
            return FourierGrid(2048, widest_sd / 16)
        size = 1 << 18 if len(self.parts) <= 4 else 1 << 15  # each term costs a transform of this size
        return FourierGrid(size, widest_sd * 256 / size)

    @property
    def highest_scanned(self) -> float:
        """The highest frequency at which the scan would find a harmonic."""
        return HIGHEST_SCANNED_ANGLE / self._scan_grid.step

    @cached_property
    @ignore_float_errors
    def _scanned_harmonics(self) -> tuple[Array, Array]:
        """The frequencies of the harmonics, ascending, and the most that each adds to G."""
        grid = self._scan_grid
        if not self.period > FEWEST_SCAN_STEPS * grid.step > 0:
            return as_floats([]), as_floats([])
        log_bound = np.zeros(len(grid.angles))  # on the modulus of the sum's characteristic function
        for part, sd in zip(self.parts, self.sds, strict=True):
            squared_modulus = np.abs(1 + sum(part.deviations(grid))) ** 2
            possible_rise = (sd / grid.step * grid.angles[1]) ** 2 / 4  # between two scanned frequencies
            log_bound += part.term.count / 2 * np.log(np.minimum(squared_modulus + possible_rise, 1))
        died_away = np.minimum.accumulate(log_bound) < LOG_DIED_AWAY
        risen = died_away & (log_bound > LOG_RISEN_AGAIN) & (grid.angles < self.highest_scanned * grid.step)
        frequencies = grid.angles[risen] / grid.step
        # In the inversion integral each stands for its share of the axis, or for one whole narrower peak.
        width = min(grid.angles[1] / grid.step, math.sqrt(2 * math.pi) / self.sd)
        return frequencies, np.exp(log_bound[risen]) * width / (math.pi * frequencies)

    @property
    def step_needed(self) -> float:
        """The longest grid step that resolves every harmonic that the scan found."""
        frequencies, _ = self._scanned_harmonics
        return RESOLVED_ANGLE / float(frequencies[-1]) if len(frequencies) else math.inf

    def error_beyond(self, frequency: float) -> float:
        """Return the error in G from leaving out the scanned harmonics above this frequency."""
        frequencies, heights = self._scanned_harmonics
        return float(heights[frequencies > frequency].sum())

    @cached_property
    def lattice_harmonics(self) -> list[Harmonic]:
        """Harmonics that `periodicity` predicts from the terms' lattices. They may lie past the scan."""
        return harmonics(self.parts, self.sds)


def tilted_towards(
    outline: SumOutline, sign: int, truncations: list[Truncation], t: float
) -> TiltedSum | None:
    """Return the truncated sum, tilted towards t on the side `sign`, or None if no usable tilt exists."""
    terms, tie, t = outline.terms, outline.tie, sign * t
    for term, truncation in zip(terms, truncations, strict=True):
        term.split_at(sign, truncation.at, truncation.slack)
    greatest_values = [
        min(term.greatest(sign, truncation.at), term.extreme(sign))
        for term, truncation in zip(terms, truncations, strict=True)
    ]
    greatest_sum = sum(term.count * value for term, value in zip(terms, greatest_values, strict=True))
    greatest_is_atom = all(
        (np.abs(sign * term.atoms.y - value) <= tie).any()
        for term, value in zip(terms, greatest_values, strict=True)
    )
    # Lengths that are typical of the sum and well above its rounding error. The first is the main one.
    widths = [outline.width, *(np.ptp(term.atoms.y) for term in terms if len(term.atoms.y))]
    widths = [float(width) for width in widths if width > 100 * tie] or [abs(t) or 1.0]

    target = t
    if greatest_is_atom:  # no tilt is needed beyond one that puts most of the mass on it
        target = min(t, greatest_sum - 1e-3 * min(widths))
    elif not t < greatest_sum:  # only terms above their truncation points can reach t
        target = greatest_sum - max(t - greatest_sum, widths[0] / 8)
    if not -math.inf < target < greatest_sum:
        return None
    first_guess = 4 / max(widths[0], t + outline.sides[-sign].lower_bound(-1))
    tilt = refined_saddle_point(terms, sign, truncations, target, first_guess)
    if not tilt:
        return None
    tilted_sum = TiltedSum(terms, sign, truncations, tilt)
    if tilt * max(part.rounding_error for part in tilted_sum.parts) > MOST_WEIGHT_ROUNDING:
        return None
    return tilted_sum if 1e-300 < tilted_sum.period < 1e300 else None

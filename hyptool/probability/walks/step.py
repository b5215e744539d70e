"""The law of one step Y of a random walk: atoms, which may be infinite, and a continuous part."""

import math
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct
from hyptool.probability.walks.tail_table import NEGLIGIBLE, SmoothTails, TailTable, sums_before_and_after

TIE = 1e-9  # as a share of the spread: far above the rounding of a long sum, and below any gap that matters
RARE = 1e-13  # the probability of a step below `StepLaw.lowest`
RARE_SDS = 7.4  # where that is for a normal law
TRIMMED = 1e-3  # the tails that a spread leaves out
TRIMMED_RANGE_SDS = 6.2  # the width of the rest, for a normal law
LARGEST_EXPONENT = 700.0  # whose exp is still a double
TILTS_TRIED = np.geomspace(1e-4, 30, 200)  # per spread, in the search for `conjugate_tilt`
NONE = as_floats([])


class StepLaw:
    """A law with atoms at the sorted `values`, of probabilities `weights`, and a `continuous` part.

    Attributes:
        singular: the values at which the density of the continuous part has a pole, a jump or a kink.
        center, spread: the mean and the sd of a finite step. With a density, they come from quantiles.
        lowest: a value below which a finite step is too rare to matter.
        tie: a sum of steps within this distance of a limit counts as equal to it.
        error: the relative error of the law's probabilities.
        neglected: the probability of far steps that the law leaves out.
    """

    is_normal = False
    neglected = NEGLIGIBLE

    def __init__(
        self, values: Array, weights: Array, continuous: TailTable | None = None, singular: Array = NONE
    ) -> None:
        self.values, self.weights, self.singular = values, weights, singular
        self._continuous = continuous
        self.discrete = continuous is None
        self.error = continuous.error if continuous else 8 * EPSILON
        self._atoms_before, self._atoms_after = sums_before_and_after(weights)
        self.center, self.spread, self.lowest = self._summary()
        self.tie = TIE * self.spread if len(values) else 0.0

    @property
    def continuous(self) -> TailTable | None:
        return self._continuous

    def finite_atoms(self) -> tuple[Array, Array]:
        """Return the values and the probabilities of the finite atoms."""
        finite = np.isfinite(self.values)
        return self.values[finite], self.weights[finite]

    @cached_property
    def conjugate_tilt(self) -> float:
        """Roughly the t != 0 with E exp(t Y) = 1 for a discrete step, and 0 for any other.

        Against the drift, the chance of going on from the state s to a barrier grows as exp(t s).
        """
        if not self.discrete:
            return 0.0
        values, weights = self.finite_atoms()
        tilts = (-np.sign(self.center) * TILTS_TRIED / self.spread).tolist()

        def grows(tilt: float) -> bool:
            return bool(np.exp(np.minimum(tilt * values, LARGEST_EXPONENT)) @ weights > 1)

        return float(tilts[max(bisect_left(tilts, True, key=grows) - 1, 0)])

    def tails_of_atoms(self, y: Array) -> tuple[Array, Array]:
        """Return the probabilities of the atoms up to each finite y, and of those above it."""
        atoms_up_to = np.searchsorted(self.values, y, side="right")
        return self._atoms_before[atoms_up_to], self._atoms_after[atoms_up_to]

    def tails(self, y: Array) -> tuple[Array, Array]:
        """Return P(Y <= y) and P(Y > y) for each finite y."""
        lower, upper = self.tails_of_atoms(y)
        if self.continuous is None:
            return lower, upper
        smooth_lower, smooth_upper = self.continuous.tails(y)
        return lower + smooth_lower, upper + smooth_upper

    def above(self, y: Array) -> Array:
        """Return P(Y > y)."""
        return self.tails(y)[1]

    def up_to(self, y: Array) -> Array:
        """Return P(Y <= y)."""
        return self.tails(y)[0]

    def _summary(self) -> tuple[float, float, float]:
        """Return `center`, `spread` and `lowest`. A density may lack moments, and so uses quantiles."""
        values, weights = self.finite_atoms()
        if self.continuous is None:
            if not len(values):
                return 0.0, 1.0, 0.0
            mean = float(np.average(values, weights=weights))
            sd = math.sqrt(np.average((values - mean) ** 2, weights=weights))
            lowest = values[np.argmax(np.cumsum(weights) > RARE)]
            if len(values) == 1:
                sd = abs(mean) or 1.0
            return mean, sd, float(lowest)
        points = distinct(self.continuous.edges, values)
        cumulative = self.up_to(points) - self.weights[self.values == -np.inf].sum()
        cumulative /= cumulative[-1]
        low, median, high = np.interp([TRIMMED, 0.5, 1 - TRIMMED], cumulative, points)
        lowest = points[max(0, int(np.searchsorted(cumulative, RARE)) - 1)]
        spread = float(high - low) / TRIMMED_RANGE_SDS
        if spread <= TIE * abs(median):  # nearly all steps are alike, so that is the only scale
            spread = abs(float(median)) or 1.0
        return float(median), spread, float(lowest)


class NormalStepLaw(StepLaw):
    """A normal step. Its formulas spare the commonest charts the making of a table."""

    is_normal = True
    discrete = False
    values = weights = singular = NONE
    _atoms_before = _atoms_after = as_floats([0])
    tie = 0.0
    error = 8 * EPSILON

    def __init__(self, mean: float, sd: float) -> None:
        self.center, self.spread = mean, sd
        self.lowest = mean - RARE_SDS * sd

    @cached_property
    def continuous(self) -> TailTable:
        def tails(y: Array) -> SmoothTails:
            return SmoothTails(*self.tails(y), error=np.zeros(len(y)))

        return TailTable(tails, self.center, self.spread, NONE)

    def tails(self, y: Array) -> tuple[Array, Array]:
        return self.up_to(y), self.above(y)

    def above(self, y: Array) -> Array:
        return _half_erfc((y - self.center) / (self.spread * math.sqrt(2)))

    def up_to(self, y: Array) -> Array:
        return _half_erfc((self.center - y) / (self.spread * math.sqrt(2)))

    def density(self, y: Array) -> Array:
        z = (y - self.center) / self.spread
        return as_floats(np.exp(-0.5 * z * z) / (self.spread * math.sqrt(2 * math.pi)))


def _half_erfc(x: Array) -> Array:
    # SciPy's erfc takes longer to load than hundreds of designs take to compute.
    return as_floats(np.fromiter(map(math.erfc, x.tolist()), float, len(x)) / 2)


class TwoSided(NamedTuple):
    """The steps of the two sides of a CUSUM, for one observation. Their sum must never be above 0."""

    step: StepLaw
    mirror_image: StepLaw


StepLaws = StepLaw | TwoSided


def sides_of(steps: StepLaws) -> list[StepLaw]:
    """Return the law of the step on each side of a chart."""
    return list(steps) if isinstance(steps, TwoSided) else [steps]

"""When a z statistic first crosses its boundary, by numerical integration from look to look.

Under H0, Z(t) sqrt(t) is Brownian motion. The recursion is that of Armitage, McPherson and Rowe, but it
carries g(z) = P(not stopped yet | Z = z) in place of the density. Since g lies in [0, 1], a boundary at
z = 70, where the density underflows, is as accurate as one at z = 2.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import leggauss
from scipy.special import log_ndtr

from hyptool.numerics.exact import Array

NODES, WEIGHTS = leggauss(24)
PANEL_SDS = 9.0  # the width of one Gauss-Legendre panel, in sds of a step
REACH_SDS = 7.5  # a step is never longer than this
DEPTH = 6.5  # with one tail, paths this far below zero hardly ever come back
SAFE_GAP = 80  # in z^2
LARGEST_KERNEL = 4_000_000
SQRT_2PI = math.sqrt(2 * math.pi)


def log_upper_tail(z: float) -> float:
    return float(log_ndtr(-z))


def _bridge(earlier: float, later: float) -> tuple[float, float]:
    """Given Z at one time, Z at the other is normal with mean rho Z and this sd."""
    return math.sqrt(earlier / later), math.sqrt((later - earlier) / later)


def _quadrature(low: float, high: float, sd: float) -> tuple[Array, Array]:
    panels = math.ceil((high - low) / (PANEL_SDS * sd))
    half = (high - low) / panels / 2
    centres = low + half * np.arange(1, 2 * panels, 2)
    return np.add.outer(centres, half * NODES).ravel(), np.tile(half * WEIGHTS, panels)


@dataclass(frozen=True)
class Survivors:
    """The paths that a look let through: g times the quadrature weight, at increasing z."""

    time: float
    z: Array
    weighted: Array

    def unstopped(self, time: float, z: Array) -> Array:
        """g at a later time: the average of g here, over where the path was."""
        rho, sd = _bridge(self.time, time)
        first, last = self.z.searchsorted([rho * z - REACH_SDS * sd, rho * z + REACH_SDS * sd])
        band = max(1, int((last - first).max()))
        if band * len(z) > LARGEST_KERNEL and band > 20 * len(NODES):
            return self._halfway_to(time, z).unstopped(time, z)
        first = np.minimum(first, len(self.z) - band)
        kernel = sliding_window_view(self.z / (sd * math.sqrt(2)), band)[first]
        kernel -= (rho / (sd * math.sqrt(2)) * z)[:, None]
        np.exp(np.negative(np.square(kernel, out=kernel), out=kernel), out=kernel)
        average: Array = np.vecdot(kernel, sliding_window_view(self.weighted, band)[first])
        return average / (sd * SQRT_2PI)

    def _halfway_to(self, time: float, z: Array) -> "Survivors":
        """A long step between two fine grids is far cheaper as two, by way of a coarse grid."""
        middle = math.sqrt(self.time * time)
        rho, sd = _bridge(middle, time)
        nodes, weights = _quadrature(rho * z[0] - REACH_SDS * sd, rho * z[-1] + REACH_SDS * sd, sd / 2)
        parts = np.array_split(nodes, math.ceil(len(nodes) * len(self.z) / LARGEST_KERNEL))
        return Survivors(middle, nodes, weights * np.concatenate([self.unstopped(middle, p) for p in parts]))

    def log_crossing(self, time: float) -> Callable[[float], float]:
        """log P(not stopped so far, and above a boundary at a later time), as a function of the boundary."""
        rho, sd = _bridge(self.time, time)
        with np.errstate(divide="ignore"):
            log_mass = np.log(self.weighted / SQRT_2PI) - self.z**2 / 2

        def above(boundary: float) -> float:
            # Paths that end above the boundary come from around rho times it, or else from the top.
            near = self.z.searchsorted(min(rho * boundary, self.z[-1]) - REACH_SDS * sd)
            terms = log_mass[near:] + log_ndtr((rho * self.z[near:] - boundary) / sd)
            largest = terms.max()
            return float(largest + math.log(np.exp(terms - largest).sum()))

        return above


def walk(
    times: Sequence[float], sides: int, choose: Callable[[int, Callable[[float], float]], float]
) -> tuple[Array, Array]:
    """Each look's boundary, and the log probability of first crossing it, on one side.

    `choose` is given a look's index and that log probability as a function of the boundary.
    """
    boundaries, log_crossings = np.empty((2, len(times)))
    survivors = None
    for look, time in enumerate(times):
        log_crossing = survivors.log_crossing(time) if survivors else log_upper_tail
        boundaries[look] = top = choose(look, log_crossing)
        log_crossings[look] = log_crossing(top)
        if look + 1 < len(times):
            survivors = _let_through(survivors, times, boundaries[: look + 1], sides)
    return boundaries, log_crossings


def survivors_by_look(times: Sequence[float], boundaries: Array, sides: int) -> Iterator[Survivors]:
    """Yield the paths that each look lets through, for all looks but the last."""
    survivors = None
    for look in range(len(times) - 1):
        survivors = _let_through(survivors, times, boundaries[: look + 1], sides)
        yield survivors


def _let_through(
    earlier: Survivors | None, times: Sequence[float], boundaries: Array, sides: int
) -> Survivors:
    """Return the survivors of the look with the last of these boundaries, from those of the look before."""
    look, top = len(boundaries) - 1, float(boundaries[-1])
    time = times[look]
    sd = min(_bridge(time, times[look + 1])[1], _bridge(earlier.time, time)[1] if earlier else 1)
    z, weighted = _quadrature(0 if sides == 2 else min(top, 0) - DEPTH, top, sd)
    # A path now at z was past a boundary b with a chance below exp((z^2 - b^2) / 2): mostly, g is 1.
    at_risk = np.maximum(z, 0) ** 2 > boundaries[:look].min(initial=np.inf) ** 2 - SAFE_GAP
    if earlier and at_risk.any():
        weighted[at_risk] *= earlier.unstopped(time, z[at_risk])
    if sides == 2:
        z, weighted = np.concatenate([-z[::-1], z]), np.concatenate([weighted[::-1], weighted])
    return Survivors(time, z, weighted)

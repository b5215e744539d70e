"""The terms of a sum, capped and tilted towards one threshold: what windows of every size share."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.halves import Halves
from hyptool.probability.sums.periodicity import Ripple, ripples
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.tilting import tilted
from hyptool.probability.sums.truncation import Cap, log_mgf

DEPTH = 36  # the grid's period ends where G is below exp(-DEPTH)


class TiltedSum:
    """Measured from `mean`, the damped tail G of the tilted sum lives between `low` and `high`."""

    @ignore_float_errors
    def __init__(self, terms: Sequence[Term], sign: int, caps: Sequence[Cap], tilt: float) -> None:
        self.sign, self.caps, self.tilt = sign, caps, tilt
        self.budget = 0  # atoms to list whatever the grid, once a shorter list has shown promise
        self.enumerated: dict[int, Halves] = {}  # by the limit on its size
        self.parts = [tilted(term, sign, tilt, cap) for term, cap in zip(terms, caps, strict=True)]
        self.mean = math.fsum(part.term.count * part.mean for part in self.parts)
        self.log_mgf = math.fsum(part.term.count * part.log_mgf for part in self.parts)
        self.noise = sum(part.term.count * (part.noise + EPSILON * abs(part.mean)) for part in self.parts)
        self.holds_to = min(cap.holds_to for cap in caps)
        counts, log_each = as_floats([(part.term.count, part.log_capped) for part in self.parts]).T
        self.log_risk = float(log_sum(np.log(counts * [cap.risk for cap in caps]) + log_each))
        union = float(log_sum(np.log(counts) + log_each))
        self.log_capped = union if union < -40 else float(log_complement(counts @ log_complement(log_each)))
        self.values = [part.values() for part in self.parts]
        if not all(len(y) for y, _ in self.values):  # so far out that rounding has lost every point
            self.low = self.high = math.nan
            return
        self.sds = as_floats([np.sqrt(w @ (tilt * y) ** 2) for y, w in self.values]) / tilt
        self.sd = sd = float(np.sqrt(counts @ (tilt * self.sds) ** 2)) / tilt
        self.low = -self._reach(-1, np.minimum(as_floats([0.3, 1, 3, 8]) / sd, tilt))
        self.high = self._reach(1, as_floats([0.3, 1, 3, 8, 20]) / max(sd, 1e-3 / tilt))
        self.high = min(self.high, float(counts @ [y.max() for y, _ in self.values]) + 1e-3 / tilt)

    @property
    def period(self) -> float:
        return self.high - self.low

    def _reach(self, direction: int, rates: Array) -> float:
        """How far G extends to one side, by Chernoff's bound."""
        logs = sum(
            part.term.count * log_mgf(direction * rates[:, None] * y, np.log(w))
            for part, (y, w) in zip(self.parts, self.values, strict=True)
        )
        return float(np.min((logs + DEPTH) / rates))

    @cached_property
    def _scan(self) -> FourierGrid:
        """The grid on which revivals are sought."""
        smooth = any(part.term.continuous for part in self.parts)
        widest, size = float(self.sds.max()), 1 << (18 if len(self.parts) <= 4 else 15)
        return FourierGrid(2048, widest / 16) if smooth else FourierGrid(size, widest * 256 / size)

    @property
    def scanned(self) -> float:
        """The highest frequency at which a revival would be found."""
        return 1.6 / self._scan.step

    @cached_property
    @ignore_float_errors
    def _revivals(self) -> tuple[Array, Array]:
        """Frequencies where the transform rises again, and the most that each adds to the damped tail."""
        grid = self._scan
        if not self.period > 4096 * grid.step > 0:
            return as_floats([]), as_floats([])
        log_bound = np.zeros(len(grid.angles))
        for part, sd in zip(self.parts, self.sds, strict=True):
            height = np.abs(1 + sum(part.deviations(grid))) ** 2
            between = (sd / grid.step * grid.angles[1]) ** 2 / 4  # how far it can rise between frequencies
            log_bound += part.term.count / 2 * np.log(np.minimum(height + between, 1))
        fallen = np.minimum.accumulate(log_bound) < -25
        revived = fallen & (log_bound > -16) & (grid.angles < self.scanned * grid.step)
        frequencies = grid.angles[revived] / grid.step
        # In the inversion integral each stands for its share of the axis, or for one whole narrower peak.
        width = min(grid.angles[1] / grid.step, math.sqrt(2 * math.pi) / self.sd)
        return frequencies, np.exp(log_bound[revived]) * width / (math.pi * frequencies)

    @property
    def finest_step(self) -> float:
        """The grid step that revivals of the transform call for, when the terms lie near a lattice."""
        frequencies, _ = self._revivals
        return 0.8 / float(frequencies[-1]) if len(frequencies) else math.inf

    def beyond(self, frequency: float) -> float:
        """The error in the damped tail from leaving out the revivals past this frequency."""
        frequencies, heights = self._revivals
        return float(heights[frequencies > frequency].sum())

    @cached_property
    def ripples(self) -> list[Ripple]:
        return ripples(self.parts, self.sds)

"""The tails of a long-tailed sum at a threshold near its centre.

Long tails can stretch a grid until the centre of the distribution falls on a few points. So the
distribution is split in two:

- The core is the event that every term lies near its median. Given that, the sum has a short range,
  and is computed as a sum in its own right, on a much finer grid.
- The tail is all the rest. It is smooth near the centre, so the stretched grid can invert it.
"""

import numpy as np

from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import FourierGrid, one_plus_to_the
from hyptool.probability.sums.inversion import MEDIUM_GRID, FourierInversion
from hyptool.probability.sums.local_tails import ConditionalSum, IntervalTails, SumMaker
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.tilted_sum import TiltedSum

# The half-width of the core, around each term's median:
CORE_WIDTHS = 4  # is at least this many times the width of the sum's centre, and the distance to t
NARROWEST_CORE = 150  # is at least the grid's period over this, so that the grid can resolve the tail
WIDEST_CORE = 100  # is at most the period over this, or the split is not made
SERVED_PART = 3  # is this many times the radius of the thresholds served


class CoreAndTail(IntervalTails):
    """`tail` inverts all but the core. `core` is the sum given the core, whose probability has the log
    `log_core`."""

    def __init__(
        self, center: float, radius: float, tail: FourierInversion, core: ConditionalSum, log_core: float
    ) -> None:
        super().__init__(center, radius)
        self.tail, self.core, self.log_core = tail, core, log_core

    @classmethod
    def of(
        cls, outline: SumOutline, tilted_sum: TiltedSum, t: float, make_sum: SumMaker
    ) -> "CoreAndTail | None":
        """Return the split for the threshold t, or None where it would not help.

        `tilted_sum` is the one whose grid was too coarse. `make_sum` makes the distribution of the core.
        """
        terms, medians, sign = outline.terms, outline.sides[1].medians, tilted_sum.sign
        center = sum(term.count * median for term, median in zip(terms, medians, strict=True))
        needed = CORE_WIDTHS * max(abs(t - center), outline.width)
        if outline.has_atoms or outline.continuous_copies < 2 or needed > tilted_sum.period / WIDEST_CORE:
            return None
        half_width = max(needed, tilted_sum.period / NARROWEST_CORE)
        tilted_sum = tilted_sum.on_current_panels()  # so that both parts are cut from the same panels
        core_terms, tilted_cores, log_core = [], [], 0.0
        for part, median, truncation in zip(tilted_sum.parts, medians, tilted_sum.truncations, strict=True):
            term = part.term
            core_term = term.within(median - half_width, median + half_width)
            if core_term.extreme(sign) >= truncation.at:
                return None
            core_terms.append(core_term)
            tilted_cores.append(part.within(sign * median - half_width, sign * median + half_width))
            log_core += term.count * (core_term.log_finite - float(log_sum(term.points().log_w)))

        def core_transform(grid: FourierGrid) -> Array:
            product = np.ones(1)
            for part in tilted_cores:
                transform_less_1 = np.add(*part.deviations(grid)) + (part.values().mass() - 1)
                product = product * one_plus_to_the(transform_less_1, part.term.count)
            return product

        tail = FourierInversion(tilted_sum, MEDIUM_GRID, outline.tie, left_out=core_transform)
        return cls(center, half_width / SERVED_PART, tail, make_sum(core_terms), log_core)

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        sign = self.tail.tilted_sum.sign
        outside, inside = self.tail.tails(t), self.core.tails(t, rough)
        log_p = np.minimum(np.logaddexp(outside.side(sign), self.log_core + inside.side(sign)), 0)
        return SumTails.of(sign, log_p, np.logaddexp(outside.log_error, inside.log_error))

    @ignore_float_errors
    def log_density(self, t: Array) -> Array:
        logs, covered = np.full(len(t), np.nan), self.covers(t)
        if covered.any():
            outside, inside = self.tail.log_density(t[covered]), self.core.log_density(t[covered])
            logs[covered] = np.logaddexp(outside, self.log_core + inside)
        return logs

"""Long tails can stretch a grid until the body of the law is a speck on it.

The core, in which no term strays far, then gets a finer grid of its own. The rest is smooth there.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import FourierGrid, power
from hyptool.probability.sums.inversion import FourierInversion
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.tilted_sum import TiltedSum

if TYPE_CHECKING:
    from hyptool.probability.sums.sum_distribution import SumDistribution


class Zoom(NamedTuple):
    """For thresholds within `radius` of `at`."""

    at: float
    radius: float
    rest: FourierInversion
    log_share: float  # of the core
    core: "SumDistribution"

    @classmethod
    def of(cls, total: "SumDistribution", focus: TiltedSum, t: float) -> "Zoom | None":
        """None where it would not help."""
        terms, medians, sign = total.terms, total.sides[1].medians, focus.sign
        center = sum(term.count * median for term, median in zip(terms, medians, strict=True))
        near = 4 * max(abs(t - center), total.width)
        if total.has_atoms or total.smooth < 2 or near > focus.period / 100:
            return None
        reach = max(near, focus.period / 150)
        focus = TiltedSum(terms, sign, focus.caps, focus.tilt)  # afresh, on the same panels as the core
        core, tilted, log_share = [], [], 0.0
        for part, median, cap in zip(focus.parts, medians, focus.caps, strict=True):
            term, inner = part.term, part.term.within(median - reach, median + reach)
            if inner.extreme(sign) >= cap.at:
                return None
            core.append(inner)
            tilted.append(part.within(sign * median - reach, sign * median + reach))
            log_share += term.count * (inner.log_finite - float(log_sum(term.points().log_w)))

        def transform(grid: FourierGrid) -> Array:
            each = (
                power(np.add(*part.deviations(grid)) + (part.values().mass() - 1), part.term.count)
                for part in tilted
            )
            return np.asarray(math.prod(each))

        rest = FourierInversion(focus, 1 << 16, total.tie, transform)
        return cls(center, reach / 3, rest, log_share, type(total)(core, total.divisible))

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        sign, rest, core = self.rest.focus.sign, self.rest.tails(t), self.core.tails(t, rough)
        log_p = np.minimum(np.logaddexp(rest.side(sign), self.log_share + core.side(sign)), 0)
        return SumTails.of(sign, log_p, np.logaddexp(rest.log_error, core.log_error))

    @ignore_float_errors
    def log_density(self, t: Array) -> Array:
        return as_floats(np.logaddexp(self.rest.log_density(t), self.log_share + self.core.log_density(t)))

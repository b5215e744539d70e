"""The law of a quadratic in independent standard normals: a generalised chi-square.

With K the cumulant generating function, P(Q > t) is the integral of exp(K(u) - u t) / (2 pi i u) up any
path that crosses the real axis between 0 and the first pole of K. Through the saddle point hardly anything
cancels, so a far tail has as many digits as a near one. The path is a hyperbola, along which the integrand
soon dies out, and the trapezoidal rule on it converges geometrically (Rice, 1980).
"""

import math
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails
from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.sums.sum_tails import GOOD, SumTails
from hyptool.probability.tabulated import Tabulated

SLANT = math.tan(math.pi / 8)  # of the path from the vertical: half the most at which a normal's term decays
STEPS = (1 / 24, 1 / 96, 1 / 384)  # the rule usually errs by exp(-2.4 / step), so the first is ample
SETTLED = 1e-10  # the relative change on doubling the step, below which no other path or step is tried
BLOCK = 24  # steps at a time
LONGEST_PATH = 100  # in y; the slowest integrand falls as exp(-y / 2)
LOG_NEGLIGIBLE, LOG_GROWN = -37, 5  # the integrand's size, over that at the saddle point
SADDLE_RANGE, HALVINGS = (-4.0, 90.0), 40  # of log(u sd), which places the saddle point to 10 digits
MOST_AT_ONCE = 4096  # thresholds times terms, so that a block stays in the cache
FEWEST_TABULATED = 10_000  # thresholds; a table takes about as many integrals


class Terms(NamedTuple):
    """Term j is `copies` independent values of a (w + m)^2 + b w + c, for a standard normal w.

    Either of m and b could be 0. The caller chooses the one that leaves nothing to cancel.
    """

    a: Array
    m: Array
    b: Array
    c: Array
    copies: Array


class _UpperTail:
    """Of a sum of terms. Each adds c u + u (p + q u) / (1 - 2 a u) - log(1 - 2 a u) / 2 to K(u)."""

    @ignore_float_errors
    def __init__(self, terms: Terms, error: float) -> None:
        a, m, b, c, copies = terms
        self.a, self.copies, self.error = a, copies, error
        self.p, self.q = a * m**2, b**2 / 2
        self.constant, self.constant_size = math.fsum(copies * c), float(copies @ np.abs(c))
        self.mean = self.constant + float(copies @ (a + self.p))
        self.sd = math.sqrt(copies @ (2 * a**2 + 4 * a * self.p + 2 * self.q))
        # The sum's value where every square is at its vertex.
        self.vertex = self.constant - float(copies @ np.where(a == 0, 0, self.q / (2 * a)))
        bounded = np.all((a < 0) | ((a == 0) & (b == 0)))
        self.greatest = self.vertex if bounded else math.inf

    def _rational(self, u: Array, gap: Array) -> Array:
        """`gap` is 1 - 2 a u. Terms are on the last axis."""
        return np.asarray(u * (self.p + self.q * u) / gap)

    def _saddle(self, t: Array) -> tuple[Array, Array]:
        """The u at which K(u) - u t - log u is least, by bisection, and each term's 1 - 2 a u there."""
        pole = 2 * max(self.a.max(), 0)  # its reciprocal
        place, step = np.full((len(t), 1), np.mean(SADDLE_RANGE)), np.ptp(SADDLE_RANGE) / 4
        for _ in range(HALVINGS):
            beyond_pole = self.sd * np.exp(-place)
            u = 1 / (beyond_pole + pole)
            gap = (beyond_pole + (pole - 2 * self.a)) * u
            slopes = (self.a + (self.p + self.q * u * (1 + gap)) / gap) / gap
            rising = slopes @ self.copies + (self.constant - t) > 1 / u[:, 0]
            place, step = place + np.where(rising, -step, step)[:, None], step / 2
        return u, gap

    @ignore_float_errors
    def __call__(self, t: Array) -> tuple[Array, Array]:
        """log P(Q > t), for t from the mean up to the greatest value, and its relative error."""
        u, gap = self._saddle(t)
        rational = self._rational(u, gap)
        log_gap = np.where(gap < 0.5, np.log(gap), np.log1p(-2 * self.a * u))
        log_peak = (rational - log_gap / 2) @ self.copies + (self.constant - t) * u[:, 0]
        curvatures = 2 * (self.a * u / gap) ** 2 + (4 * self.a * self.p + 2 * self.q) * u**2 / gap**3
        width = 1 / np.sqrt(1 + curvatures @ self.copies)  # of the peak, over u

        # Far out the integrand decays on the side of t from the vertex, but it may grow on the way there.
        slant = np.where(t > self.vertex, SLANT, -SLANT)
        area, error = np.ones(len(t)), np.full(len(t), np.inf)
        for step, side in product(STEPS, (1, -1)):
            if not len(rows := np.flatnonzero(error > SETTLED)):
                break
            areas, errors = self._integral(t[rows], u[rows], gap[rows], width[rows], side * slant[rows], step)
            better = errors < error[rows]
            area[rows[better]], error[rows[better]] = areas[better], errors[better]

        # To first order, a relative change in the coefficients moves log P by that share of the parts of K.
        parts = np.abs(rational) * (1 + 1 / gap) + np.abs(self.a * u) / gap
        size = parts @ self.copies + (self.constant_size + np.abs(t)) * u[:, 0]
        return log_peak + np.log(area), error + (self.error + 4 * EPSILON) * (1 + size)

    def _integral(
        self, t: Array, u: Array, gap: Array, width: Array, slant: Array, step: float
    ) -> tuple[Array, Array]:
        """The tail over exp(K(u) - u t), and its relative error: infinite if the integrand does not die out.

        The path is u (1 + width (i sinh y + slant (cosh y - 1))). Its lower half mirrors the upper.
        """
        fine, coarse = width / 2, width / 2  # the sums over every step and every other, from y = 0
        finished, active = np.zeros(len(t), bool), np.arange(len(t))
        for block in range(math.ceil(LONGEST_PATH / (BLOCK * step))):
            y = step * (block * BLOCK + np.arange(1, BLOCK + 1))
            scale, lean = width[active, None], slant[active, None]
            offset = scale * (1j * np.sinh(y) + lean * (np.cosh(y) - 1))
            exponent, log_bound = self._exponent(t[active], u[active], gap[active], offset)
            values = (np.exp(exponent) * scale * (1j * np.cosh(y) + lean * np.sinh(y)) / (1 + offset)).imag
            fine[active] += values.sum(axis=1)
            coarse[active] += values[:, 1::2].sum(axis=1)
            tame = exponent.real.max(axis=1) < LOG_GROWN
            finished[active] = tame & (log_bound < LOG_NEGLIGIBLE)
            if not len(active := active[tame & ~finished[active]]):
                break
        return fine * step / math.pi, np.where(finished & (fine > 0), np.abs(2 * coarse / fine - 1), np.inf)

    def _exponent(self, t: Array, u: Array, gap: Array, offset: Array) -> tuple[Array, Array]:
        """The change in K(u) - u t from u to u (1 + offset). And a bound on its real part straight above the
        last offset, which is where the path goes on once the rest is negligible."""
        move = u * offset
        tilted = (self.a / gap)[:, None, :]
        shrink = -2 * tilted * move[..., None]  # 1 - 2 a u is multiplied by 1 + shrink
        x, y = shrink.real, shrink.imag
        # NumPy's complex log1p loses the digits of a small argument.
        logs = np.log1p(x * (2 + x) + y**2) @ self.copies / 2 + 1j * (np.arctan2(y, 1 + x) @ self.copies)
        # The rational part changes by its slope at u, and by a quadratic over the new 1 - 2 a u.
        slope = ((self.p + self.q * u * (1 + gap)) / gap**2) @ self.copies + (self.constant - t)
        bend = self.copies * (2 * self.a * self.p + self.q) / gap**3
        inverse = 1 / (1 + shrink)
        exponent = move * (slope[:, None] + move * (inverse @ bend[..., None])[..., 0]) - logs / 2
        # Past a term's pole, its rational part climbs back as the path goes up.
        last = inverse[:, -1].real
        regained = np.where(last < 0, -last * bend / (2 * tilted[:, 0]) ** 2, 0)
        return exponent, exponent[:, -1].real + regained.sum(axis=1)


class QuadraticForm:
    """The law of a sum of `Terms`, whose coefficients are known to the relative `error`."""

    log_finite, has_atoms, smooth = 0.0, False, 1

    def __init__(self, terms: Terms, error: float) -> None:
        negated = terms._replace(a=-terms.a, c=-terms.c)
        self.sides = {1: _UpperTail(terms, error), -1: _UpperTail(negated, error)}
        self.mean, self.sd = self.sides[1].mean, self.sides[1].sd
        self.body, self.width = (self.reach(-1, -1), self.reach(1, -1)), 2 * self.sd
        self.tie = 4 * EPSILON * min(self.sides[1].constant_size, abs(self.sides[1].vertex) + 1)
        self.exact = len(terms.a) == 1  # a line in one chi-square

    def extreme(self, sign: int) -> float:
        """The greatest sign * Q."""
        return self.sides[sign].greatest

    def reach(self, sign: int, log_p: float) -> float:
        """A value that Q passes, on this side, with no more than this chance (Laurent and Massart)."""
        side = self.sides[sign]
        bound = side.mean + side.sd * math.sqrt(-2 * log_p) - 2 * max(float(side.a.max()), 0) * log_p
        return sign * min(bound, side.greatest)

    def ceiling(self, t: float) -> float:
        """A round number that the smaller tail at t cannot pass."""
        for p in (1e-300, 1e-100, 1e-39):
            if not self.reach(-1, math.log(p)) <= t <= self.reach(1, math.log(p)):
                return p
        return 1.0

    def at(self, t: float) -> SumTails:
        return self.tails(as_floats([t]))

    @ignore_float_errors
    def tails(self, t: Array, rough: bool = False) -> SumTails:
        """Rough answers would be no quicker, so none are given."""
        if len(t) < FEWEST_TABULATED:
            return self._integrated(t)
        found = SumTails.of(1, self._table(t), np.empty(len(t)), self.exact)
        found.log_error[:] = np.minimum(found.lower, found.upper) + math.log(GOOD)
        doubtful = np.isnan(found.upper)
        for column, direct in zip(found, self._integrated(t[doubtful]), strict=True):
            column[doubtful] = direct
        return found

    @cached_property
    def _table(self) -> Tabulated:
        def log_upper_if_good(t: Array) -> Array:
            found = self._integrated(t)
            return np.where(
                (found.relative_error() < GOOD / 2) & (found.upper < -1e-300), found.upper, np.nan
            )

        table = Tabulated(
            log_upper_if_good, self.mean, self.sd, as_floats([-self.extreme(-1), self.extreme(1)])
        )
        table.tolerance = GOOD / 1000
        return table

    def _integrated(self, t: Array) -> SumTails:
        """The tail that lies away from the mean is integrated, and the other is its complement."""
        log_p, error = np.full(len(t), -np.inf), np.zeros(len(t))
        for sign, chosen in ((1, t >= self.mean), (-1, t < self.mean)):
            side = self.sides[sign]
            places = np.flatnonzero(chosen & (sign * t < side.greatest))
            step = max(1, MOST_AT_ONCE // len(side.a))
            for part in (places[start : start + step] for start in range(0, len(places), step)):
                log_p[part], error[part] = side(sign * t[part])
        lost = ~(error < math.inf) | np.isnan(log_p)  # such a tail is only known to be small
        log_error = np.where(lost, np.inf, log_p + np.log(error))
        lower, upper = both_tails(np.where(lost, TOO_SMALL, log_p), t < self.mean)
        return SumTails(lower, upper, log_error, np.full(len(t), self.exact))

"""The upper tail of a quadratic Q in independent standard normals, by a contour integral (Rice, 1980).

With K the cumulant generating function of Q, P(Q > t) is the integral of exp(K(u) - u t) / (2 pi i u) up any
path that crosses the real axis between 0 and the first pole of K.

1. Find the saddle point of the integrand on the real axis. On a path through it hardly anything cancels,
   so a far tail has as many digits as a near one.
2. Leave it along a hyperbola, on which the integrand soon dies out.
3. Integrate by the trapezoidal rule, which converges geometrically there. Leaving out every other node
   gives an estimate of the error.
4. Where that error is too large, try the hyperbola that bends the other way, and then finer steps.

SciPy has no generalised chi-square distribution.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, ignore_float_errors

SADDLE_RANGE = (-4.0, 90.0)  # the bisection's first bracket; without a pole, this is log(u * sd)
SADDLE_BISECTIONS = 40  # which place the saddle point to 10 digits

SLANT = math.tan(math.pi / 8)  # of the path from the vertical: half the most at which exp(u^2) still decays
STEPS = (1 / 24, 1 / 96, 1 / 384)  # the rule usually errs by exp(-2.4 / step), so the first is ample
SMALL_ERROR = 1e-10  # the relative error below which no other path or step is tried
NODES_PER_BLOCK = 24  # the integrand is evaluated in blocks, until it is negligible
LONGEST_PATH = 100  # in the path's parameter y; the slowest integrand falls as exp(-y / 2)
# These two are logs of the integrand's size, relative to its size at the saddle point.
LOG_NEGLIGIBLE = -37  # below a double's precision, so the integral is finished
LOG_TOO_LARGE = 5  # cancellation would cost digits, so the path is given up


class QuadraticTerms(NamedTuple):
    """The terms that add up to Q. Each field has an entry for each term.

    A term is the sum of `copies` independent values of a (w + m)^2 + b w + c, for a standard normal w.
    One of m and b must be 0. Any quadratic with a != 0 can be written either way, and the caller chooses
    the way in which nothing cancels.
    """

    a: Array
    m: Array
    b: Array
    c: Array
    copies: Array


class _Saddle(NamedTuple):
    """The saddle points for some thresholds. The first axis of every field runs over the thresholds."""

    t: Array  # the thresholds
    u: Array  # the saddle points, as a column
    denominator: Array  # 1 - 2 a u, with a column for each term

    def at(self, rows: Array) -> "_Saddle":
        return _Saddle(self.t[rows], self.u[rows], self.denominator[rows])


class UpperTail:
    """P(Q > t) as a function of t, for terms whose coefficients are known to the relative `error`.

    With p = a m^2 and q = b^2 / 2, each copy of a term adds to K(u)

        c u  +  u (p + q u) / (1 - 2 a u)  -  log(1 - 2 a u) / 2.

    The middle one is called its rational part below.
    """

    @ignore_float_errors
    def __init__(self, terms: QuadraticTerms, error: float) -> None:
        a, m, b, c, copies = terms
        self.a, self.copies, self.error = a, copies, error
        self.p = a * m**2
        self.q = b**2 / 2
        self.constant = math.fsum(copies * c)
        self.constant_size = float(copies @ np.abs(c))  # before cancellation, for its rounding error
        self.mean = self.constant + float(copies @ (a + self.p))
        self.sd = math.sqrt(copies @ (2 * a**2 + 4 * a * self.p + 2 * self.q))
        # The value of Q when every parabola is at its vertex. It is the greatest if they all open downwards.
        self.vertex = self.constant - float(copies @ np.where(a == 0, 0, self.q / (2 * a)))
        bounded_above = np.all((a < 0) | ((a == 0) & (b == 0)))
        self.greatest = self.vertex if bounded_above else math.inf

    @ignore_float_errors
    def __call__(self, t: Array) -> tuple[Array, Array]:
        """Return log P(Q > t) and the relative error of P, for a vector of t from the mean to `greatest`."""
        saddle = self._saddle(t)
        u, denominator = saddle.u, saddle.denominator
        rational = u * (self.p + self.q * u) / denominator
        log_denominator = np.where(denominator < 0.5, np.log(denominator), np.log1p(-2 * self.a * u))
        # K(u) - u t, which is taken out of the integral.
        log_peak = (rational - log_denominator / 2) @ self.copies + (self.constant - t) * u[:, 0]
        integral, integration_error = self._best_integral(saddle)

        # To first order, a relative change in the coefficients moves log P by that share of the parts of K.
        part_sizes = np.abs(rational) * (1 + 1 / denominator) + np.abs(self.a * u) / denominator
        sensitivity = part_sizes @ self.copies + (self.constant_size + np.abs(t)) * u[:, 0]
        coefficient_error = (self.error + 4 * EPSILON) * (1 + sensitivity)
        return log_peak + np.log(integral), integration_error + coefficient_error

    def _saddle(self, t: Array) -> _Saddle:
        """Return the u at which K(u) - u t - log u is least, by bisection on the sign of its derivative.

        The bisection is on x, where 1 / u = 1 / pole + sd exp(-x). Every x then gives a u between 0 and the
        first pole of K, and 1 - 2 a u keeps its digits however close to the pole u is.
        """
        inverse_pole = 2 * max(self.a.max(), 0)
        x = np.full((len(t), 1), np.mean(SADDLE_RANGE))
        step = np.ptp(SADDLE_RANGE) / 4
        for _ in range(SADDLE_BISECTIONS):
            offset = self.sd * np.exp(-x)
            u = 1 / (offset + inverse_pole)
            denominator = (offset + (inverse_pole - 2 * self.a)) * u
            # Each term's share of K'(u), without its constant.
            slopes = (self.a + (self.p + self.q * u * (1 + denominator)) / denominator) / denominator
            past_minimum = slopes @ self.copies + (self.constant - t) > 1 / u[:, 0]
            x = x + np.where(past_minimum, -step, step)[:, None]
            step /= 2
        return _Saddle(t, u, denominator)

    def _best_integral(self, saddle: _Saddle) -> tuple[Array, Array]:
        """Return `_integral` and its error, for each threshold on the best of the paths and steps tried."""
        t, u, denominator = saddle
        # Each term's share of u^2 K''(u), and from them the width of the integrand's peak, relative to u.
        from_log = 2 * (self.a * u / denominator) ** 2
        from_rational = (4 * self.a * self.p + 2 * self.q) * u**2 / denominator**3
        width = 1 / np.sqrt(1 + (from_log + from_rational) @ self.copies)

        # Far out, the integrand is about exp((vertex - t) u), so it decays to the right if t > vertex.
        # But it may grow on the way there, and so the other side is tried next.
        slant = np.where(t > self.vertex, SLANT, -SLANT)
        best, best_error = np.ones(len(t)), np.full(len(t), np.inf)
        for step, side in product(STEPS, (1, -1)):
            rows = np.flatnonzero(best_error > SMALL_ERROR)
            if not len(rows):
                break
            integral, error = self._integral(saddle.at(rows), width[rows], side * slant[rows], step)
            better = error < best_error[rows]
            best[rows[better]] = integral[better]
            best_error[rows[better]] = error[better]
        return best, best_error

    def _integral(self, saddle: _Saddle, width: Array, slant: Array, step: float) -> tuple[Array, Array]:
        """Return P(Q > t) / exp(K(u) - u t) by the trapezoidal rule, and its relative error.

        The path is u (1 + width (i sinh y + slant (cosh y - 1))), with nodes `step` apart in y. Its lower
        half mirrors the upper, so only y >= 0 is needed. The error is infinite if the integrand grows too
        large or does not die out.
        """
        # The sums over every node and over every other node. Both start with half the value at y = 0.
        fine_sum, coarse_sum = width / 2, width / 2
        finished = np.zeros(len(width), bool)
        active = np.arange(len(width))  # the thresholds whose integrals go on
        for block in range(math.ceil(LONGEST_PATH / (NODES_PER_BLOCK * step))):
            y = step * (block * NODES_PER_BLOCK + np.arange(1, NODES_PER_BLOCK + 1))
            widths, slants = width[active, None], slant[active, None]
            offset = widths * (1j * np.sinh(y) + slants * (np.cosh(y) - 1))
            direction = 1j * np.cosh(y) + slants * np.sinh(y)  # d offset / dy, over the width
            exponent, log_remainder = self._exponent(saddle.at(active), offset)
            values = (np.exp(exponent) * widths * direction / (1 + offset)).imag
            fine_sum[active] += values.sum(axis=1)
            coarse_sum[active] += values[:, 1::2].sum(axis=1)
            stayed_small = exponent.real.max(axis=1) < LOG_TOO_LARGE
            finished[active] = stayed_small & (log_remainder < LOG_NEGLIGIBLE)
            active = active[stayed_small & ~finished[active]]
            if not len(active):
                break
        error = np.where(finished & (fine_sum > 0), np.abs(2 * coarse_sum / fine_sum - 1), np.inf)
        return fine_sum * step / math.pi, error

    def _exponent(self, saddle: _Saddle, offset: Array) -> tuple[Array, Array]:
        """Return the change in K(u) - u t from u to u (1 + offset), with shape (thresholds, nodes).

        Also returns, for each threshold, a bound on the change's real part on the vertical line above the
        last node. If that is negligible, the path can go on up that line and add nothing.
        """
        t, u, denominator = saddle
        move = u * offset
        # The move multiplies each term's 1 - 2 a u by 1 + z. The axes of z are (thresholds, nodes, terms).
        scaled_a = self.a / denominator
        z = -2 * scaled_a[:, None, :] * move[..., None]

        # The sum of log(1 + z), by parts: NumPy's complex log1p loses the digits of a small argument.
        log_modulus = np.log1p(z.real * (2 + z.real) + z.imag**2) @ self.copies / 2
        angle = np.arctan2(z.imag, 1 + z.real) @ self.copies

        # All the rest changes by linear * move + the sum over the terms of quadratic * move^2 / (1 + z).
        rational_slopes = (self.p + self.q * u * (1 + denominator)) / denominator**2
        linear = rational_slopes @ self.copies + (self.constant - t)
        quadratic = self.copies * (2 * self.a * self.p + self.q) / denominator**3
        inverse = 1 / (1 + z)
        second_order = (inverse @ quadratic[..., None])[..., 0]
        exponent = move * (linear[:, None] + move * second_order) - (log_modulus + 1j * angle) / 2

        # Beyond a term's pole, its rational part rises again up the vertical line, by this much.
        last_inverse = inverse[:, -1].real
        rise = np.where(last_inverse < 0, -last_inverse * quadratic / (2 * scaled_a) ** 2, 0)
        return exponent, exponent[:, -1].real + rise.sum(axis=1)

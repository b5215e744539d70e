"""E[f(theta)] under a Beta law, or a refusal where it is undefined or diverges.

The integral runs over y = logit(theta), where every Beta density is smooth. It is cut wherever f may
jump or blow up, and each such place and both ends are probed for divergence, however little of the
posterior lies there.
"""

import heapq
import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise

import mpmath
import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

from hyptool.errors import HyptoolError, worded
from hyptool.estimation.breaks import DEEPEST_EXACT, Function, dips, find_breaks, of_logit
from hyptool.estimation.expression import Real, value_of
from hyptool.numerics.expressions import Expression
from hyptool.numerics.numbers import Positive

BITS = 400  # enough to place a double root within 2^-170
SMOOTH_BITS = 160
DEEPEST = 2**22  # theta = 1 - exp(-y) takes y bits to hold
SMALLEST_SHAPE = Fraction(1, 10_000)  # whose density dies away well within DEEPEST
TOLERANCE = 1e-11
NEGLIGIBLE = 1e-40
WORK = 120_000  # panels times the size of the expression

NODES, WEIGHTS = leggauss(20)
# The last two Legendre coefficients of a panel's values: an ample bound on its error.
LAST_COEFFICIENTS = legvander(NODES, 19)[:, -2:].T * WEIGHTS * 19


def _context() -> Real:
    """A private one, since its precision changes."""
    context = mpmath.MPContext()
    context.prec = BITS
    return context


def value_at(f: Expression, theta: Fraction) -> float | None:
    value = value_of(f, _context().fdiv(*theta.as_integer_ratio()))
    if value.context.isnan(value):
        return None
    return float(value) if value.context.isinf(value) else _as_float(value)


def expectation(f: Expression, a: Fraction, b: Fraction) -> float:
    if min(a, b) < SMALLEST_SHAPE:
        raise HyptoolError(
            worded("the posterior has a shape below 0.0001, too extreme to average over. Raise `prior`.")
        )
    context = _context()
    density, f_of_logit = _logit_density(context, a, b), of_logit(f)

    @cache
    def integrand(y: Real) -> Real:
        value = f_of_logit(y)
        if context.isnan(value):
            raise HyptoolError(
                f"it is undefined at theta = {_place(y)}. Give a function that is defined from 0 to 1."
            )
        if context.isinf(value):
            raise _divergence(y)
        return value * density(y)

    breaks = find_breaks(f, context)
    context.prec = BITS if breaks else SMOOTH_BITS
    for y in breaks:
        _check_integrable(f_of_logit, y)
    mode = context.ln(context.mpf(float(a / b)))
    mode = next((y for y in breaks if abs(y - mode) < 2.0**-45), mode)
    low, high = (_end(integrand, side, [mode, *breaks]) for side in (-1, 1))
    for end in (low, high):
        if abs(end) > DEEPEST_EXACT:
            _check_digits(f, context.sign(end) * 2 * DEEPEST_EXACT)
    most_panels = WORK // (25 + sum(1 for _ in f.parts()))
    return _as_float(_integrate(integrand, _spans(integrand, low, high, mode, breaks), most_panels))


def _spans(
    integrand: Function, low: Real, high: Real, mode: Real, breaks: list[Real]
) -> list[tuple[Real, Real]]:
    """The stretches from low to high that matter, cut so finely that no quadrature can miss a feature."""

    def around(centres: list[Real]) -> set[Real]:
        marks = sorted({low, high, mode, *breaks, *centres})
        gaps = [each for each in zip(marks, marks[1:], marks[2:], strict=False) if each[1] in centres]
        return {y for left, centre, right in gaps for y in _geometric_grid(integrand, centre, left, right)}

    cuts = {low, high, mode, *breaks} | around([mode, *breaks])
    # A steep f moves the mass far from the mode, perhaps into one narrow peak.
    off_breaks = sorted(cuts - {*breaks})
    peaks = [
        y
        for y in dips(lambda y: -abs(integrand(y)), off_breaks, 2.0**-30, steep=True)
        if all(abs(y - other) > 2.0**-28 for other in breaks)
    ]
    spans = list(pairwise(sorted(cuts | {*peaks} | around(peaks))))
    # With every peak at a cut, a span is no higher than its ends.
    areas = {
        (left, right): sorted((right - left) * abs(integrand(end)) for end in (left, right))
        for left, right in spans
        if left not in breaks and right not in breaks
    }
    negligible = NEGLIGIBLE * max((least for least, _ in areas.values()), default=0)
    return [span for span in spans if span not in areas or areas[span][1] >= negligible]


def _logit_density(context: Real, a: Fraction, b: Fraction) -> Function:
    """theta^a (1 - theta)^b / B(a, b)"""
    first, second = (context.fdiv(*shape.as_integer_ratio()) for shape in (a, b))
    total = first + second
    with context.workprec(140):
        log_beta = context.loggamma(first) + context.loggamma(second) - context.loggamma(total)

    def density(y: Real) -> Real:
        with context.workprec(140):
            leading = first * y if y < 0 else -second * y
            return context.exp(leading - total * context.ln(1 + context.exp(-abs(y))) - log_beta)

    return density


def _check_integrable(f: Function, y: Real) -> None:
    """|f| must grow more slowly than 1 / distance."""
    for side in (-1, 1):
        far, near = (abs(f(y + side * distance)) * distance for distance in (2.0**-64, 2.0**-128))
        if far and near > far / 2:
            raise _divergence(y)


def _check_digits(f: Expression, y: Real) -> None:
    """Past DEEPEST_EXACT, a function such as 1 - theta**2 cancels to nothing."""
    rounded, exact = of_logit(f)(y), of_logit(f, int(abs(y)))(y)
    if not abs(rounded - exact) <= TOLERANCE * abs(exact):
        raise HyptoolError(
            worded(
                "it loses its digits near theta = {}, where the posterior is piled up. Raise `prior`.",
                _place(y),
            )
        )


def _end(integrand: Function, side: int, landmarks: list[Real]) -> Real:
    """A y past which the integrand has died away. Near an end, it goes as exp(-rate |y|) if it converges."""
    depth = landmarks[0].context.mpf(max(256, *(1 + side * y for y in landmarks)))
    while depth < DEEPEST:
        if abs(integrand(2 * side * depth)) <= 1e-10 * abs(integrand(side * depth)):
            return 2 * side * depth
        depth *= 2
    raise _divergence(side * depth)


def _geometric_grid(integrand: Function, centre: Real, low: Real, high: Real) -> Iterator[Real]:
    """Cuts ever further from the centre, starting where the integrand first changes: none can miss it."""
    for side in (-1, 1):
        distance = 2.0**-42
        start, moved = integrand(centre + side * distance), False
        while low < (y := centre + side * (distance := 4 * distance)) < high:
            moved = moved or abs(integrand(y) - start) > abs(start) / 20
            if moved:
                yield y


def _integrate(integrand: Function, spans: list[tuple[Real, Real]], most_panels: int) -> Real:
    """Gauss-Legendre panels; the one with the largest error is halved until the total is vouched for."""
    context = spans[0][0].context

    def panel(left: Real, right: Real) -> tuple[Real, Real, Real, Real]:
        centre, half = (left + right) / 2, (right - left) / 2
        values = [integrand(centre + half * node) for node in NODES.tolist()]
        scale = max(map(abs, values)) or context.one
        scaled = np.array([float(value / scale) for value in values])
        error, area = float(abs(LAST_COEFFICIENTS @ scaled).sum()), math.fsum(WEIGHTS * scaled)
        return -half * scale * error, left, right, half * scale * area

    if len(spans) > most_panels:
        raise HyptoolError("it jumps or bends at too many points. Simplify it.")
    panels = sorted(panel(*span) for span in spans)
    while -panels[0][0] > TOLERANCE * (mass := context.fsum((each[3] for each in panels), absolute=True)):
        _, left, right, _ = heapq.heappop(panels)
        if len(panels) > most_panels or right - left < 2.0**-140:
            raise HyptoolError(
                f"its expectation converges too slowly near theta = {_place(left)} to vouch for a number."
            )
        heapq.heappush(panels, panel(left, (left + right) / 2))
        heapq.heappush(panels, panel((left + right) / 2, right))
    total = context.fsum(each[3] for each in panels)
    if abs(total) <= 1e-14 * mass:  # the positive and negative parts cancel
        return context.zero
    return context.mpf(context.nstr(total, max(1, 14 + int(context.log10(abs(total) / mass)))))


def _as_float(value: Real) -> float:
    if not value or 1e-307 < abs(value) < 1e307:
        return float(value)
    log = float(value.context.ln(abs(value)))
    if value < 0 or abs(log) > 1e17:
        raise HyptoolError("its value is beyond the range of numbers that can be written. Rescale it.")
    return Positive.from_log(log)


def _place(y: Real) -> str:
    return f"{1 / (1 + math.exp(-y)):.6g}" if abs(y) < 30 else str(int(y > 0))


def _divergence(y: Real) -> HyptoolError:
    return HyptoolError(
        f"its expectation diverges near theta = {_place(y)}, or converges too slowly to compute. "
        "Bound the function with min or max."
    )

"""Where a function of theta may jump, bend or blow up, on the scale y = logit(theta)."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise

from hyptool.errors import HyptoolError
from hyptool.estimation.expression import Real, troubles, value_of
from hyptool.numerics.expressions import Expression

Function = Callable[[Real], Real]

ROOT_WIDTH = 2.0**-170
DEEPEST_EXACT = 2048  # out to this |y|, working precision grows to keep the digits of 1 - theta**2
MOST_BREAKS = 100
SEARCH_GRID = sorted(
    [math.log(k / (64 - k)) for k in range(1, 64)]
    + [side * 5 * (DEEPEST_EXACT / 5) ** (k / 12) for side in (-1, 1) for k in range(13)]
)
CLOSE_BY = [2.0**-k for k in (*range(4, 40), 140)]


def of_logit(f: Expression, exact_to: int = DEEPEST_EXACT) -> Function:
    """f as a function of y."""

    def value(y: Real) -> Real:
        context = y.context
        with context.extraprec(int(min(abs(y), exact_to) / math.log(2))):
            odds = context.exp(-abs(y))
            nearer = odds / (1 + odds)
            return value_of(f, nearer if y < 0 else context.fsub(1, nearer, exact=True))

    return value


def find_breaks(f: Expression, context: Real) -> list[Real]:
    """Where f may not be smooth: the zeros of its troubles, and the points where they come near zero."""
    grid = [context.mpf(y) for y in SEARCH_GRID]
    found: list[Real] = []

    def keep(y: Real) -> None:
        if all(abs(y - other) > 2**20 * ROOT_WIDTH for other in found):
            found.append(y)
        if len(found) > MOST_BREAKS:
            raise HyptoolError(f"it jumps or bends at more than {MOST_BREAKS} points. Simplify it.")

    for trouble in troubles(f):
        g, searched, around = cache(_without_noise(of_logit(trouble))), -1, set(grid)
        around |= {y + side * 2.0**-140 for y in found for side in (-1, 1)}
        while searched < len(found):  # one zero may hide others close by
            searched, points = len(found), sorted(around)
            nearest = list(dips(lambda y, g=g: abs(g(y)), points, ROOT_WIDTH))  # type: ignore[misc]
            for left, right in pairwise(sorted(points + nearest)):
                if _sign(g(left)) != _sign(g(right)):
                    keep(_bisect(g, left, right))
            for y in nearest:
                keep(y)
            around |= {y + side * step for y in found[searched:] for side in (-1, 1) for step in CLOSE_BY}
    return found


def _without_noise(g: Function) -> Function:
    """What only rounding keeps from zero, as in theta * 0.1 * 10 - theta, changes with the precision."""

    def value(y: Real) -> Real:
        rough = g(y)
        if not 0 < abs(rough) < ROOT_WIDTH**1.5:
            return rough
        with y.context.extraprec(64):
            return rough if abs(g(y) - rough) < abs(rough) / 2 else y.context.zero

    return value


def _sign(value: Real) -> tuple[bool, bool]:
    return value > 0, value < 0


def _bisect(g: Function, left: Real, right: Real) -> Real:
    sign = _sign(g(left))
    while right - left > ROOT_WIDTH:
        middle = (left + right) / 2
        left, right = (middle, right) if _sign(g(middle)) == sign else (left, middle)
    return left


def dips(g: Function, points: list[Real], width: float, steep: bool = False) -> Iterator[Real]:
    """The local minima that the points bracket, by golden section. `steep`: only those well below zero."""
    for left, best, right in zip(points, points[1:], points[2:], strict=False):
        beside = min(g(left), g(right))
        if g(best) < (2 * beside if steep else beside * (1 - 1e-12)):
            while right - left > width:
                trial = best + 0.382 * ((right if right - best > best - left else left) - best)
                if g(trial) < g(best):
                    best, trial = trial, best
                left, right = (trial, right) if trial < best else (left, trial)
            yield best

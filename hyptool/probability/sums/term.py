"""One term of a sum: y = score(X), `count` times over, given that it is finite."""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import EPSILON, Array, distinct, quietly, real
from hyptool.probability.logspace import log_complement, log_sum
from hyptool.probability.score import Score
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, MIDDLE, Panels, panels, quartered, roughness

MOST_OUTCOMES = 1 << 21
MOST_PANELS, MOST_ADDED = 30_000, 4000  # for the law itself, and besides those for one tilt
DEPTHS = ((-3000, 1 << 12), (-700, 1 << 15), (-120, 1 << 18), (-60, MOST_OUTCOMES))  # log tail, outcomes
NOTHING = real([])


class Points(NamedTuple):
    y: Array = NOTHING
    log_w: Array = NOTHING
    noise: Array = NOTHING  # how far the true y may lie from this one

    def rows(self, chosen: Array) -> "Points":
        return Points(*(column[chosen] for column in self))


def joined(*parts: Points) -> Points:
    return Points(*map(np.concatenate, zip(Points(), *parts, strict=True)))


def flattened(mesh: Panels) -> Points:
    return Points(mesh.y.ravel(), mesh.log_w.ravel(), np.repeat(mesh.noise, mesh.y.shape[1]))


class Term:
    """`atoms` are values with a probability of their own. `lumps` stand for what lies past the last
    panel or listed outcome. Weights are those of X, so they add up to `log_finite`."""

    @quietly
    def __init__(self, score: Score, law: Distribution, count: int) -> None:
        self.score, self.law, self.count = score, law, count
        self.whole = True  # not just a part of the law
        self.open_ends: set[int] = set()  # the signs of the directions in which y runs on past all points
        if law.discrete:
            atoms, lumps, self.mesh = *self._outcomes(), panels(score, law, NOTHING, NOTHING, NOTHING)
        else:
            atoms, lumps, self.mesh = self._stretches()
        infinite = joined(atoms, lumps)
        self.log_infinite = float(log_sum(np.append(infinite.log_w[np.isinf(infinite.y)], -np.inf)))
        self.atoms, self.lumps = (
            part.rows(np.isfinite(part.y) & (part.log_w > -np.inf)) for part in (atoms, lumps)
        )
        self.continuous = bool(len(self.mesh.low))
        while self.refine(1, 0.0, math.inf):
            if len(self.mesh.low) > MOST_PANELS:
                raise HyptoolError(
                    f"the density of {law.text} is too irregular to integrate. Use a named family."
                )
        self._first_mesh = self.mesh
        self.log_finite = float(
            log_complement(real(self.log_infinite))
            if self.log_infinite < -1
            else log_sum(np.append(self.points().log_w, -np.inf))
        )

    def _evaluated(self, x: Array, log_w: Array) -> Points:
        y, noise = np.broadcast_arrays(*self.score.evaluate(x))
        return Points(y, log_w, np.where(np.isfinite(y), noise + EPSILON * np.abs(y), 0))

    def _outcomes(self) -> tuple[Points, Points]:
        listed = [self.score.outcomes.atoms, *map(_likely_outcomes, self.score.outcomes.ranges)]
        x = distinct(*listed)
        atoms = self._evaluated(x, self.law.log_density(x))
        # Each run of outcomes that was left out is lumped at an end of it.
        low, high = np.append(-np.inf, x), np.append(x, np.inf)
        gaps = self.score.outcomes.after(low) < high
        low, high = low[gaps], high[gaps]
        edge = np.where(low > -np.inf, self.score.outcomes.after(low), high - 1)
        lumps = self._evaluated(edge, self.law.log_between(low, np.nextafter(high, -np.inf)))
        farther = self.score.evaluate(edge + np.where(low > -np.inf, 1, -1) * np.ceil(np.abs(edge) / 8))[0]
        return atoms, self._blurred(lumps, farther, np.isinf(high - low))

    def _blurred(self, lumps: Points, farther: Array, outermost: Array) -> Points:
        drift = np.nan_to_num(farther - lumps.y, nan=0.0, posinf=0.0, neginf=0.0)
        runs_on = outermost & (np.abs(drift) > 100 * lumps.noise) & (lumps.log_w > -np.inf)
        self.open_ends |= {int(sign) for sign in np.sign(drift[runs_on])}
        return lumps._replace(noise=lumps.noise + np.abs(drift))

    def _stretches(self) -> tuple[Points, Points, Panels]:
        score, law = self.score, self.law
        breaks = distinct(score.outcomes.breaks(), score.left, score.right)
        landmarks = distinct(score.outcomes.landmarks())
        atoms, lumps, edges = [], [], [(NOTHING, NOTHING, NOTHING)]
        masses = law.log_between(breaks[:-1], breaks[1:])
        for (low, high), log_mass in zip(pairwise(breaks), masses, strict=True):
            if log_mass == -np.inf:
                continue
            ends = real([low, high])
            inner = ends + real([1, -1]) * np.maximum(np.abs(np.spacing(ends)), 1e-290 * law.spread)
            x = (
                landmarks[(landmarks > inner[0]) & (landmarks < inner[1])]
                if np.isfinite(inner).all()
                else (landmarks[(landmarks > low) & (landmarks < high)])
            )
            x = distinct(x[:: 1 + min(3, len(x) // 8)], inner[np.isfinite(inner)])
            found = self._evaluated(x, law.log_density(x))
            if score.flat[min(np.searchsorted(score.right[:, 0], high), len(score.flat) - 1), 0]:
                calmest = np.argmin(np.where(np.isnan(found.y), np.inf, found.noise), keepdims=True)
                atoms.append(found.rows(calmest)._replace(log_w=real([log_mass])))
                continue
            usable = np.isfinite(found.y) & np.isfinite(found.log_w) & (np.abs(found.y) < 1e280)
            usable &= (found.noise < 1e-10 * (1 + np.abs(found.y))) | (found.log_w > -1e4)
            x, found = x[usable], found.rows(usable)
            if not len(x):
                continue
            outer = found.rows(np.array([0, -1]))
            outer = outer._replace(log_w=law.log_between(real([low, x[-1]]), real([x[0], high])))
            # Past the last point, y is taken to move on as it did over the last factor of 8.
            behind = np.where(np.isfinite(ends), ends + 8 * (x[[0, -1]] - ends), x[[0, -1]] / 8)
            farther = 2 * outer.y - score.evaluate(np.clip(behind, x[0], x[-1]))[0]
            lumps.append(self._blurred(outer, farther, np.isinf(ends) | (np.abs(farther - outer.y) > 1e-6)))
            middle = x[:-1] / 2 + x[1:] / 2
            anchor = np.where(middle - low < high - middle, low, high)
            edges.append((x[:-1], x[1:], np.where(np.isfinite(anchor), anchor, law.center)))
        mesh = panels(score, law, *map(np.concatenate, zip(*edges, strict=True)))
        return joined(*atoms), joined(*lumps), mesh

    def points(self) -> Points:
        return joined(self.atoms, self.lumps, flattened(self.mesh))

    @cached_property
    @quietly
    def sketch(self) -> Points:
        """All points in the order of y, with weights that add up to 1."""
        points = self.points()
        points = points.rows(np.argsort(points.y))
        return points._replace(log_w=points.log_w - log_sum(points.log_w))

    def quantile(self, sign: int, log_p: float) -> float:
        """Of sign * y: a value with no more than this probability below it."""
        below = self._log_cumulated[sign < 0]
        return float(sign * self.sketch.y[::sign][min(int(np.searchsorted(below, log_p)), len(below) - 1)])

    @cached_property
    def _log_cumulated(self) -> list[Array]:
        return [np.logaddexp.accumulate(self.sketch.log_w[::sign]) for sign in (1, -1)]

    def log_beyond(self, sign: int, value: float) -> float:
        """Roughly log P(sign * y > value)."""
        count = np.searchsorted(-sign * self.sketch.y[::-sign], -value)
        return float(self._log_cumulated[sign > 0][count - 1]) if count else -math.inf

    def extreme(self, sign: int) -> float:
        """The greatest sign * y that is not just rounding."""
        return math.inf if sign in self.open_ends else float(sign * self.edge(sign).y[0])

    def edge(self, sign: int) -> Points:
        return self.sketch.rows(np.argmax(sign * self.sketch.y - self.sketch.noise, keepdims=True))

    def noise_at(self, value: float) -> float:
        """The rounding error of y near this value."""
        place = int(np.searchsorted(self.sketch.y, value))
        return float(self.sketch.noise[max(0, place - 8) : place + 8].min())

    def added_panels(self) -> int:
        return len(self.mesh.low) - len(self._first_mesh.low)

    def split_at(self, sign: int, cap: float, slack: float) -> None:
        """Until no panel that straddles the cap overshoots it by more than `slack`."""
        if self.added_panels() > MOST_ADDED // 2:  # for other thresholds
            self.mesh = self._first_mesh
        for _ in range(100 if self.continuous else 0):
            y = sign * self.mesh.y
            wide = (y.min(axis=1) <= cap) & (y.max(axis=1) > cap + slack + 4 * self.mesh.noise)
            if (
                not (wide := wide & (self.mesh.doubles() > FEWEST_DOUBLES)).any()
                or self.added_panels() > MOST_ADDED
            ):
                break
            self.mesh = quartered(self.score, self.law, self.mesh, wide)

    def greatest(self, sign: int, cap: float) -> float:
        """Of the points' sign * y, up to the cap."""
        y = sign * self.points().y
        return float(y[y <= cap].max(initial=-np.inf))

    def repeated(self, count: int) -> "Term":
        twin = copy(self)
        twin.count = count
        return twin

    def parted(self, value: float) -> list["Term"]:
        """The term given that y is below a turning point, and given that it is above. The panels that
        straddle it go with the side on which less mass lies close to it."""
        y, margin = self.mesh.y, 4 * self.mesh.noise
        below, above = y.max(axis=1) <= value + margin, y.min(axis=1) >= value - margin
        nearness = np.where(
            below != above, log_sum(self.mesh.log_w.T) - np.log(np.abs(y - value).max(axis=1)), -np.inf
        )
        sign = 1 if below[nearness.argmax()] else -1  # at a peak of y, the mass lies below it
        near = below if sign > 0 else above

        def is_near(points: Points) -> Array:
            return np.asarray(sign * (points.y - value) <= np.minimum(4 * points.noise, 1e-10))

        sides = (
            self._given(near, is_near, self.open_ends - {sign}),
            self._given(~near, lambda points: ~is_near(points), self.open_ends - {-sign}),
        )
        return [side for side in sides if side.log_finite > -np.inf]

    def within(self, low: float, high: float) -> "Term":
        """The term given that y is in this range. A panel goes by its middle node."""

        def inside(y: Array) -> Array:
            return np.asarray((y >= low) & (y <= high))

        return self._given(inside(self.mesh.y[:, MIDDLE]), lambda points: inside(points.y), set())

    def _given(self, rows: Array, holds: Callable[[Points], Array], open_ends: set[int]) -> "Term":
        part = copy(self)
        for cached in ("sketch", "_log_cumulated"):
            vars(part).pop(cached, None)
        part.mesh = part._first_mesh = self.mesh.rows(rows)
        part.atoms, part.lumps = (points.rows(holds(points)) for points in (self.atoms, self.lumps))
        part.whole, part.continuous, part.open_ends = False, bool(rows.any()), open_ends
        part.log_finite = float(log_sum(np.append(part.points().log_w, -np.inf)))
        return part

    @quietly
    def refine(self, sign: int, tilt: float, cap: float) -> bool:
        """Split the panels that are too rough under the weight exp(tilt sign y), up to sign y = cap.

        Says whether any was split.
        """
        if not self.continuous:
            return False
        mesh, y = self.mesh, sign * self.mesh.y
        kept = y.min(axis=1) <= cap
        fixed = joined(self.atoms, self.lumps)
        tilted = np.where(kept[:, None], mesh.log_w + tilt * y, -np.inf)
        others = (fixed.log_w + tilt * sign * fixed.y)[sign * fixed.y <= cap]
        top = max(tilted.max(), others.max(initial=-np.inf))
        weights, tolerance = np.exp(tilted - top), max(1e-13 / math.sqrt(self.count), 1e-17)
        shares = weights.sum(axis=1)
        rough = roughness(mesh, weights, tilt * mesh.noise) > tolerance * shares.sum()
        if not kept.all():  # the mass past the cap counts in full, untilted
            beyond = mesh.log_w[~kept].max()
            if (beyond - top + tilt * cap) > -60:
                weights = np.where(kept[:, None], 0, np.exp(mesh.log_w - beyond))
                rough |= roughness(mesh, weights, real(0)) > 1e-13 * weights.sum()
        rough &= mesh.doubles() > FEWEST_DOUBLES
        if rough.any():
            self.mesh = quartered(self.score, self.law, mesh, rough)
        return bool(rough.any())

    @quietly
    def log_smooth_tail(self, sign: int, values: Array) -> Array:
        """log P(sign * y > value, and y is not an atom), from the law's own tails."""
        cuts = self.score.cuts(sign * values)
        low, high = (self.score.above if sign > 0 else self.score.below)(cuts)
        moving = ~self.score.flat[:, 0]
        return real(log_sum(self.law.log_between(low[moving], high[moving])) - self.log_finite)


def _likely_outcomes(law: Distribution) -> Array:
    """As deep into the tails as a short list allows."""
    center = np.floor(law.center)
    steps = distinct(np.floor(np.geomspace(1, MOST_OUTCOMES, 150)))
    below, above = law.log_tails(center - steps - 1)[0], law.log_tails(center + steps)[1]
    for depth, most in DEPTHS:
        down, up = (steps[np.append(tail[:-1] < depth, True).argmax()] for tail in (below, above))
        if down + up <= most:
            break
    else:
        if law.spread * 50 > MOST_OUTCOMES:
            raise HyptoolError(
                f"{law.text or 'the law'} has too many likely outcomes to sum over. "
                "Use a continuous law in its place, such as normal or exponential."
            )
        down, up = np.minimum([down, up], MOST_OUTCOMES // 2)
    first, last = np.clip(real([center - down, center + up]), *law.support)
    return np.arange(float(first), float(last) + 1)

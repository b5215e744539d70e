"""Exponential tilting, which makes a far tail of a sum as easy to compute as its middle.

Weighting each term's law by exp(tilt y) moves the mean of the sum to a threshold in its upper tail. The tilt
that does so is the saddle point. A heavy tail has no moment generating function, so each term is first
truncated from above. Throughout, y is the term's value times `sign`: with -1, a lower tail is an upper one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.atoms import Atoms, concatenated
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.mesh import MIDDLE, NODES, subdivided
from hyptool.probability.sums.term import MOST_ADDED, Term
from hyptool.probability.sums.truncation import Truncation, log_mgf
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined

DAMPING = 4  # keeps the tilt above about 2 / sd, so that the tilted tail function dies away on both sides
SADDLE_TOLERANCE = 0.2  # in sds of the tilted sum; any tilt near the saddle point serves
MOST_NEWTON_STEPS = 120
MOST_REFINEMENTS = 30  # of the tilt, and of one term's panels for each tilt
NEGLIGIBLE_WEIGHT = 1e-19  # over all copies of a term; a lighter point or panel is dropped
LIGHT_PANEL = 1e-16  # over all copies of a term; a lighter panel is not subdivided
STEPS_PER_PANEL = 4  # the most grid steps that y may cross within one panel
MOST_PANELS_FOR_FREQUENCY = 1 << 13  # for the transform at one frequency


class TiltedTerm(NamedTuple):
    """One copy of a term, truncated and tilted.

    The values of `atoms`, `remainders` and `nodes` are measured from `mean`, and all their weights together
    add up to 1. The nodes and the remainders make up the smooth part of the law.
    """

    term: Term
    mean: float  # of y under the tilted law
    log_mgf: float  # log E[exp(tilt (y - mean)); y is not truncated], under the original law
    log_truncated: float  # log P(y is truncated), under the original law
    log_truncated_smooth: float  # log P(y is truncated and is not an atom)
    rounding_error: float  # the mean rounding error of y under the tilted law
    atoms: Atoms
    remainders: Atoms  # a point for each stretch beyond the panels or the listed outcomes
    nodes: Atoms  # of the quadrature panels, one panel after another

    def values(self) -> Atoms:
        return concatenated([self.atoms, self.remainders, self.nodes])

    def smooth_mass(self) -> float:
        return self.nodes.mass() + self.remainders.mass()

    def _smooth_part(self, y_range: float, most_panels: int) -> Atoms:
        """Return the smooth part, on panels over which y changes by about `y_range` at most."""
        y, w = (column.reshape(-1, len(NODES)) for column in self.nodes)
        y, w = subdivided(y, w, y_range, LIGHT_PANEL / self.term.count, most_panels)
        return Atoms(np.append(y, self.remainders.y), np.append(w, self.remainders.w))

    def _smooth_part_for(self, grid: FourierGrid) -> Atoms:
        return self._smooth_part(STEPS_PER_PANEL * grid.step, max(grid.size // 2, MOST_PANELS_FOR_FREQUENCY))

    def modulus_at(self, frequency: float) -> float:
        """Return the modulus of the characteristic function at one frequency, by direct summation."""
        smooth = self._smooth_part(math.pi / frequency, MOST_PANELS_FOR_FREQUENCY)
        y, w = concatenated([self.atoms, smooth])
        return min(float(np.abs(np.sum(w * np.exp(1j * frequency * y)))), 1.0)

    def points_for(self, grid: FourierGrid) -> Atoms:
        """Return the whole law, on panels that are narrow enough for the grid."""
        return concatenated([self.atoms, self._smooth_part_for(grid)])

    def deviations(self, grid: FourierGrid) -> tuple[Array, Array]:
        """Return the Fourier transforms of the atoms and of the smooth part, each less its total weight."""

        def deviation(part: Atoms) -> Array:
            return grid.deviation(part.y, part.w) if len(part.y) else np.zeros(1, complex)

        return deviation(self.atoms), deviation(self._smooth_part_for(grid))

    def within(self, low: float, high: float) -> "TiltedTerm":
        """Return the part with low <= y <= high, whose weights add up to less than 1.

        A panel is in or out with its middle node, as in `Term.within`.
        """

        def inside(y: Array) -> Array:
            return np.asarray((y >= low - self.mean) & (y <= high - self.mean))

        panel_middles = np.repeat(self.nodes.y[MIDDLE :: len(NODES)], len(NODES))
        return self._replace(
            atoms=self.atoms.rows(inside(self.atoms.y)),
            remainders=self.remainders.rows(inside(self.remainders.y)),
            nodes=self.nodes.rows(inside(panel_middles)),
        )


def refined_saddle_point(
    terms: Sequence[Term], sign: int, truncations: Sequence[Truncation], target: float, start: float
) -> float | None:
    """Return the saddle point for the threshold `target`, and refine the terms' panels to suit it.

    Refining moves the saddle point, so the two alternate until no panel needs a split. `start` is a first
    guess at the tilt. The result is None if a term would need too many panels.
    """
    tilt = start
    for _ in range(MOST_REFINEMENTS):
        tilt = _saddle_point(terms, sign, truncations, target, tilt)
        any_refined = False
        for term, truncation in zip(terms, truncations, strict=True):
            for _ in range(MOST_REFINEMENTS):
                if not term.refine(sign, tilt, truncation.at):
                    break
                if term.added_panels() > MOST_ADDED:
                    return None
                any_refined = True
        if not any_refined:
            return tilt
    return None


def _truncated_points(term: Term, sign: int, truncation: Truncation) -> WeightedPoints:
    points = term.points()
    return points._replace(y=sign * points.y).rows(sign * points.y <= truncation.at)


@ignore_float_errors
def _saddle_point(
    terms: Sequence[Term], sign: int, truncations: Sequence[Truncation], target: float, start: float
) -> float:
    """Return the tilt at which the mean of the tilted sum is about target + DAMPING / tilt.

    The method is Newton's, with bisection as a safeguard.
    """
    parts = [_truncated_points(term, sign, each) for term, each in zip(terms, truncations, strict=True)]
    # The points of all terms stand in one array, and `reduceat` reduces each term's share of it.
    y, log_w, _ = joined(*parts)
    sizes = [len(part.y) for part in parts]
    starts = np.cumsum([0, *sizes[:-1]])
    counts = as_floats([term.count for term in terms])
    low, high, tilt = 0.0, math.inf, start
    for step in range(MOST_NEWTON_STEPS):
        log_tilted = log_w + tilt * y
        w = np.exp(log_tilted - np.repeat(np.maximum.reduceat(log_tilted, starts), sizes))
        w /= np.repeat(np.add.reduceat(w, starts), sizes)
        means = np.add.reduceat(w * y, starts)
        # The equation's residual and its derivative, times tilt and tilt^2 so that they have no unit.
        residual = tilt * (float(counts @ means) - target) - DAMPING
        squares = np.where(w > 0, w * (tilt * (y - np.repeat(means, sizes))) ** 2, 0)
        derivative = float(counts @ np.add.reduceat(squares, starts)) + DAMPING
        if abs(residual) < SADDLE_TOLERANCE * math.sqrt(derivative) < math.inf:
            break
        if residual < 0:
            low = tilt
        else:
            high = tilt
        if high < low * (1 + 1e-9) or not 1e-300 < tilt < 1e300:
            break
        tilt *= 1 - residual / derivative
        converges_slowly = step > 4 and step % 2 == 1  # from then on, every other step bisects
        if converges_slowly or not low < tilt < high:
            tilt = _bisected(low, high, step)
    return tilt


def _bisected(low: float, high: float, step: int) -> float:
    """Return the geometric mean of a bracket's ends. Towards an end at 0 or inf, take ever longer steps."""
    factor = 4.0 ** min(1 + step // 2, 20)
    if low == 0:
        return high / factor
    if high == math.inf:
        return low * factor
    return float(low**0.5 * high**0.5)


@ignore_float_errors
def tilted(term: Term, sign: int, tilt: float, truncation: Truncation) -> TiltedTerm:
    """Return the law of y = sign * (the term's value), truncated and then weighted by exp(tilt y)."""
    parts = term.atoms, term.remainders, flattened(term.mesh)
    y, log_w, rounding_errors = joined(*parts)
    y, log_w = sign * y, log_w - log_sum(log_w)
    part_of_point = np.repeat(np.arange(3), [len(part.y) for part in parts])
    is_atom, is_remainder, is_node = (part_of_point == index for index in range(3))

    # Truncate. A panel stays whole if any of its nodes is within the limit.
    kept = y <= truncation.at
    kept_panels = (sign * term.mesh.y).min(axis=1, initial=np.inf) <= truncation.at
    kept[is_node] = np.repeat(kept_panels, len(NODES))
    log_past_limit = float(log_sum(log_w[~kept]))
    log_smooth_past_limit = float(log_sum(log_w[~kept & ~is_atom]))
    # The complement of a small probability is the more accurate.
    log_kept = math.log1p(-math.exp(log_past_limit)) if log_past_limit < -1 else float(log_sum(log_w[kept]))

    # Tilt. The mean is taken about the mode, so that a large y costs no digits.
    log_tilted = np.where(kept, log_w + tilt * y, -np.inf)
    relative_w = np.exp(log_tilted - log_tilted.max())
    mode = y[log_tilted.argmax()]
    mean = float(mode + relative_w @ np.where(kept, y - mode, 0) / relative_w.sum())
    log_normaliser = float(log_mgf(tilt * (y[kept] - mean), log_w[kept])) + log_kept
    w = np.where(kept, np.exp(log_w + tilt * (y - mean) - log_normaliser), 0)

    # Drop what has become negligible, again by whole panels.
    negligible = NEGLIGIBLE_WEIGHT / term.count
    matters = w > negligible
    panel_weights = w[is_node].reshape(term.mesh.y.shape).sum(axis=1)
    matters[is_node] = np.repeat(panel_weights > negligible, len(NODES))
    centered = Atoms(y - mean, w)
    return TiltedTerm(
        term,
        mean,
        log_mgf=log_normaliser,
        log_truncated=log_past_limit,
        log_truncated_smooth=log_smooth_past_limit,
        rounding_error=float(w[matters] @ rounding_errors[matters]),
        atoms=centered.rows(matters & is_atom),
        remainders=centered.rows(matters & is_remainder),
        nodes=centered.rows(matters & is_node),
    )

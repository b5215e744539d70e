"""Exponential tilting: the weight exp(tilt y) moves the bulk of a sum to a threshold in its upper tail."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.atoms import Atoms
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.mesh import MIDDLE, NODES, finely
from hyptool.probability.sums.term import MOST_ADDED, Term
from hyptool.probability.sums.truncation import Cap, log_mgf
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined

DAMPING = 4  # keeps the tilt above 2 / sd, so that the tilted tail function dies away on both sides


class Tilted(NamedTuple):
    """A term under its cap and tilted. Values are measured from `mean`, and weights add up to 1."""

    term: Term
    mean: float
    log_mgf: float  # log E[exp(tilt (y - mean)); y is under the cap]
    log_capped: float  # of the chance that y is over the cap
    log_capped_smooth: float  # and is not an atom
    noise: float
    atoms: Atoms
    lumps: Atoms
    nodes: Atoms

    def values(self) -> Atoms:
        return Atoms(*map(np.concatenate, zip(self.atoms, self.lumps, self.nodes, strict=True)))

    def smooth_mass(self) -> float:
        return self.nodes.mass() + self.lumps.mass()

    def _smooth(self, reach: float, most: int = 1 << 13) -> Atoms:
        """All but the atoms, on panels no wider than `reach`."""
        y, w = (each.reshape(-1, len(NODES)) for each in self.nodes)
        y, w = finely(y, w, reach, 1e-16 / self.term.count, most)
        return Atoms(np.append(y, self.lumps.y), np.append(w, self.lumps.w))

    def size_at(self, frequency: float) -> float:
        """Of the transform of one copy."""
        y, w = map(np.concatenate, zip(self.atoms, self._smooth(math.pi / frequency), strict=True))
        return min(float(np.abs(np.sum(w * np.exp(1j * frequency * y)))), 1.0)

    def _smooth_for(self, grid: FourierGrid) -> Atoms:
        return self._smooth(4 * grid.step, max(grid.size, 1 << 14) // 2)

    def points_for(self, grid: FourierGrid) -> Atoms:
        """The whole law, on panels that are narrow enough for the grid."""
        return Atoms(*map(np.concatenate, zip(self.atoms, self._smooth_for(grid), strict=True)))

    def deviations(self, grid: FourierGrid) -> tuple[Array, Array]:
        """`Grid.deviation` of the atoms, and of the rest."""
        smooth = self._smooth_for(grid)
        atomic, rest = (
            grid.deviation(*each) if len(each.y) else np.zeros(1, complex) for each in (self.atoms, smooth)
        )
        return atomic, rest

    def within(self, low: float, high: float) -> "Tilted":
        """The part that `Term.within` keeps, for a range of sign * y. Its weights add up to less than 1."""

        def kept(part: Atoms, y: Array) -> Atoms:
            inside = (y >= low - self.mean) & (y <= high - self.mean)
            return Atoms(part.y[inside], part.w[inside])

        middles = np.repeat(self.nodes.y[MIDDLE :: len(NODES)], len(NODES))
        atoms, lumps = (kept(part, part.y) for part in (self.atoms, self.lumps))
        return self._replace(atoms=atoms, lumps=lumps, nodes=kept(self.nodes, middles))


def _under_cap(term: Term, sign: int, cap: Cap) -> WeightedPoints:
    points = term.points()
    return points._replace(y=sign * points.y).rows(sign * points.y <= cap.at)


@ignore_float_errors
def saddle(terms: Sequence[Term], sign: int, caps: Sequence[Cap], target: float, start: float) -> float:
    """The tilt at which the mean of the sum is target + DAMPING / tilt, by guarded Newton steps."""
    parts = [_under_cap(term, sign, cap) for term, cap in zip(terms, caps, strict=True)]
    y, log_w, _ = joined(*parts)
    sizes, counts = [len(part.y) for part in parts], as_floats([term.count for term in terms])
    first = np.cumsum([0, *sizes[:-1]])
    low, high, tilt = 0.0, math.inf, start
    for step in range(120):
        logs = log_w + tilt * y
        w = np.exp(logs - np.repeat(np.maximum.reduceat(logs, first), sizes))
        w /= np.repeat(np.add.reduceat(w, first), sizes)
        means = np.add.reduceat(w * y, first)
        spread = np.where(w > 0, w * (tilt * (y - np.repeat(means, sizes))) ** 2, 0)
        variance = float(counts @ np.add.reduceat(spread, first)) + DAMPING
        excess = tilt * (float(counts @ means) - target) - DAMPING
        if abs(excess) < 0.2 * math.sqrt(variance) < math.inf:
            break
        low, high = (tilt, high) if excess < 0 else (low, tilt)
        if high < low * (1 + 1e-9) or not 1e-300 < tilt < 1e300:
            break
        guess = tilt * (1 - excess / variance)
        if not low < guess < high or (step % 2 and step > 4):
            leap = 4.0 ** min(1 + step // 2, 20)
            guess = high / leap if not low else low * leap if high == math.inf else low**0.5 * high**0.5
        tilt = guess
    return tilt


def settled_tilt(
    terms: Sequence[Term], sign: int, caps: Sequence[Cap], target: float, start: float
) -> float | None:
    """The saddle, once every term's panels are fine enough for it. None if they never are."""
    tilt = start
    for _ in range(30):
        tilt, rounds = saddle(terms, sign, caps, target, tilt), 0
        for term, cap in zip(terms, caps, strict=True):
            for _ in range(30):
                if not term.refine(sign, tilt, cap.at):
                    break
                if term.added_panels() > MOST_ADDED:
                    return None
                rounds += 1
        if not rounds:
            return tilt
    return None


@ignore_float_errors
def tilted(term: Term, sign: int, tilt: float, cap: Cap) -> Tilted:
    under = (sign * term.mesh.y).min(axis=1, initial=np.inf) <= cap.at
    atoms, lumps, nodes = term.atoms, term.lumps, flattened(term.mesh)
    y, log_w, noise = joined(atoms, lumps, nodes)
    y, log_w = sign * y, log_w - log_sum(log_w)
    kinds = np.repeat(np.arange(3), [len(part.y) for part in (atoms, lumps, nodes)])
    kept = y <= cap.at
    kept[kinds == 2] = np.repeat(under, term.mesh.y.shape[1])
    log_capped, log_capped_smooth = (float(log_sum(log_w[over])) for over in (~kept, ~kept & (kinds > 0)))
    logs = np.where(kept, log_w + tilt * y, -np.inf)
    shares, peak = np.exp(logs - logs.max()), y[logs.argmax()]
    mean = float(peak + shares @ np.where(kept, y - peak, 0) / shares.sum())
    log_kept = math.log1p(-math.exp(log_capped)) if log_capped < -1 else float(log_sum(log_w[kept]))
    log_m = float(log_mgf(tilt * (y[kept] - mean), log_w[kept])) + log_kept
    w = np.where(kept, np.exp(log_w + tilt * (y - mean) - log_m), 0)
    floor = 1e-19 / term.count
    used = w[kinds == 2].reshape(term.mesh.y.shape).sum(axis=1) > floor
    matters = w > floor
    matters[kinds == 2] = np.repeat(used, term.mesh.y.shape[1])
    parts = (Atoms(y[chosen] - mean, w[chosen]) for chosen in (matters & (kinds == k) for k in range(3)))
    blur = float(w[matters] @ noise[matters])
    return Tilted(term, mean, log_m, log_capped, log_capped_smooth, blur, *parts)

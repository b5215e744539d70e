"""The upper tail of a sum near one threshold.

With the tilted sum measured from its mean, P(S > t) = P(a term is over its cap) + M exp(-tilt t) G(t),
where the damped tail G(t) = E[exp(-tilt (S - t)); S > t] is not small. G has three parts:
sums of atoms alone, which are enumerated; atoms plus one continuous value, from that law's own tails;
and the rest, whose transform is inverted through a smooth filter. The filter errs only near a
singularity, and halving its band shows by how much.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.probability.llr.piecewise import ClosedForm
from hyptool.probability.sums.atoms import EMPTY, Atoms, added, merged, repeated
from hyptool.probability.sums.grid import MARGIN, FourierGrid, power
from hyptool.probability.sums.halves import Halves
from hyptool.probability.sums.lattices import NearLattice, heaviest_atom
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.tilted_sum import TiltedSum
from hyptool.probability.sums.tilting import Tilted

QUADRATURE_ERROR = 1e-9  # relative; the panels are split until they are well within it
COMPLETE = 1e-14  # an enumeration that misses less mass than this is exact
COARSE, LARGEST_GRID = 1 << 14, 1 << 20
FEW_ATOMS, MOST_ATOMS = 1 << 13, 1 << 20  # in each half of an enumeration
BAND = 1.4  # frequency times step, past which the filter hides the transform
MOST_NEAR_LATTICE = 1 << 22  # such a list is quick to make, and its atoms are too heavy to invert
MOST_SHIFTS = 1 << 12  # atoms beside one continuous value


class FourierInversion:
    """`size` is that of the grid, and also sets how much is enumerated.

    `core` gives the transform of a part of the tilted sum that is to be left out, atoms and all.
    """

    @ignore_float_errors
    def __init__(
        self, focus: TiltedSum, size: int, tie: float, core: Callable[[FourierGrid], Array] | None = None
    ) -> None:
        self.focus, self.size, self.tie, self.core = focus, size, tie, core
        self.atoms = [(merged(*part.atoms, tie / part.term.count), part.term.count) for part in focus.parts]
        shares = as_floats([1 - part.smooth_mass() for part in focus.parts])
        self.shares = np.where(shares > 0.5, shares, [atoms.mass() for atoms, _ in self.atoms])
        atomic = float(np.prod(self.shares ** as_floats([count for _, count in self.atoms])))
        self.halves: Halves | None = None
        self.complete = self.listable = False
        if atomic > 1e-18 and not core:
            self._enumerate(atomic)
        self.lone, self.shifts = (None, EMPTY) if core else self._lone_term()
        rest = 1.0 - (self.halves.mass if self.halves else 0)
        if self.lone:
            rest -= self.lone.term.count * self.shifts.mass() * self.lone.smooth_mass()
        self.exact = rest < 30 * COMPLETE
        self.floor = max(rest, 0) + 2e-15 if self.exact else 1e-14
        if not self.exact:
            self._invert()
            unseen = [ripple.height for ripple in focus.ripples if ripple.frequency * self.grid.step > BAND]
            self.floor += rest * sum(unseen)
            if not any(part.term.continuous for part in focus.parts):
                self.floor += rest * self._hidden_steps()

    def _enumerate(self, mass: float) -> None:
        """Beside a coarse grid, only what is quick and complete. `listable` says that more would pay."""
        focus, coarse = self.focus, self.size <= COARSE
        log_sums = sum(
            math.lgamma(count + len(atoms.y)) - math.lgamma(count + 1) - math.lgamma(len(atoms.y))
            for atoms, count in self.atoms
        )
        fits = log_sums < 2 * math.log(MOST_ATOMS) + 0.01 and all(count < 4 for _, count in self.atoms)
        most = MOST_ATOMS if fits and mass > 0.999 else max(self.size // 4, focus.budget)
        if self._near_lattice and self._near_lattice.size() <= MOST_NEAR_LATTICE:
            fits, most = True, MOST_NEAR_LATTICE
        most = FEW_ATOMS if coarse else most
        if most not in focus.enumerated:
            focus.enumerated = {most: Halves(self.atoms, self.tie, most, focus.tilt)}
        halves = focus.enumerated[most]
        self.complete = halves.mass > mass * (1 - COMPLETE * 20)
        self.listable = coarse and not self.complete and ((fits and mass > 0.999) or halves.mass > 0.99)
        focus.budget = max(focus.budget, self.listable << 17)
        self.halves = halves if self.complete or not coarse else None

    def _hidden_steps(self) -> float:
        """The error from steps of a discrete sum that are too fine for the grid to show."""
        focus = self.focus
        error = 2 * heaviest_atom(self.atoms) + focus.beyond(BAND / self.grid.step)
        if self._near_lattice:  # its transform revives in full somewhere, perhaps just past the scan
            first_revival = max(2 * math.pi / self._near_lattice.span, focus.scanned)
            error += 1 / (first_revival * focus.sd)
        return error

    @cached_property
    def _near_lattice(self) -> NearLattice | None:
        return NearLattice.of(*self.atoms[0], self.tie) if len(self.atoms) == 1 else None

    def _lone_term(self) -> tuple[Tilted | None, Atoms]:
        """The only term with a density, if so, and all sums of atoms with one copy of it left out."""
        smooth = [part for part in self.focus.parts if len(part.nodes.y)]
        none = None, EMPTY
        if len(smooth) != 1 or not smooth[0].term.whole or (self.focus.enumerated and not self.complete):
            return none
        counts = [part.term.count - (part is smooth[0]) for part in self.focus.parts]
        mass = float(np.prod(self.shares ** as_floats(counts)))
        if mass < 1e-18:
            return none
        cheap = isinstance(smooth[0].term.score, ClosedForm)  # else each shift costs a search for roots
        most = max(MOST_SHIFTS, self.size // 4) if cheap else MOST_SHIFTS
        parts = [
            repeated(atoms, count, self.tie, most)
            for (atoms, _), count in zip(self.atoms, counts, strict=True)
        ]
        shifts = added(parts, self.tie, most)
        return (smooth[0], shifts) if shifts.mass() > mass * (1 - COMPLETE * 20) else none

    def _invert(self) -> None:
        focus = self.focus
        self.grid = grid = FourierGrid(self.size, focus.period / (self.size - MARGIN))
        self._density = self._transform()
        damped = self._density / (focus.tilt * grid.step - 1j * grid.angles)
        self._tail, self._error = grid.inverted(damped)

    def _transform(self) -> Array:
        """Of the tilted sum, less every part of it that is counted in another way."""
        focus, grid = self.focus, self.grid
        everything = atomic = beside = np.ones(1)  # `beside` has atoms and one continuous value
        for part, share in zip(focus.parts, self.shares, strict=True):
            count, (of_atoms, of_rest) = part.term.count, part.deviations(grid)
            everything = everything * power(of_atoms + of_rest, count)
            if self.complete or self.lone:
                others = power(of_atoms + (share - 1), count - (part is self.lone))
                atomic = atomic * others * (of_atoms + share if part is self.lone else 1)
                beside = beside * others * (count * (of_rest + (1 - share)) if part is self.lone else 1)
        if self.complete:
            everything = everything - atomic
        elif self.halves and self.halves.mass:
            everything = everything - self.halves.transform(grid)
        if self.core:
            everything = everything - self.core(grid)
        return everything - beside if self.lone else everything

    @ignore_float_errors
    def tails(self, t: Array) -> SumTails:
        """The error is infinite where this window cannot tell."""
        focus, t = self.focus, self.focus.sign * t
        offset = t - focus.mean
        seen = (offset > focus.low) & (t <= focus.holds_to)
        offset, log_p, log_error = offset[seen], np.zeros(len(t)), np.full(len(t), np.inf)
        damped, error = np.zeros(len(offset)), np.full(len(offset), self.floor)
        if self.halves:
            damped += self.halves.damped_tail(offset)
        if not self.exact:
            inside = offset < focus.high
            damped[inside] += self.grid.interpolated(self._tail, offset[inside])
            cells = np.rint(offset[inside] / self.grid.step).astype(np.int64)
            error[inside] += self._error[cells % self.size]
        log_scale = focus.log_mgf - focus.tilt * offset
        logs = np.logaddexp(log_scale + np.log(np.maximum(damped, 0)), focus.log_capped)
        if self.lone:
            logs = np.logaddexp(logs, self._lone_tail(self.lone, offset))
        rounding = 8 * EPSILON * (abs(focus.log_mgf) + np.abs(focus.tilt * offset) + 30)
        rounding += self.lone.term.law.tail_error + 4e-14 if self.lone else 0
        rounding += 0 if self.exact else QUADRATURE_ERROR
        rounding += focus.tilt * self.tie / 100 if self.halves else 0
        errors = log_scale + np.log(error), logs + np.log(rounding), focus.log_risk
        log_p[seen], log_error[seen] = np.minimum(logs, 0), log_sum(np.stack(np.broadcast_arrays(*errors)))
        return SumTails.of(focus.sign, log_p, log_error, self.exact)

    def log_floor(self, t: float) -> float:
        """Roughly the absolute error that the finest grid would still have, at S = t."""
        focus = self.focus
        return max(
            focus.log_risk, focus.log_mgf - focus.tilt * (focus.sign * t - focus.mean) + math.log(1e-13)
        )

    def _lone_tail(self, lone: Tilted, offset: Array) -> Array:
        focus, (y, w) = self.focus, self.shifts
        log_shifts = np.log(w * lone.term.count) - focus.tilt * y + (focus.log_mgf - lone.log_mgf)
        logs, block = np.empty(len(offset)), max(1, (1 << 15) // len(y))
        searched = not isinstance(lone.term.score, ClosedForm) and len(offset) * len(y) > 1000
        tail = lone.term.tabulated_tail if searched else lone.term.log_smooth_tail
        for start in range(0, len(offset), block):
            needed = offset[start : start + block] + lone.mean - y[:, None]
            tails = tail(focus.sign, needed.ravel()).reshape(needed.shape)
            under_cap = tails + log_complement(np.nan_to_num(lone.log_capped_smooth - tails, nan=0.0))
            logs[start : start + block] = log_sum(log_shifts[:, None] + under_cap)
        return logs

    @cached_property
    def _density_coefficients(self) -> Array:
        return self.grid.coefficients(self._density)

    @ignore_float_errors
    def log_density(self, t: Array) -> Array:
        """Of a sum with no atoms, where `tails` is accurate."""
        offset = self.focus.sign * t - self.focus.mean
        height = np.maximum(self.grid.interpolated(self._density_coefficients, offset) / self.grid.step, 0)
        return as_floats(self.focus.log_mgf - self.focus.tilt * offset + np.log(height))

"""The tails of a sum near one threshold, by Fourier inversion of the tilted sum.

With S and t measured from the tilted mean, and M the moment generating function at the tilt,

    P(S > t) = P(a term exceeds its truncation point) + M exp(-tilt t) G(t).

The damped tail G(t) = E[exp(-tilt (S - t)); S > t], taken under the tilt, is not small near the threshold.
So a small absolute error in G is a small relative error in the tail. G has three parts:

1. Sums of atoms alone are enumerated.
2. Sums of atoms and exactly one continuous value come from the tails of that value's own law.
3. The transform of the rest is inverted by FFT, through a smooth low-pass filter. The filter errs only
   near a singularity, and halving its band shows by how much.

Where part 1 or 2 is too large to enumerate, part 3 includes it. An enumeration lists the sums of two halves
of the terms apart, and pairs them only for a given threshold (meet in the middle).
"""

import logging
import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.probability.llr.piecewise import ClosedForm
from hyptool.probability.sums.atoms import EMPTY, Atoms, added, merged, repeated
from hyptool.probability.sums.grid import MARGIN, FourierGrid, one_plus_to_the
from hyptool.probability.sums.halves import Halves
from hyptool.probability.sums.lattices import NearLattice, heaviest_atom
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.tilted_sum import TiltedSum
from hyptool.probability.sums.tilting import TiltedTerm

COARSE_GRID, MEDIUM_GRID, FINEST_GRID = 1 << 14, 1 << 16, 1 << 20  # points
PASSED_ANGLE = 1.4  # frequency times step, above which the filter hides the transform
QUADRATURE_ERROR = 1e-9  # relative; the panels are split until they are well within it

# Masses under the tilt, and absolute errors of G.
NEGLIGIBLE_MASS = 1e-18
MISSED_SHARE = 2e-13  # an enumeration that misses less than this share of its mass is complete
MASS_NOT_INVERTED = 3e-13  # if parts 1 and 2 leave less than this, the result is exact
ENUMERATION_ROUNDING, FFT_ROUNDING = 2e-15, 1e-14
LEAST_GRID_ERROR = 1e-13  # about the best that any grid achieves

# Limits on the atoms in each half of an enumeration.
FEW_ATOMS = 1 << 13  # beside a coarse grid
PROMISING_ATOMS = 1 << 17  # once a short enumeration has held nearly all the mass
MOST_ATOMS = 1 << 20
MOST_NEAR_LATTICE = 1 << 22  # such atoms are quick to enumerate, and too heavy to invert

NEARLY_DISCRETE = 0.999  # if sums of atoms alone have this much mass, the longest enumeration is worth it
PROMISING_MASS = 0.99  # if a short enumeration holds this much, a longer one may well hold everything
POINTS_PER_ATOM = 4  # otherwise the enumeration grows with the grid, so that neither takes far longer
MOST_COPIES_IN_HALVES = 3  # with more copies of a term, the count of sums says little about the work

# Safety margins of the relative error, chosen to be generous.
ROUNDING_OF_LOGS = 8 * EPSILON  # times the size of the logs that make up the tail,
LEAST_LOG_SIZE = 30  # plus this
LONE_TERM_ROUNDING = 4e-14
SHIFT_PER_TIE = 100  # merging equal atoms is taken to move them by the tie over this

# Part 2.
MOST_SHIFTS = 1 << 12  # sums of atoms beside the continuous value
MOST_UNTABULATED = 1000  # tails that each need a search for roots; more are read from a table
BLOCK = 1 << 15  # tails computed at a time, which bounds memory

logger = logging.getLogger(__name__)


class FourierInversion:
    """The tails of a sum, from `tilted_sum` on a grid of `size` points. A finer grid also enumerates more.

    Sums of atoms within `tie` of each other count as equal. `left_out` returns, on a given grid, the
    transform of a part of the tilted sum that the caller counts itself. There is then no part 1 or 2.
    """

    @ignore_float_errors
    def __init__(
        self,
        tilted_sum: TiltedSum,
        size: int,
        tie: float,
        left_out: Callable[[FourierGrid], Array] | None = None,
    ) -> None:
        logger.debug("inversion on %d grid points", size)
        self.tilted_sum, self.size, self.tie, self.left_out = tilted_sum, size, tie, left_out
        parts = tilted_sum.parts
        self.atoms = [(merged(*part.atoms, tie / part.term.count), part.term.count) for part in parts]
        # P(a copy of each term is an atom). Near 1, the complement has more digits than the sum.
        from_complement = as_floats([1 - part.smooth_mass() for part in parts])
        self.atom_shares = np.where(
            from_complement > 0.5, from_complement, [atoms.mass() for atoms, _ in self.atoms]
        )

        self.enumeration: Halves | None = None  # part 1
        self.complete = False  # whether that holds every sum of atoms
        self.more_atoms_would_pay = False
        self.lone_term: TiltedTerm | None = None  # part 2: the continuous term
        self.shifts = EMPTY  # and the sums of atoms that are added to it
        if not left_out:
            self._enumerate_atoms()
            self.lone_term, self.shifts = self._find_lone_term()

        remaining = 1.0 - (self.enumeration.mass if self.enumeration else 0)
        if self.lone_term:
            remaining -= self.lone_term.term.count * self.shifts.mass() * self.lone_term.smooth_mass()
        self.exact = remaining < MASS_NOT_INVERTED
        if self.exact:
            self.uniform_error = max(remaining, 0) + ENUMERATION_ROUNDING  # of G, at every threshold
        else:
            self.grid = grid = FourierGrid(size, tilted_sum.period / (size - MARGIN))
            self._transform = self._remaining_transform()
            damped_transform = self._transform / (tilted_sum.tilt * grid.step - 1j * grid.angles)
            self._tail_coefficients, self._filter_errors = grid.inverted(damped_transform)
            self.uniform_error = self._error_unseen_by_grid(remaining)

    def _enumerate_atoms(self) -> None:
        """Set up part 1. Beside a coarse grid, it is used only if a short enumeration is complete.

        The tilted sum keeps the enumeration, and the budget for the next, for its inversions on finer grids.
        """
        mass = float(np.prod(self.atom_shares ** as_floats([count for _, count in self.atoms])))
        if not mass > NEGLIGIBLE_MASS:
            return
        tilted_sum, coarse = self.tilted_sum, self.size <= COARSE_GRID
        nearly_discrete = mass > NEARLY_DISCRETE
        if self._near_lattice and self._near_lattice.size() <= MOST_NEAR_LATTICE:
            fits, limit = True, MOST_NEAR_LATTICE
        else:
            fits = self._all_sums_fit()
            limit = (
                MOST_ATOMS
                if fits and nearly_discrete
                else max(self.size // POINTS_PER_ATOM, tilted_sum.atom_budget)
            )
        if coarse:
            limit = FEW_ATOMS
        if limit not in tilted_sum.enumerated:
            tilted_sum.enumerated = {limit: Halves(self.atoms, self.tie, limit, tilted_sum.tilt)}
        enumeration = tilted_sum.enumerated[limit]
        self.complete = enumeration.mass > mass * (1 - MISSED_SHARE)
        if self.complete or not coarse:
            self.enumeration = enumeration
        elif (fits and nearly_discrete) or enumeration.mass > PROMISING_MASS:
            self.more_atoms_would_pay = True
            tilted_sum.atom_budget = max(tilted_sum.atom_budget, PROMISING_ATOMS)

    def _all_sums_fit(self) -> bool:
        """Return whether no term has over three copies, and two halves of MOST_ATOMS can hold all sums."""
        log_multisets = sum(
            math.lgamma(count + len(atoms.y)) - math.lgamma(count + 1) - math.lgamma(len(atoms.y))
            for atoms, count in self.atoms
        )
        log_room = 2 * math.log(MOST_ATOMS) + 0.01  # so that rounding does not turn away an exact fit
        return log_multisets < log_room and all(count <= MOST_COPIES_IN_HALVES for _, count in self.atoms)

    @cached_property
    def _near_lattice(self) -> NearLattice | None:
        return NearLattice.of(*self.atoms[0], self.tie) if len(self.atoms) == 1 else None

    def _find_lone_term(self) -> tuple[TiltedTerm | None, Atoms]:
        """Return the only term with a density, and all sums of atoms with one copy of it left out.

        The term is None if there is no such term, or if these sums or those of part 1 are too many.
        """
        parts = self.tilted_sum.parts
        continuous = [part for part in parts if len(part.nodes.y)]  # those with quadrature nodes
        incomplete = self.tilted_sum.enumerated and not self.complete
        # Part 2 reads the tails of the term's own law, so the term must not be conditioned on a range.
        if len(continuous) != 1 or not continuous[0].term.whole or incomplete:
            return None, EMPTY
        (lone,) = continuous
        counts = [part.term.count - 1 if part is lone else part.term.count for part in parts]
        mass = float(np.prod(self.atom_shares ** as_floats(counts)))
        if mass < NEGLIGIBLE_MASS:
            return None, EMPTY
        closed_form = isinstance(lone.term.statistic, ClosedForm)  # else each shift costs a search for roots
        limit = max(MOST_SHIFTS, self.size // POINTS_PER_ATOM) if closed_form else MOST_SHIFTS
        sums_by_term = [
            repeated(atoms, count, self.tie, limit)
            for (atoms, _), count in zip(self.atoms, counts, strict=True)
        ]
        shifts = added(sums_by_term, self.tie, limit)
        return (lone, shifts) if shifts.mass() > mass * (1 - MISSED_SHARE) else (None, EMPTY)

    def _remaining_transform(self) -> Array:
        """Return the transform of part 3: that of the tilted sum, less all that is counted otherwise."""
        grid = self.grid
        transform = part_1 = part_2 = np.ones(1)
        for part, share in zip(self.tilted_sum.parts, self.atom_shares, strict=True):
            count = part.term.count
            of_atoms, of_density = part.deviations(grid)  # each is a transform less its mass
            transform = transform * one_plus_to_the(of_atoms + of_density, count)
            if part is self.lone_term:
                other_copies = one_plus_to_the(of_atoms + (share - 1), count - 1)
                part_1 = part_1 * other_copies * (of_atoms + share)
                part_2 = part_2 * other_copies * (count * (of_density + (1 - share)))
            elif self.complete or self.lone_term:
                all_copies = one_plus_to_the(of_atoms + (share - 1), count)
                part_1, part_2 = part_1 * all_copies, part_2 * all_copies
        if self.complete:
            transform = transform - part_1
        elif self.enumeration and self.enumeration.mass:
            transform = transform - self.enumeration.transform(grid)
        if self.left_out:
            transform = transform - self.left_out(grid)
        return transform - part_2 if self.lone_term else transform

    def _error_unseen_by_grid(self, inverted_mass: float) -> float:
        """Return the error in G from rounding, and from steps of the law too fine for the grid to show.

        A lattice adds an oscillation to G at each of its harmonics, and those that the filter removes count
        with their full amplitude. A sum with no continuous term also has a step at every atom. That adds an
        estimate: twice the heaviest atom, and what the transform holds above the filter's band.
        """
        tilted_sum, step = self.tilted_sum, self.grid.step
        hidden = [
            each.height for each in tilted_sum.lattice_harmonics if each.frequency * step > PASSED_ANGLE
        ]
        error = FFT_ROUNDING + inverted_mass * sum(hidden)
        if any(part.term.continuous for part in tilted_sum.parts):
            return error
        from_steps = 2 * heaviest_atom(self.atoms) + tilted_sum.error_beyond(PASSED_ANGLE / step)
        if (
            self._near_lattice
        ):  # its transform returns to 1, perhaps just above the frequencies that were examined
            first_harmonic = max(2 * math.pi / self._near_lattice.span, tilted_sum.highest_scanned)
            from_steps += 1 / (first_harmonic * tilted_sum.sd)
        return error + inverted_mass * from_steps

    @ignore_float_errors
    def tails(self, t: Array) -> SumTails:
        """Return the tails of S at the thresholds `t`. The error is infinite for those out of range."""
        tilted_sum = self.tilted_sum
        signed = tilted_sum.sign * t
        offset = signed - tilted_sum.mean
        # Below `low` the periodic grid wraps around, and above `holds_to` the truncation is not valid.
        in_range = (offset > tilted_sum.low) & (signed <= tilted_sum.holds_to)
        offset = offset[in_range]

        damped, damped_error = self._damped_tail(offset)
        log_scale = tilted_sum.log_mgf - tilted_sum.tilt * offset
        log_tail = np.logaddexp(log_scale + np.log(np.maximum(damped, 0)), tilted_sum.log_truncated)
        if self.lone_term:
            log_tail = np.logaddexp(log_tail, self._log_lone_tail(self.lone_term, offset))
        log_errors = np.broadcast_arrays(
            log_scale + np.log(damped_error),
            log_tail + np.log(self._relative_error(offset)),
            tilted_sum.log_truncation_error,
        )

        log_p, log_error = np.zeros(len(t)), np.full(len(t), np.inf)
        log_p[in_range] = np.minimum(log_tail, 0)
        log_error[in_range] = log_sum(np.stack(log_errors))
        return SumTails.of(tilted_sum.sign, log_p, log_error, self.exact)

    def _damped_tail(self, offset: Array) -> tuple[Array, Array]:
        """Return parts 1 and 3 of G, and their absolute error, at these distances from the tilted mean."""
        damped, error = np.zeros(len(offset)), np.full(len(offset), self.uniform_error)
        if self.enumeration:
            damped += self.enumeration.damped_tail(offset)
        if not self.exact:
            on_grid = offset < self.tilted_sum.high
            damped[on_grid] += self.grid.interpolated(self._tail_coefficients, offset[on_grid])
            cells = np.rint(offset[on_grid] / self.grid.step).astype(np.int64)
            error[on_grid] += self._filter_errors[cells % self.size]
        return damped, error

    def _relative_error(self, offset: Array) -> Array:
        """Return the errors that are proportional to the tail: those of rounding and of quadrature."""
        tilted_sum = self.tilted_sum
        error = ROUNDING_OF_LOGS * (
            abs(tilted_sum.log_mgf) + np.abs(tilted_sum.tilt * offset) + LEAST_LOG_SIZE
        )
        if self.lone_term:
            error += self.lone_term.term.law.tail_error + LONE_TERM_ROUNDING
        if not self.exact:
            error += QUADRATURE_ERROR
        if self.enumeration:  # merging equal atoms moves them slightly, and so changes their tilt
            error += tilted_sum.tilt * self.tie / SHIFT_PER_TIE
        return as_floats(error)

    def _log_lone_tail(self, lone: TiltedTerm, offset: Array) -> Array:
        """Return the log of part 2's share of P(S > t), by summing the term's own tail over the shifts."""
        tilted_sum = self.tilted_sum
        y, w = self.shifts
        log_untilted = np.log(w * lone.term.count) - tilted_sum.tilt * y + (tilted_sum.log_mgf - lone.log_mgf)
        tabulate = not isinstance(lone.term.statistic, ClosedForm) and len(offset) * len(y) > MOST_UNTABULATED
        log_tail_of = lone.term.tabulated_tail if tabulate else lone.term.log_smooth_tail
        logs, block = np.empty(len(offset)), max(1, BLOCK // len(y))
        for start in range(0, len(offset), block):
            needed = offset[start : start + block] + lone.mean - y[:, None]  # shape (shifts, thresholds)
            log_tails = log_tail_of(tilted_sum.sign, needed.ravel()).reshape(needed.shape)
            # What exceeds the truncation point has been counted already.
            log_truncated_share = np.nan_to_num(lone.log_truncated_smooth - log_tails, nan=0.0)
            log_tails = log_tails + log_complement(log_truncated_share)
            logs[start : start + block] = log_sum(log_untilted[:, None] + log_tails)
        return logs

    def log_least_error(self, t: float) -> float:
        """Return roughly the log of the absolute error that even the finest grid would have at t."""
        tilted_sum = self.tilted_sum
        log_scale = tilted_sum.log_mgf - tilted_sum.tilt * (tilted_sum.sign * t - tilted_sum.mean)
        return max(tilted_sum.log_truncation_error, log_scale + math.log(LEAST_GRID_ERROR))

    @cached_property
    def _density_coefficients(self) -> Array:
        return self.grid.coefficients(self._transform)

    @ignore_float_errors
    def log_density(self, t: Array) -> Array:
        """Return the log density of a sum that has no atoms. It holds only where `tails` is accurate."""
        tilted_sum = self.tilted_sum
        offset = tilted_sum.sign * t - tilted_sum.mean
        density = np.maximum(self.grid.interpolated(self._density_coefficients, offset) / self.grid.step, 0)
        return as_floats(tilted_sum.log_mgf - tilted_sum.tilt * offset + np.log(density))

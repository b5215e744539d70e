"""The law of a step that is a sum: of a group of samples, of features, or of the squares of normals."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.sums.atoms import ZERO, Atoms, merged
from hyptool.probability.walks.shifted_table import HEAVIEST_SHIFT, shifted_table
from hyptool.probability.walks.step import NONE, StepLaw
from hyptool.probability.walks.tail_table import NEGLIGIBLE, SmoothTails, TailTable

if TYPE_CHECKING:
    from hyptool.probability.quadratic_form import QuadraticForm

SAME_VALUE = 1e-13  # atoms this close, relative to the largest, differ only by rounding
MOST_PAIRS = 20_000_000  # of atoms, in one addition of two laws
NARROWEST_CELL = 1e-3  # in spreads; a sum is smoother than its terms, and its tails are slow near a kink
LEAST_WIDTH = 0.2  # of a sum, in spreads of its widest term
SAME_SINGULAR = 1e-8  # relative, as for atoms; the singular values are found less exactly
MOST_SINGULAR = 40  # a sum with more singular values has so many terms that each is mild
LOOSE_TOLERANCE = 1e-5  # the relative error that they may then leave in the tails


class Summand(NamedTuple):
    """Independent copies of a statistic of x, where x follows `law`. `step` is the law of one copy."""

    statistic: PiecewiseMonotone
    law: Distribution
    copies: int
    step: StepLaw


def step_of_atoms(
    values: Array, weights: Array, continuous: TailTable | None = None, singular: Array = NONE
) -> StepLaw:
    """Return the step with these atoms, which may be in any order, repeated or infinite."""
    finite = np.isfinite(values)
    atoms = _merged(values[finite], weights[finite])
    all_values = np.concatenate([[-np.inf], atoms.y, [np.inf]])
    all_weights = np.concatenate(
        [[weights[values == -np.inf].sum()], atoms.w, [weights[values == np.inf].sum()]]
    )
    return StepLaw(all_values[all_weights > 0], all_weights[all_weights > 0], continuous, singular)


@ignore_float_errors
def quadratic_step(form: "QuadraticForm") -> StepLaw:
    """Return the law of a quadratic in independent normals."""

    def tails(y: Array) -> SmoothTails:
        found = form.tails(y)
        return SmoothTails(np.exp(found.lower), np.exp(found.upper), _bounded(np.exp(found.log_error)))

    vertex = as_floats([form.sides[1].vertex])
    singular = vertex[np.isfinite(vertex)]
    return StepLaw(NONE, NONE, TailTable(tails, form.mean, form.sd, singular), singular)


@ignore_float_errors
def summed_step(summands: Sequence[Summand]) -> StepLaw:
    """Return the law of the sum. Its atoms are listed, and its continuous part comes from `sums`."""
    if len(summands) == 1 and summands[0].copies == 1:
        return summands[0].step
    p_minus, p_plus = (_chance_of_infinity(summands, value) for value in (-np.inf, np.inf))
    if p_minus and p_plus:
        raise HyptoolError("one step can rule out both h0 and h1, so its log L is undefined.")
    if not (p_minus or p_plus) and (table := _reading_beside_counts(summands)):
        return StepLaw(NONE, NONE, table)
    atoms = _finite_atoms(summands)
    values, weights = np.append(atoms.y, [-np.inf, np.inf]), np.append(atoms.w, [p_minus, p_plus])
    if all(summand.step.discrete for summand in summands) or p_minus + p_plus == 1:
        return step_of_atoms(values, weights)
    singular = _singular_sums(summands)
    return step_of_atoms(values, weights, _continuous_part(summands, atoms, singular), singular)


def _finite_atoms(summands: Sequence[Summand]) -> Atoms:
    """Return the finite atoms of the sum."""
    atoms = ZERO
    for summand in summands:
        one_copy = Atoms(*summand.step.finite_atoms())
        atoms = _added(atoms, _repeated(one_copy, summand.copies))
    return atoms


def _reading_beside_counts(summands: Sequence[Summand]) -> TailTable | None:
    """Return the whole law if it is one reading with singular values, beside counts with no heavy atom."""
    readings = [each for each in summands if not each.step.discrete]
    if sum(each.copies for each in readings) != 1 or not len(readings[0].step.singular):
        return None
    shifts = _finite_atoms([each for each in summands if each.step.discrete])
    if shifts.w.max() > HEAVIEST_SHIFT:
        return None
    return shifted_table(readings[0].step, shifts, NARROWEST_CELL)


def _continuous_part(summands: Sequence[Summand], atoms: Atoms, singular: Array) -> TailTable:
    """Return the table of the sum's tails, less those of its finite atoms."""
    from hyptool.probability.sums.sum_distribution import SumDistribution
    from hyptool.probability.sums.term import Term

    total = SumDistribution([Term(each.statistic, each.law, each.copies) for each in summands])
    only_atoms = StepLaw(atoms.y, atoms.w)
    # The sum's own width is 0 if one atom has most of its probability.
    width = max(total.width, LEAST_WIDTH * max(each.step.spread for each in summands))
    clearance = 10 * SAME_VALUE * width + 2 * total.tie

    def tails(y: Array) -> SmoothTails:
        # Rounding decides on which side of an atom a cell's end lies. Keep clear, so that both laws agree.
        near_atom = only_atoms.above(y - clearance) > only_atoms.above(y + clearance)
        near_atom |= only_atoms.up_to(y - clearance) < only_atoms.up_to(y + clearance)
        y = np.where(near_atom, y + 2 * clearance, y)
        found = total.tails(y)
        lower, upper, error = (np.exp(log + total.log_finite) for log in found[:3])
        atoms_lower, atoms_upper = only_atoms.tails(y)
        at_bottom, at_top = (sign * y >= total.extreme(sign) - 4 * clearance for sign in (-1, 1))
        lower = np.where(at_bottom, 0, np.maximum(lower - atoms_lower, 0))
        upper = np.where(at_top, 0, np.maximum(upper - atoms_upper, 0))
        return SmoothTails(lower, upper, np.where(at_bottom | at_top, 0, _bounded(error)))

    ends = singular if len(singular) else atoms.y
    loose_tolerance = 0.0 if len(singular) else LOOSE_TOLERANCE
    return TailTable(tails, total.middle, width / 2, ends, NARROWEST_CELL, loose_tolerance)


def _bounded(error: Array) -> Array:
    """Return the errors of tails. An infinite one marks a tail that is too small to compute."""
    return np.where(np.isfinite(error), error, NEGLIGIBLE)


def _chance_of_infinity(summands: Sequence[Summand], value: float) -> float:
    """Return the probability that some term takes this infinite value."""
    log_never = sum(
        each.copies * np.log1p(-each.step.weights[each.step.values == value].sum()) for each in summands
    )
    return -math.expm1(log_never)


def _singular_sums(summands: Sequence[Summand]) -> Array:
    """Return the sums of an atom or a singular value of each term, unless they are very many."""
    sums = as_floats([0])
    for summand in summands:
        values = distinct(summand.step.singular, summand.step.finite_atoms()[0])
        for _ in range(min(summand.copies, MOST_SINGULAR + 1)):
            sums = np.add.outer(sums, values).ravel()
            sums = merged(sums, np.ones(len(sums)), SAME_SINGULAR * summand.step.spread).y
            if len(sums) > MOST_SINGULAR or summand.copies > MOST_SINGULAR:
                return NONE
    return sums


def _merged(values: Array, weights: Array) -> Atoms:
    return merged(values, weights, tie=SAME_VALUE * float(np.abs(values).max(initial=0)))


def _added(first: Atoms, second: Atoms) -> Atoms:
    """Return the atoms of the sum of two independent variables, without the negligible ones."""
    if len(first.y) * len(second.y) > MOST_PAIRS:
        raise HyptoolError("log L of one step takes too many values to list. Use fewer samples or features.")
    atoms = _merged(np.add.outer(first.y, second.y).ravel(), np.outer(first.w, second.w).ravel())
    return atoms.rows(atoms.w > NEGLIGIBLE)


def _repeated(atoms: Atoms, copies: int) -> Atoms:
    """Return the atoms of the sum of independent copies, by repeated doubling."""
    if copies == 1:
        return atoms
    half = _repeated(atoms, copies // 2)
    doubled = _added(half, half)
    return _added(doubled, atoms) if copies % 2 else doubled

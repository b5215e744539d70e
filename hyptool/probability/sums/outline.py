"""What is known of a sum S of independent terms before any inversion: its range, and bounds on its tails."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON
from hyptool.probability.llr.log_ratio import shared_levels
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.truncation import SignedSum

ROUND_BOUNDS = (1e-300, 1e-100, 1e-39)  # on a tail, for messages; smallest first
LOG_UNLIKELY_ATOM = -60  # an atom this much lighter than the heaviest does not widen `tie`


class SumOutline:
    """The terms of S, and facts that follow cheaply from them. All are given that every term is finite.

    `of_ratio` says that the terms are log likelihood ratios. A `sign` is 1 for the upper side of the
    distribution and -1 for the lower side.
    """

    def __init__(self, terms: Sequence[Term], of_ratio: bool) -> None:
        self.terms, self.of_ratio = terms, of_ratio
        self.log_finite = math.fsum(term.count * term.log_finite for term in terms)  # log P(all are finite)
        self.copies = sum(term.count for term in terms)
        self.continuous_copies = sum(term.count for term in terms if term.continuous)
        self.has_atoms = all(len(term.atoms.y) for term in terms)
        self.sides = {sign: SignedSum(terms, sign) for sign in (1, -1)}

    @cached_property
    def has_near_atoms(self) -> bool:
        """Whether S has values near which mass is packed more tightly than rounding can resolve.

        That is so if there are continuous terms, and each is log L of two laws that share a component.
        """
        continuous = [term for term in self.terms if term.continuous]
        shared = self.of_ratio and all(shared_levels(*term.statistic.laws) for term in continuous)
        return shared and bool(continuous)

    def extreme(self, sign: int) -> float:
        """Return the greatest possible value of sign * S."""
        return -self.sides[-sign].lowest

    def reach(self, sign: int, log_p: float) -> float:
        """Return a value that S passes on this side with probability at most exp(log_p) (Chernoff)."""
        return -sign * self.sides[-sign].lower_bound(log_p)

    @cached_property
    def body(self) -> tuple[float, float]:
        """The ends of a central interval. S passes each with probability at most 1 / e."""
        return self.reach(-1, -1), self.reach(1, -1)

    @property
    def width(self) -> float:
        low, high = self.body
        return high - low

    @property
    def middle(self) -> float:
        return sum(self.body) / 2

    def ceiling(self, t: float) -> float:
        """Return a round upper bound on the smaller tail at t. It is 1 unless t is very far out."""
        for p in ROUND_BOUNDS:
            if any(sign * t > sign * self.reach(sign, math.log(p)) for sign in (1, -1)):
                return p
        return 1.0

    @cached_property
    def tie(self) -> float:
        """How far apart rounding can put two sums of atoms that are equal in exact arithmetic."""
        bounded = [side for side in self.sides.values() if side.lowest > -math.inf]
        tie = max((side.end_rounding for side in bounded), default=0.0)
        roundings = 2 + min(math.sqrt(self.copies) / 8, 30)  # allowed for each addition, in any order
        for term in self.terms:
            atoms = term.atoms
            if len(atoms.y):
                likely = atoms.rows(atoms.log_w > atoms.log_w.max() + LOG_UNLIKELY_ATOM)
                errors = likely.rounding_error + EPSILON * np.abs(likely.y) * roundings
                tie += term.count * float(errors.max())
        return tie

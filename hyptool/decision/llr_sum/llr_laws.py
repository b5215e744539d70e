"""The distributions, under H0 and H1, of log L summed over independent observations or features.

Two things need care beyond the distribution of a finite sum:

- log L is -inf where only H0 can produce the data, and inf where only H1 can.
- A computed sum is rounded, so a cut that lies on an atom would split it at random. Cuts therefore keep a
  small distance, `guard`, from every atom. The same goes for a near-atom: where a mixture component that both
  hypotheses share dwarfs the rest, much probability lies closer to one value of log L than doubles can tell.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Rates
from hyptool.decision.sum_accuracy import require_accurate_pvalues
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement
from hyptool.probability.quadratic_form import QuadraticForm
from hyptool.probability.sums.llr_terms import Pair, summands
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

FiniteLaw = SumDistribution | QuadraticForm  # of log L, given that it is finite

# A near-atom thins out only over many powers of 10. It is taken to end at this decimal, so far above the
# rounding of log L that rounding moves next to no probability across a cut there.
NEAR_ATOM_DIGITS = 10
SMALLEST_ATOM = 1e-13  # as a share of the tail; a smaller step in the tail may be rounding error
ROC_RETRY_ERROR = 1e-5  # absolute; a second attempt at the ROC curve refines tails with a larger error


class LlrLaw:
    """The distribution of log L under one hypothesis, with its infinite value.

    That value has the sign `infinite_sign`. `finite_law` is None if log L is never finite.
    """

    def __init__(self, finite_law: FiniteLaw | None, infinite_sign: int) -> None:
        self.finite_law, self.infinite_sign = finite_law, infinite_sign
        self.log_finite = as_floats(finite_law.log_finite if finite_law else -np.inf)  # log P(finite)

    def tails(self, t: Array, rough: bool = False) -> SumTails:
        """Returns both tails at each t, with their error. `rough` trades accuracy for speed."""
        if self.finite_law is None:
            return self._never_finite(len(t))
        return self._with_infinite_value(self.finite_law.tails(t, rough))

    def at(self, t: float) -> SumTails:
        """Returns both tails at one t, with an error that also covers the rounding of the sum's terms."""
        if self.finite_law is None:
            return self._never_finite(1)
        return self._with_infinite_value(self.finite_law.at(t))

    def _never_finite(self, count: int) -> SumTails:
        # Any finite tails will do, since they get the weight 0.
        return self._with_infinite_value(SumTails.of(1, np.zeros(count), np.zeros(count), exact=True))

    def _with_infinite_value(self, finite: SumTails) -> SumTails:
        """Returns the unconditional tails, from those given that log L is finite."""
        lower, upper = finite.lower + self.log_finite, finite.upper + self.log_finite
        log_infinite = log_complement(self.log_finite)
        if self.infinite_sign < 0:
            lower = np.logaddexp(lower, log_infinite)
        else:
            upper = np.logaddexp(upper, log_infinite)
        return SumTails(lower, upper, finite.log_error + self.log_finite, finite.exact)


class RatedCut(NamedTuple):
    """The rule llr > t, with its rates."""

    t: float
    rates: Rates
    log_errors: Array  # the logs of the absolute errors of P_FA and of P_Miss
    exact: bool  # whether both distributions were computed exactly, apart from rounding


class SummedLaws:
    """The distributions of the summed log L under both hypotheses, for a single problem.

    `finite_laws` are those under H0 and H1 given that log L is finite, and are empty if it never is.
    `infinite_signs` are those of an infinite log L under each, which differ only for a held rule.
    """

    def __init__(self, finite_laws: Sequence[FiniteLaw], infinite_signs: Sequence[int] = (-1, 1)) -> None:
        self.finite_laws = finite_laws
        self.laws = [LlrLaw(finite_laws[h] if finite_laws else None, infinite_signs[h]) for h in (0, 1)]
        self.has_atoms = any(law.has_atoms for law in finite_laws)
        self.discrete = not any(law.continuous_copies for law in finite_laws)
        self.has_near_atoms = any(
            isinstance(law, SumDistribution) and law.has_near_atoms for law in finite_laws
        )

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        """Returns the distributions for independent observations, each with a pair of laws (H0, H1)."""
        log_ratios = summands(pairs)
        terms_by_hypothesis = [
            [Term(log_ratio, log_ratio.laws[h], copies) for log_ratio, copies in log_ratios] for h in (0, 1)
        ]
        can_be_finite = all(term.log_finite > -math.inf for terms in terms_by_hypothesis for term in terms)
        if not can_be_finite:
            return cls([])
        return cls([SumDistribution(terms, of_ratio=True) for terms in terms_by_hypothesis])

    @cached_property
    def digits(self) -> int:
        """The number of decimals to which the position of an atom is certain."""
        rounding = max([EPSILON, *(law.tie for law in self.finite_laws)])
        digits = -math.ceil(math.log10(rounding))
        return min(digits, NEAR_ATOM_DIGITS) if self.has_near_atoms else digits

    @property
    def guard(self) -> float:
        """A cut this far from an atom or near-atom is on the same side of it however the sum is rounded."""
        return 10.0 ** (1 - self.digits) if self.has_atoms or self.has_near_atoms else 0.0

    @property
    def tie(self) -> float:
        """A boundary that the user wrote is taken to lie on an atom if it is this close to it."""
        return self.guard / 5

    @property
    def resolution(self) -> float:
        """How closely a threshold is worth finding. Beside a near-atom, even tiny steps change the rates."""
        return self.guard / (1e5 if self.has_near_atoms else 10)

    def extreme(self, sign: int) -> float:
        """Returns the upper end of the range of a finite log L for sign 1, and the lower end for -1."""
        return sign * max(law.extreme(sign) for law in self.finite_laws) if self.finite_laws else 0.0

    def above(self, t: float) -> RatedCut:
        """Returns the rates of the rule llr > t."""
        h0, h1 = (law.at(t) for law in self.laws)
        rates = Rates(h0.upper, h0.lower, h1.lower, h1.upper)
        return RatedCut(t, rates, np.append(h0.log_error, h1.log_error), bool(h0.exact & h1.exact))

    @ignore_float_errors
    def safe_cut(self, t: float, side: int) -> float:
        """Returns t, or a cut next to it if rounding would make the rates at t itself uncertain.

        From an atom or near-atom the cut moves up for side 1 and down for -1. From an end of the range of a
        log L without atoms, it moves outwards.
        """
        if self.finite_laws and not self.has_atoms:
            for sign in (1, -1):
                if abs(t - self.extreme(sign)) < 10.0**-self.digits:
                    return self._moved(t, sign * 10.0 ** (1 - self.digits))
        if self.guard and math.isfinite(t) and self._has_atom_at(t):
            return self._moved(t, side * self.guard)
        return t

    def _moved(self, t: float, step: float) -> float:
        return round(round(t, self.digits) + step, self.digits)

    def _has_atom_at(self, t: float) -> bool:
        """Returns whether a tiny interval around t holds over twice the probability of the next one up."""
        # The narrower interval lets a cut that is already clear of a near-atom stay where it is.
        half_width = self.tie if self.has_near_atoms else self.guard
        for law in self.laws:
            tails = law.tails(t + half_width * as_floats([-1, 1, 3]))
            log_tail = tails.lower if tails.lower[1] < tails.upper[1] else tails.upper  # the more precise
            around_t, next_up = np.abs(np.diff(np.exp(log_tail - log_tail.max())))
            if around_t > 2 * next_up + SMALLEST_ATOM:
                return True
        return False

    @ignore_float_errors
    def share_between(self, low: float, high: float) -> float:
        """Returns P(low < llr <= high) over the smaller tail there, under the law for which that is most.

        It is 0 only if exact tails differ by no more than their rounding.
        """
        shares = []
        for law in self.laws:
            tails = law.tails(as_floats([low, high]))
            first, second = tails.lower if tails.lower[1] < tails.upper[1] else tails.upper
            share = 0.0 if first == second else -math.expm1(-abs(first - second))
            is_gap = share < SMALLEST_ATOM and tails.exact.all()
            shares.append(0.0 if is_gap else max(share, EPSILON))
        return max(shares)

    @ignore_float_errors
    def log_pvalue(self, llr: Array) -> Array:
        """Returns log P(log L >= llr) under H0 for each value, or refuses if one is too inaccurate."""
        tails = self.laws[0].tails(llr - self.guard)
        errors = np.where(tails.log_error == -np.inf, 0, np.exp(tails.log_error - tails.upper))
        require_accurate_pvalues(errors, tails.upper, llr, lambda value: self.finite_laws[0].ceiling(value))
        return np.where(llr == -np.inf, 0.0, np.minimum(tails.upper, 0))

    def roc(self) -> Curve:
        """Returns the ROC curve, from rough tails if those are accurate enough, or else refined ones."""
        try:
            return self._traced_roc(log_tolerance=0)
        except HyptoolError:
            return self._traced_roc(log_tolerance=math.log(ROC_RETRY_ERROR))

    def _traced_roc(self, log_tolerance: float) -> Curve:
        """Returns the ROC curve, refining each rough tail whose absolute error is above the tolerance."""
        from hyptool.decision.roc.tracing import traced

        @ignore_float_errors
        def rates_above(t: Array) -> tuple[Rates, Array]:
            h0, h1 = (law.tails(t + self.guard, rough=True) for law in self.laws)
            for law, tails in zip(self.laws, (h0, h1), strict=True):
                too_rough = np.flatnonzero(np.isfinite(tails.log_error) & (tails.log_error > log_tolerance))
                if len(too_rough):
                    tails.improve(too_rough, law.tails(t[too_rough] + self.guard))
            exact_so_far.append(bool(h0.exact.all() and h1.exact.all()))
            errors = np.maximum(h0.relative_error(), h1.relative_error())
            return Rates(h0.upper, h0.lower, h1.lower, h1.upper), errors

        exact_so_far: list[bool] = []
        typical_values = as_floats([np.linspace(*law.body, 3) for law in self.finite_laws]).ravel()
        curve = traced(rates_above, typical_values, self.discrete, "exact")
        return curve if all(exact_so_far) else curve._replace(method="numerical")

"""The laws of a summed log L under both hypotheses, infinite values and rounded atoms included."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Rates
from hyptool.decision.univariate.convolution_errors import check_pvalues
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement
from hyptool.probability.quadratic_form import QuadraticForm
from hyptool.probability.sums.llr_terms import Pair, summands
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

# Where a component of both hypotheses dwarfs the rest, log L comes closer to one value than any double
# can tell, and that pile thins out only over many powers of 10. It is cut off so far above the rounding
# of log L that rounding moves next to no mass across the cut.
PILE_DIGITS = 10


class Law:
    """Of log L under one hypothesis. Unless it is finite, it is -inf under H0 and inf under H1."""

    def __init__(self, total: SumDistribution | QuadraticForm | None, hypothesis: int) -> None:
        self.total, self.hypothesis = total, hypothesis
        self.log_finite = as_floats(total.log_finite if total else -np.inf)

    def tails(self, t: Array, rough: bool = False) -> SumTails:
        return self._with_infinite(self.total.tails(t, rough)) if self.total else self._infinite(len(t))

    def at(self, t: float) -> SumTails:
        return self._with_infinite(self.total.at(t)) if self.total else self._infinite(1)

    def _infinite(self, count: int) -> SumTails:
        return self._with_infinite(SumTails.of(1, np.zeros(count), np.zeros(count), exact=True))

    def _with_infinite(self, found: SumTails) -> SumTails:
        lower, upper, log_error = (column + self.log_finite for column in found[:3])
        infinite = log_complement(self.log_finite)
        if self.hypothesis:
            return SumTails(lower, np.logaddexp(upper, infinite), log_error, found.exact)
        return SumTails(np.logaddexp(lower, infinite), upper, log_error, found.exact)


class Above(NamedTuple):
    """The rule llr > t: its rates, and the logs of the absolute errors of P_FA and P_Miss."""

    t: float
    rates: Rates
    log_errors: Array
    exact: bool


class SummedLaws:
    def __init__(self, totals: Sequence[SumDistribution | QuadraticForm]) -> None:
        """The laws of a finite log L under H0 and H1; none if it is never finite."""
        self.totals = totals
        self.laws = [Law(totals[h] if totals else None, h) for h in (0, 1)]
        self.has_atoms = any(total.has_atoms for total in totals)
        self.discrete = not any(total.smooth for total in totals)
        self.has_piles = any(isinstance(total, SumDistribution) and total.has_piles for total in totals)

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        """For independent pairs of laws, whose log L add up."""
        scores = summands(pairs)
        terms = [[Term(score, score.laws[h], copies) for score, copies in scores] for h in (0, 1)]
        overlap = all(term.log_finite > -math.inf for each in terms for term in each)
        return cls([SumDistribution(each, of_ratio=True) for each in terms] if overlap else [])

    @cached_property
    def digits(self) -> int:
        """The decimals to which a sum of atoms is certain."""
        digits = -math.ceil(math.log10(max(1e-300, *(total.tie for total in self.totals), EPSILON)))
        return min(digits, PILE_DIGITS) if self.has_piles else digits

    @property
    def guard(self) -> float:
        """A cut this far from an atom or a pile is on the same side of it however the sum is rounded."""
        return 10.0 ** (1 - self.digits) if self.has_atoms or self.has_piles else 0.0

    @property
    def tie(self) -> float:
        """An end of the user's own counts as it is written, unless it is this close to an atom."""
        return self.guard / 5

    @property
    def resolution(self) -> float:
        """How closely a threshold is worth finding. Beside a pile, the rates change over the least step."""
        return self.guard / (1e5 if self.has_piles else 10)

    def extreme(self, sign: int) -> float:
        return sign * max(total.extreme(sign) for total in self.totals) if self.totals else 0.0

    def above(self, t: float) -> Above:
        h0, h1 = (law.at(t) for law in self.laws)
        rates = Rates(h0.upper, h0.lower, h1.lower, h1.upper)
        return Above(t, rates, np.append(h0.log_error, h1.log_error), bool(h0.exact & h1.exact))

    @ignore_float_errors
    def beside(self, t: float, side: int) -> float:
        """t, or else just to this side of an atom or a pile there, or just outside an end of the range."""
        for sign in (1, -1) if self.totals and not self.has_atoms else ():
            if abs(t - self.extreme(sign)) < 10.0**-self.digits:
                return round(round(t, self.digits) + sign * 10.0 ** (1 - self.digits), self.digits)
        if not (self.guard and math.isfinite(t)):
            return t
        step = self.tie if self.has_piles else self.guard  # a cut that is clear of a pile stays where it is
        for law in self.laws:
            found = law.tails(t + step * as_floats([-1, 1, 3]))
            small = found.lower if found.lower[1] < found.upper[1] else found.upper
            here, next_to = np.abs(np.diff(np.exp(small - small.max())))
            if here > 2 * next_to + 1e-13:
                return round(round(t, self.digits) + side * self.guard, self.digits)
        return t

    @ignore_float_errors
    def log_pvalue(self, llr: Array) -> Array:
        """P(log L >= llr) under H0."""
        found = self.laws[0].tails(llr - self.guard)
        errors = np.where(found.log_error == -np.inf, 0, np.exp(found.log_error - found.upper))
        check_pvalues(errors, found.upper, llr, lambda value: self.totals[0].ceiling(value))
        return np.where(llr == -np.inf, 0.0, np.minimum(found.upper, 0))

    def roc(self) -> Curve:
        from hyptool.decision.roc.tracing import traced

        exact = True

        @ignore_float_errors
        def rates_above(t: Array, tolerated: float) -> tuple[Rates, Array]:
            nonlocal exact
            h0, h1 = each = [law.tails(t + self.guard, rough=True) for law in self.laws]
            for law, found in zip(self.laws, each, strict=True):
                if len(again := np.flatnonzero(np.isfinite(found.log_error) & (found.log_error > tolerated))):
                    found.improve(again, law.tails(t[again] + self.guard))
            exact &= bool(h0.exact.all() and h1.exact.all())
            errors = np.maximum(h0.relative_error(), h1.relative_error())
            return Rates(h0.upper, h0.lower, h1.lower, h1.upper), errors

        seeds = as_floats([np.linspace(*total.body, 3) for total in self.totals]).ravel()
        try:
            curve = traced(partial(rates_above, tolerated=0), seeds, self.discrete, "exact")
        except HyptoolError:  # coarse grids were not enough
            curve = traced(partial(rates_above, tolerated=math.log(1e-5)), seeds, self.discrete, "exact")
        return curve if exact else curve._replace(method="numerical")

"""log L of one observation as a weighted sum of familiar terms, for reports. No rule is computed from it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.log_ratio import LogRatio
from hyptool.probability.llr.piecewise import Line, closed_form_log_ratio
from hyptool.probability.terms import KnowsTerms, Term, Weights, difference, with_squares_completed

MOST_OUTCOMES = 12  # more make neither a formula nor a grid that anyone would read


class WeightedTerm(NamedTuple):
    """`weight` times a term of one column or, if `term` is an outcome, times 1 where the column has it."""

    column: str
    term: Term | str | float
    weight: float
    size: float = 1.0  # how large the term typically is, which says how many digits the weight needs


class Formula(NamedTuple):
    """log L is the sum of the parts and the constant."""

    parts: tuple[WeightedTerm, ...]
    constant: float

    @classmethod
    def sum_of(cls, formulas: Iterable["Formula | None"]) -> "Formula | None":
        """Return the formula of independent columns, or None if one of them has none."""
        parts: list[WeightedTerm] = []
        constant = 0.0
        for formula in formulas:
            if formula is None:
                return None
            parts += formula.parts
            constant += formula.constant
        return cls(tuple(parts), constant)


@ignore_float_errors
def formula_of(h0: Distribution, h1: Distribution, column: str) -> Formula | None:
    """Return log L of two laws of one column. None if it has no familiar form, or can be infinite."""
    log_ratio = LogRatio(h0, h1)
    if (weights := _weights(h0, h1)) is None:
        return _by_outcome(h0, h1, column)
    # The constant is what the terms leave of log L, at any point.
    x = as_floats([np.floor(h0.center.item()) if h0.discrete else h0.center.item()])
    typical = as_floats(
        [law.center.item() + way * law.spread.item() for law in (h0, h1) for way in (-1, 0, 1)]
    )
    typical = np.append(x, typical[h0.allows(typical)])
    parts = tuple(
        WeightedTerm(
            column, term, float(weight), float(np.abs(np.nan_to_num(term.at(typical), neginf=0)).max())
        )
        for term, weight in weights.items()
    )
    constant = log_ratio(x).item() - sum(
        float(weight) * term.at(x).item() for term, weight in weights.items()
    )
    numbers = [constant, *(part.weight * part.size for part in parts)]
    return Formula(parts, constant) if np.isfinite(numbers).all() else None


def _weights(h0: Distribution, h1: Distribution) -> Weights | None:
    if h0.discrete:
        line = closed_form_log_ratio(h0, h1)
        if not isinstance(line, Line):
            return None
        return difference({Term(): line.slope.item()}, {})
    if not (isinstance(h0, KnowsTerms) and isinstance(h1, KnowsTerms)):
        return None
    terms0, terms1 = h0.log_density_terms(), h1.log_density_terms()
    if terms0 is None or terms1 is None or not np.array_equal(h0.support, h1.support):
        return None
    return with_squares_completed(difference(terms1, terms0))


def _by_outcome(h0: Distribution, h1: Distribution, column: str) -> Formula | None:
    """Return log L of laws with few outcomes: its value at the first, and what each other adds to that."""
    if (outcomes := few_outcomes(h0, h1)) is None:
        return None
    llr = LogRatio(h0, h1)(outcomes)
    if not np.isfinite(llr).all():
        return None
    names = [h0.labels[int(x)] if h0.labels else x for x in outcomes.tolist()]
    gains = (llr - llr[0]).tolist()
    parts = (WeightedTerm(column, name, gain) for name, gain in zip(names, gains, strict=True) if gain)
    return Formula(tuple(parts), llr[0].item())


def few_outcomes(*laws: Distribution) -> Array | None:
    """Return in order the outcomes that any of the laws can have, if those are few."""
    found: set[float] = set()
    for _, law in (component for each in laws for component in each.components()):
        low, high = (end.item() for end in law.support)
        if (atoms := law.atoms()) is not None:
            found.update(atoms.tolist())
        elif law.discrete and high - low < MOST_OUTCOMES:
            found.update(np.arange(low, high + 1).tolist())
        else:
            return None
    return as_floats(sorted(found)) if len(found) <= MOST_OUTCOMES else None

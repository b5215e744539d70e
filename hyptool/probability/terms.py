"""Sums of familiar functions of x, such as x^2 and log x, in which log densities and log L can be written.

An exponential family's log density is a constant plus a weighted sum of a few such terms. So log L of two
of them is the difference of the sums, and what is left after that is the sufficient statistic.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from hyptool.numerics.exact import Array, Exact, Origin, as_floats, ignore_float_errors

Function = Literal["x", "log x", "log(1 - x)"]


class Term(NamedTuple):
    """(function - center)^power, or its absolute value."""

    function: Function = "x"
    power: Exact = Fraction(1)
    center: Exact = Fraction(0)
    absolute: bool = False

    def variable(self, x: Array) -> Array:
        """Return the function of x, before it is centred and raised to the power."""
        if self.function == "x":
            return x
        return as_floats(np.log(x) if self.function == "log x" else np.log1p(-x))

    @ignore_float_errors
    def at(self, x: Array) -> Array:
        offset = Origin(self.center).offset(self.variable(x))
        return as_floats((np.abs(offset) if self.absolute else offset) ** float(self.power))


Weights = Mapping[Term, Exact]


@runtime_checkable
class KnowsTerms(Protocol):
    """A continuous family whose log density is a sum of terms."""

    def log_density_terms(self) -> Weights | None:
        """The log density of a single problem, up to a constant. None if a weight is beyond doubles."""


def square(function: Function, center: Exact, weight: Exact) -> Weights:
    """Return weight * (function - center)^2 multiplied out, without its constant."""
    return {Term(function, Fraction(2)): weight, Term(function): -2 * center * weight}


def difference(first: Weights, second: Weights) -> Weights:
    """Return first - second, without the terms that cancel."""
    weights = {term: first.get(term, 0) - second.get(term, 0) for term in {**second, **first}}
    return {term: weight for term, weight in weights.items() if weight}


def with_squares_completed(weights: Weights) -> Weights:
    """Return the same sum, up to a constant, with each a u^2 + b u written as a (u - center)^2."""
    completed = dict(weights)
    for term, weight in weights.items():
        if term.power == 2 and (slope := completed.pop(Term(term.function), None)):
            del completed[term]
            completed[term._replace(center=-slope / (2 * weight))] = weight
    return completed

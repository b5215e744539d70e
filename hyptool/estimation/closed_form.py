"""E[f(theta)] in closed form, for the usual f: polynomials, odds, logs and entropies.

Such an f is a sum of terms c theta^p (1 - theta)^q, each perhaps times one log. The mean of the powers
is a ratio of Beta functions, which is a fraction, and that of the log a difference of digammas.

Quadrature could do without this module, but takes 50 to 120 ms where this takes under 1 ms.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from scipy.special import digamma

from hyptool.estimation.expression import THETA
from hyptool.numerics.expressions import Expression
from hyptool.numerics.numbers import exact_log

# Limits on the size of the expansion and of its coefficients. Past them, f is left to quadrature.
MOST_TERMS = 100
HIGHEST_POWER = 50
MOST_BITS = 1000
MOST_CANCELLED = 1000  # how many times smaller than its rounded parts a sum may be

COMPLEMENT = Expression("-", (Expression(number=Fraction(1)), THETA))


class Monomial(NamedTuple):
    """The product theta^p (1 - theta)^q log(theta)^log_p log(1 - theta)^log_q."""

    p: int = 0
    q: int = 0
    log_p: int = 0
    log_q: int = 0


Polynomial = dict[Monomial, Fraction]  # each monomial's coefficient; powers may be negative
ONE = Monomial()


class NoClosedForm(Exception):
    """The function has no closed form that is short and keeps its digits."""


def closed_form(f: Expression, a: Fraction, b: Fraction, mode: Fraction | None) -> tuple[float, float] | None:
    """Return E[f(theta)] under Beta(a, b), and f(mode). None without a closed form, or an inner mode."""
    if mode is None or not 0 < mode < 1:
        return None

    def mean(term: Monomial) -> tuple[Fraction, list[float]]:
        if a + term.p <= 0 or b + term.q <= 0:
            raise NoClosedForm  # it diverges, unless another term cancels it
        shapes = [a + term.p] * term.log_p + [b + term.q] * term.log_q
        logs = [digamma(float(shapes[0])), -digamma(float(a + b + term.p + term.q))] if shapes else []
        return _rising(a, term.p) * _rising(b, term.q) / _rising(a + b, term.p + term.q), logs

    def at_mode(term: Monomial) -> tuple[Fraction, list[float]]:
        logs = [exact_log(mode)] * term.log_p + [exact_log(1 - mode)] * term.log_q
        return mode**term.p * (1 - mode) ** term.q, logs

    try:
        terms = _expanded(f)
        return _total(terms, mean), _total(terms, at_mode)
    except NoClosedForm:
        return None


def _rising(x: Fraction, steps: int) -> Fraction:
    """Return the rising factorial Gamma(x + steps) / Gamma(x), also for negative steps."""
    return math.prod((x + k for k in range(steps)), start=Fraction(1)) / math.prod(
        x + k for k in range(steps, 0)
    )


def _total(terms: Polynomial, value: Callable[[Monomial], tuple[Fraction, list[float]]]) -> float:
    """Return the sum of the terms. `value` gives a term's powers, and the rounded parts of its log."""
    total = rounded = Fraction(0)
    for term, coefficient in terms.items():
        powers, logs = value(term)
        total += coefficient * powers * (sum(map(Fraction, logs)) if logs else 1)
        # A digamma near its zero is still out by the rounding of its argument, hence the 1.
        rounded += abs(coefficient * powers) * sum(Fraction(1 + abs(log)) for log in logs)
    if rounded > MOST_CANCELLED * abs(total) or (total and not 1e-300 < abs(total) < 1e300):
        raise NoClosedForm
    return float(f"{float(total):.{13 if rounded else 17}g}")


def _expanded(f: Expression) -> Polynomial:
    """Return f multiplied out into monomials, or raise `NoClosedForm`."""
    if f in (THETA, COMPLEMENT):
        return {Monomial(p=1) if f == THETA else Monomial(q=1): Fraction(1)}
    if not f.operation:
        return _collected([(ONE, f.number or Fraction(0))])
    match f.operation, [_expanded(argument) for argument in f.arguments]:
        case "+", [x, y]:
            return _collected([*x.items(), *y.items()])
        case "-" | "negative", [*x, y]:
            return _collected([*(x[0].items() if x else ()), *((term, -c) for term, c in y.items())])
        case "*", [x, y]:
            return _product(x, y)
        case "/", [x, y]:
            return _product(x, _reciprocal(y))
        case "^", [x, y] if [*y] == [ONE] and y[ONE].denominator == 1 and abs(y[ONE]) <= HIGHEST_POWER:
            return reduce(_product, [x if y[ONE] > 0 else _reciprocal(x)] * abs(int(y[ONE])))
        case "log", [x] if _only_term(x)[1] == 1:
            term = _only_term(x)[0]
            return _collected([(Monomial(log_p=1), Fraction(term.p)), (Monomial(log_q=1), Fraction(term.q))])
    raise NoClosedForm


def _only_term(x: Polynomial) -> tuple[Monomial, Fraction]:
    if len(x) != 1 or any(term.log_p or term.log_q for term in x):
        raise NoClosedForm
    return next(iter(x.items()))


def _reciprocal(x: Polynomial) -> Polynomial:
    term, coefficient = _only_term(x)
    return {Monomial(-term.p, -term.q): 1 / coefficient}


def _product(x: Polynomial, y: Polynomial) -> Polynomial:
    return _collected([(Monomial(*map(sum, zip(s, t, strict=True))), x[s] * y[t]) for s in x for t in y])


def _collected(pairs: list[tuple[Monomial, Fraction]]) -> Polynomial:
    """Return the sum of the pairs, with like terms collected."""
    terms: Polynomial = defaultdict(Fraction)
    for term, coefficient in pairs:
        terms[term] += coefficient
        bits = max(map(int.bit_length, terms[term].as_integer_ratio()))
        if len(terms) > MOST_TERMS or bits > MOST_BITS or max(map(abs, term)) > HIGHEST_POWER:
            raise NoClosedForm
        if term.log_p + term.log_q > 1:
            raise NoClosedForm
    return {term: coefficient for term, coefficient in terms.items() if coefficient}

"""The marginal law of x when one of its parameters is random, in the simplest form that it has.

1. A mixing law with few outcomes, or a mixture on either side, gives a mixture.
2. A conjugate pair gives its closed form. Each needs the parameter to be a + b theta.
3. Any other pair is integrated numerically.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from math import comb
from typing import Any

import numpy as np

from hyptool.numerics.exact import Exact, as_batch, sqrt
from hyptool.probability.compound.conditional import Conditional, Drawn
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.gamma import Gamma
from hyptool.probability.families.mixture import mixture
from hyptool.probability.families.normal import Normal
from hyptool.probability.families.table import Categorical
from hyptool.probability.family import MOST_COMPONENTS

_CONJUGATE_TO_GAMMA = {
    ("chi2", "nc"),
    ("f", "nc"),
    ("poisson", "rate"),
    ("poisson", "mean"),
    ("exponential", "rate"),
    ("gamma", "rate"),
}


def with_drawn_parameters(build: Callable[..., Any], text: str, *arguments: Any) -> Any:
    """Return build(*arguments), averaged over each argument that is `Drawn`."""
    places = [place for place, argument in enumerate(arguments) if isinstance(argument, Drawn)]
    if not places:
        return build(*arguments)
    # Tables come first: each of their outcomes is exact, and leaves room for an integral over another law.
    place = min(places, key=lambda place: listed_outcomes(arguments[place].law) is None)
    drawn = arguments[place]
    rest = (*arguments[:place], drawn.parameter, *arguments[place + 1 :])
    return marginal(drawn.law, Conditional(partial(with_drawn_parameters, build, text), rest, text))


def listed_outcomes(law: Distribution) -> list[tuple[Fraction, Fraction]] | None:
    """Return the exact probability and value of each outcome of a table or a binomial law that has few."""
    from hyptool.probability.families.binomial import Binomial

    if isinstance(law, Categorical) and len(law.masses) <= MOST_COMPONENTS:
        return [(p, x) for x, p in law.masses.items()]
    if isinstance(law, Binomial) and not law.center.ndim and law.n < MOST_COMPONENTS:
        return _binomial_outcomes(int(law.n), law.p)
    return None


def _binomial_outcomes(n: int, p: Fraction) -> list[tuple[Fraction, Fraction]]:
    masses = [(comb(n, k) * p**k * (1 - p) ** (n - k), Fraction(k)) for k in range(n + 1)]
    return [(mass, x) for mass, x in masses if mass]


def marginal(mixing_law: Distribution, conditional: Conditional) -> Distribution:
    """Return the law of x, when theta follows `mixing_law` and x then follows `conditional`."""
    if outcomes := listed_outcomes(mixing_law):
        weights = [p for p, _ in outcomes]
        laws = [conditional.at(theta) for _, theta in outcomes]
    elif len(mixing_law.components()) > 1:
        weights = [weight for weight, _ in mixing_law.components()]
        laws = [marginal(part, conditional) for _, part in mixing_law.components()]
    elif conditional.is_mixture and conditional.is_single:
        parts, weights = conditional.arguments
        laws = [marginal(mixing_law, part) if isinstance(part, Conditional) else part for part in parts]
    else:
        return _closed_form(mixing_law, conditional) or _integrated(mixing_law, conditional)
    mixed = mixture(laws, weights)
    (_, first), *others = mixed.components()
    return mixed if others else first


def _integrated(mixing_law: Distribution, conditional: Conditional) -> Distribution:
    from hyptool.probability.compound.numerical import Compound

    law = Compound(mixing_law, conditional)
    law.text = conditional.text
    return law


def _closed_form(mixing_law: Distribution, conditional: Conditional) -> Distribution | None:
    """Return the marginal law of a conjugate pair, or None."""
    parameter = conditional.linear_parameter()
    if parameter is None:
        return None
    at_zero, at_one = (parameter.function(Fraction(theta)) for theta in (0, 1))
    if (parameter.family, parameter.name) == ("normal", "mean") and isinstance(mixing_law, Normal):
        law = conditional.at(mixing_law.location)
        mean, variance = law.moments()
        return Normal(mean, sqrt(variance + ((at_one - at_zero) * mixing_law.scale) ** 2))
    if not (np.all(at_zero == 0) and np.all(at_one > 0)):
        return None
    if isinstance(mixing_law, Gamma) and (parameter.family, parameter.name) in _CONJUGATE_TO_GAMMA:
        return _with_gamma(mixing_law, conditional)
    if parameter.family in ("bernoulli", "binomial") and parameter.name == "p" and np.all(at_one == 1):
        return _with_beta(mixing_law, conditional)
    return None


def _with_gamma(mixing_law: Gamma, conditional: Conditional) -> Distribution | None:
    """The parameter is a multiple of theta, so it is gamma too. Its scale is its value at theta's scale."""
    from hyptool.probability.families.chi2 import Noncentral

    shape, law = mixing_law.shape, conditional.at(1 / mixing_law.rate)
    if isinstance(law, Noncentral):
        from hyptool.probability.compound.gamma_noncentral import GammaNoncentral

        if np.all(2 * shape == law.df):  # as for Swerling's case 2
            return Gamma(shape, 1 / (law.scale * (2 + law.nc)))
        return GammaNoncentral(law.df, shape, law.nc, law.scale)
    from hyptool.probability.compound.conjugate import BetaPrime, PoissonGamma
    from hyptool.probability.families.f import F
    from hyptool.probability.families.poisson import Poisson

    if isinstance(law, F):
        return _f_with_gamma(shape, *law.parameters)
    if isinstance(law, Poisson):
        return PoissonGamma(shape, law.rate)
    assert isinstance(law, Gamma)
    return BetaPrime(law.shape, shape, 1 / law.rate)


def _f_with_gamma(shape: Exact, df1: Exact, df2: Exact, nc_scale: Exact) -> Distribution | None:
    """Return the F law whose nc is gamma, if the shape is df1 / 2 plus a small whole number k, and else None.

    The numerator is then gamma with the shape df1 / 2 + J, where J is binomial with k trials, as its Laplace
    transform shows. So the law is a mixture of central ones.
    """
    from hyptool.probability.compound.conjugate import BetaPrime

    trials = shape - df1 / 2
    scale = df2 / df1 * (1 + nc_scale / 2)
    if np.all(trials == 0):
        return BetaPrime(shape, df2 / 2, scale)
    is_single = isinstance(trials, Fraction) and isinstance(nc_scale, Fraction)
    if not (is_single and trials.denominator == 1 and 0 < trials < MOST_COMPONENTS):
        return None
    outcomes = _binomial_outcomes(int(trials), nc_scale / (2 + nc_scale))
    return mixture([BetaPrime(df1 / 2 + j, df2 / 2, scale) for _, j in outcomes], [p for p, _ in outcomes])


def _with_beta(mixing_law: Distribution, conditional: Conditional) -> Distribution | None:
    """The parameter p is theta itself."""
    from hyptool.probability.compound.conjugate import BetaBinomial
    from hyptool.probability.families.bernoulli import Bernoulli
    from hyptool.probability.families.beta import Beta
    from hyptool.probability.families.binomial import Binomial
    from hyptool.probability.families.uniform import Uniform

    if isinstance(mixing_law, Uniform) and mixing_law.same_as(Uniform(Fraction(0), Fraction(1))):
        mixing_law = Beta(Fraction(1), Fraction(1))
    if not isinstance(mixing_law, Beta):
        return None
    mean, _ = mixing_law.moments()
    law = conditional.at(mean)
    assert isinstance(law, Binomial)
    return Bernoulli(mean) if np.all(law.n == 1) else BetaBinomial(law.n, mixing_law, conditional)


def representative_laws(mixing_law: Distribution, conditional: Conditional) -> list[Distribution]:
    """Return the conditional law at theta from all over its range, which shows what does not depend on it."""
    values: list[Exact] = []
    for _, part in mixing_law.components():
        if outcomes := listed_outcomes(part):
            values += [theta for _, theta in outcomes]
        elif conditional.linear_parameter() and not part.discrete:  # two values tell all, in a batch too
            higher = np.minimum(part.center + part.spread, (part.center + part.support[1]) / 2)
            values += [as_batch(np.atleast_1d(theta)) for theta in (part.center, higher)]
        else:
            from hyptool.probability.compound.mixing import Mixing

            grid = Mixing(part, conditional).grid
            near_center = np.searchsorted(grid, part.center + part.spread * np.arange(-4, 5, 0.5))
            values += [as_batch([theta]) for theta in grid.take([0, *near_center, len(grid)], mode="clip")]
    return [conditional.at(theta) for theta in values]

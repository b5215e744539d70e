"""SciPy's random variables, such as `stats.truncate(stats.Normal(), lb=0)`, in the form of frozen laws."""

from typing import Any

import numpy as np
from scipy import stats

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Random, Shape, ignore_float_errors
from hyptool.probability.scipy_laws.frozen import ScipyLaw


def as_spec(variable: Any) -> dict[str, Any] | None:
    """Returns the variable as a spec would write it, or None if its public attributes do not tell."""
    if isinstance(variable, stats.Normal):
        return {"dist": "normal", "mean": variable.mu, "sd": variable.sigma}
    if isinstance(variable, stats.Uniform):
        return {"dist": "uniform", "low": variable.a, "high": variable.b}
    if isinstance(variable, stats.Binomial):
        return {"dist": "binomial", "n": variable.n, "p": variable.p}
    if isinstance(variable, stats.Logistic):
        return {"dist": "scipy.logistic"}
    if isinstance(variable, stats.Mixture):
        return {"dist": "mixture", "of": list(variable.components), "weights": variable.weights.tolist()}
    return None


@ignore_float_errors
def from_variable(variable: Any) -> ScipyLaw:
    """Returns the law of any one random variable, computed through the variable's own methods."""
    median = variable.median()
    if np.ndim(median):
        raise HyptoolError("it holds an array of laws. Give each parameter one value.")
    # SciPy gives a discrete variable an infinite density at its outcomes, and none between them.
    discrete = variable.pdf(median) == np.inf and variable.pdf(np.nextafter(median, np.inf)) == 0
    return ScipyLaw(_AsFrozen(variable), bool(discrete), identity=variable)


class _AsFrozen:
    """A random variable under the names of a frozen law's methods."""

    def __init__(self, variable: Any) -> None:
        self.variable = variable
        self.support, self.logpdf, self.logpmf = variable.support, variable.logpdf, variable.logpmf
        self.cdf, self.sf, self.ppf = variable.cdf, variable.ccdf, variable.icdf

    def stats(self) -> tuple[Any, Any]:
        return self.variable.mean(), self.variable.variance()

    def rvs(self, size: Shape, random_state: Random) -> Any:
        return self.variable.sample(size, rng=random_state)

"""Looks up the parameters of a law by its name, among the named families or in scipy.stats."""

from functools import cache

from hyptool.probability.family import Parameter, family


@cache
def parameters_of(name: str) -> tuple[Parameter, ...]:
    """The parameters of a family, or of a law such as `scipy.gumbel_r`."""
    if not name.startswith("scipy."):
        return family(name).parameters
    from hyptool.probability.scipy_laws.catalogue import scipy_parameters

    return scipy_parameters(name.removeprefix("scipy."))

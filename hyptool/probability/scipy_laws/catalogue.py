"""Looks up the families of scipy.stats, and turns a frozen SciPy law into a `Distribution`."""

import math
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import integrate, stats

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numerics.exact import as_floats
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import ANY, ANY_OR_INFINITE, POSITIVE, Parameter
from hyptool.probability.scipy_laws.frozen import ScipyLaw

MOST_CONCENTRATED = 1e12  # a von Mises peak any narrower would span too few doubles
LARGEST_INTEGER = 1e15  # smaller whole parameters are passed to SciPy as integers
MOST_LOST_MASS = 1e-5  # by which a density that SciPy integrates may miss a total of 1


def _family(name: str) -> Any:
    kinds = stats.rv_continuous | stats.rv_discrete
    known = {key.lower(): value for key, value in vars(stats).items() if isinstance(value, kinds)}
    if name not in known:
        raise HyptoolError(f"scipy.stats has no distribution {quoted(name)}. {choose_from(name, known)}")
    return known[name]


def scipy_parameters(name: str) -> tuple[Parameter, ...]:
    """Returns a family's parameters in SciPy's order. Some, as hypergeom's n and N, differ only in case."""
    family = _family(name)
    shapes = [Parameter(shape, ANY_OR_INFINITE) for shape in (family.shapes or "").replace(",", " ").split()]
    scale = [] if isinstance(family, stats.rv_discrete) else [Parameter("scale", POSITIVE, Fraction(1))]
    return *shapes, Parameter("loc", ANY, Fraction(0)), *scale


def freeze(name: str, values: Mapping[str, Fraction | float]) -> Any:
    """Returns SciPy's frozen law of the named family, with these values of its parameters."""
    plain: dict[str, float] = {
        key: int(value) if value % 1 == 0 and -LARGEST_INTEGER < value < LARGEST_INTEGER else float(value)
        for key, value in values.items()
    }
    return _family(name)(**plain)


def is_scipys_own(family: Any) -> bool:
    """Returns whether a family is the one of its name in scipy.stats. A user's class may take any name."""
    return type(family) is type(getattr(stats, str(family.name), None))


def is_builtin(frozen: Any) -> bool:
    """Returns whether the law is one of SciPy's own families, with a single number for each parameter."""
    parameters = (*frozen.args, *frozen.kwds.values())
    return is_scipys_own(frozen.dist) and not any(np.ndim(value) for value in parameters)


def _check_total(frozen: Any) -> None:
    """Refuses a density in which SciPy's quadrature, the only source of its cdf, does not find all mass."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            low, high = frozen.ppf([0.5, 0.75])
            end = (frozen.support()[1] - low) / (high - low)
            upper, error = integrate.quad(lambda z: frozen.pdf(low + z * (high - low)) * (high - low), 0, end)
    except (ValueError, RuntimeError):  # its search for a quantile failed
        upper, error = np.nan, 0
    if not abs(upper - 0.5) <= MOST_LOST_MASS + error:
        raise HyptoolError(
            "SciPy's integral of this density is not 1. Check its constant, and its ends a and b. If it has "
            "a narrow peak, give the class a _cdf, or write the law as a mixture."
        )


def from_frozen(frozen: Any) -> Distribution:
    """Returns the `Distribution` for a frozen SciPy law.

    A law that lists its outcomes or bins is rebuilt from them, since a numerical search could miss some.
    """
    family = frozen.dist
    if isinstance(family, stats.rv_histogram):
        return _from_bins(frozen)
    if isinstance(family, stats.rv_discrete) and hasattr(family, "xk"):
        return _from_outcomes(frozen)
    discrete = isinstance(family, stats.rv_discrete)
    if not is_builtin(frozen):  # it may have hidden parameters, so it equals only itself
        if not discrete and type(family)._cdf is stats.rv_continuous._cdf:  # the method that users override
            _check_total(frozen)
        return ScipyLaw(frozen, discrete, identity=frozen)
    if family.name in ("vonmises", "vonmises_line", "wrapcauchy"):
        return _circular(frozen)
    return ScipyLaw(frozen, discrete, (family.name, frozen.args, frozen.kwds), family.name)


def _from_bins(frozen: Any) -> Distribution:
    from hyptool.probability.histogram import bin_edges, histogram

    edges = bin_edges(frozen.dist)  # before any loc and scale
    low, high = frozen.support()
    if not low < high:
        raise HyptoolError("SciPy does not allow these parameters. See scipy.stats.rv_histogram.")
    scale = (high - low) / (edges[-1] - edges[0])
    return histogram(edges * scale + (low - edges[0] * scale), frozen.dist.pdf(edges[:-1]))


def _from_outcomes(frozen: Any) -> Distribution:
    """Returns the table of an `rv_discrete(values=(xk, pk))`, taking each double as the decimal it prints."""
    from hyptool.probability.families.table import Categorical

    loc = Fraction(str(frozen.args[0] if frozen.args else frozen.kwds.get("loc", 0)))
    outcomes = [Fraction(str(x)) + loc for x in as_floats(frozen.dist.xk).tolist()]
    masses = [Fraction(str(p)) for p in frozen.dist.pk.tolist()]
    total = sum(masses)
    return Categorical({str(x): p / total for x, p in zip(outcomes, masses, strict=True)})


def _circular(frozen: Any) -> Distribution:
    """Returns the law of an angle, on the interval in which SciPy draws it.

    For `vonmises` and `wrapcauchy`, `loc` moves the mode around a fixed circle. For `vonmises_line`, it
    shifts the whole interval, as it does for the others if a smaller `scale` keeps them from wrapping.
    """
    from hyptool.probability.scipy_laws.circular import TURN, Circle, Circular, VonMises, WrappedCauchy

    name, shape_name = frozen.dist.name, frozen.dist.shapes
    law: Callable[[float, Circle], Circular]
    if name == "wrapcauchy":
        law, middle = WrappedCauchy, math.pi
        interval, allowed = "0 to 2 pi", "between 0 and 1"
    else:
        law, middle = VonMises, 0.0
        interval, allowed = "-pi to pi", "from 0 to 1e12"

    keys = (shape_name, "loc", "scale")
    values = {"loc": 0, "scale": 1} | dict(zip(keys, frozen.args, strict=False)) | frozen.kwds
    concentration, loc, scale = (float(values[key]) for key in keys)
    if np.isnan(frozen.support()[0]) or concentration > MOST_CONCENTRATED:
        raise HyptoolError(f"its {shape_name} must be {allowed}.")

    wraps = name != "vonmises_line"
    if wraps and scale == 1:
        return law(concentration, Circle(middle, scale=1, mode=math.remainder(loc - middle, TURN)))
    shifted = Circle(loc + middle * scale, scale, mode=-middle)
    if wraps and abs(shifted.middle - middle) + math.pi * scale > math.pi:
        raise HyptoolError(
            f"SciPy wraps its draws to {interval} whatever the scale, but not its density. Give angles in "
            "radians and drop the scale, or use scipy.vonmises_line, which does not wrap."
        )
    return law(concentration, shifted)

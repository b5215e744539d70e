"""The families of scipy.stats: their parameters, and the law that stands for a frozen one."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import stats

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numerics.exact import as_floats
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import ANY, ANY_OR_INFINITE, POSITIVE, Parameter
from hyptool.probability.scipy_laws.frozen import ScipyLaw

MOST_CONCENTRATED = 1e12  # a von Mises peak any narrower would span too few doubles


def _family(name: str) -> Any:
    kinds = stats.rv_continuous | stats.rv_discrete
    known = {key.lower(): value for key, value in vars(stats).items() if isinstance(value, kinds)}
    if name not in known:
        raise HyptoolError(f"scipy.stats has no distribution {quoted(name)}. {choose_from(name, known)}")
    return known[name]


def scipy_parameters(name: str) -> tuple[Parameter, ...]:
    """In SciPy's order. Some, such as hypergeom's n and N, differ only in case."""
    family = _family(name)
    shapes = [Parameter(shape, ANY_OR_INFINITE) for shape in (family.shapes or "").replace(",", " ").split()]
    scale = [] if isinstance(family, stats.rv_discrete) else [Parameter("scale", POSITIVE, Fraction(1))]
    return *shapes, Parameter("loc", ANY, Fraction(0)), *scale


def freeze(name: str, values: Mapping[str, Fraction | float]) -> Any:
    plain: dict[str, float] = {
        key: int(value) if value % 1 == 0 and -1e15 < value < 1e15 else float(value)
        for key, value in values.items()
    }
    return _family(name)(**plain)


def is_builtin(frozen: Any) -> bool:
    """Whether its name and some plain numbers say which law it is."""
    return type(frozen.dist) is type(getattr(stats, str(frozen.dist.name), None)) and not any(
        np.ndim(value) for value in (*frozen.args, *frozen.kwds.values())
    )


def from_frozen(frozen: Any) -> Distribution:
    """A law that lists its outcomes or bins is rebuilt from them, since a search could step over some."""
    family = frozen.dist
    if isinstance(family, stats.rv_histogram):
        from hyptool.probability.histogram import bin_edges, histogram

        bins, (low, high) = bin_edges(family), frozen.support()
        if not low < high:
            raise HyptoolError("SciPy does not allow these parameters. See scipy.stats.rv_histogram.")
        scale = (high - low) / (bins[-1] - bins[0])
        return histogram(bins * scale + (low - bins[0] * scale), family.pdf(bins[:-1]))
    if isinstance(family, stats.rv_discrete) and hasattr(family, "xk"):
        from hyptool.probability.families.table import Categorical

        shift = Fraction(str(frozen.args[0] if frozen.args else frozen.kwds.get("loc", 0)))
        masses = [Fraction(str(p)) for p in family.pk.tolist()]
        outcomes, total = (str(Fraction(str(x)) + shift) for x in as_floats(family.xk).tolist()), sum(masses)
        return Categorical({x: p / total for x, p in zip(outcomes, masses, strict=True)})
    discrete = isinstance(family, stats.rv_discrete)
    if not is_builtin(frozen):  # it may keep its data out of sight, so it is the same only as itself
        return ScipyLaw(frozen, discrete, identity=frozen)
    if family.name in ("vonmises", "vonmises_line", "wrapcauchy"):
        return _circular(frozen)
    return ScipyLaw(frozen, discrete, (family.name, frozen.args, frozen.kwds), family.name)


def _circular(frozen: Any) -> Distribution:
    """`loc` turns the angle around the circle on which SciPy draws it. `vonmises_line` is only shifted."""
    from hyptool.probability.scipy_laws.circular import TURN, Circle, VonMises, WrappedCauchy

    name, shape = frozen.dist.name, frozen.dist.shapes
    values = (
        {"loc": 0, "scale": 1} | dict(zip((shape, "loc", "scale"), frozen.args, strict=False)) | frozen.kwds
    )
    concentration, loc, scale = (float(values[key]) for key in (shape, "loc", "scale"))
    if np.isnan(frozen.support()[0]) or concentration > MOST_CONCENTRATED:
        raise HyptoolError(f"its {shape} must be {'between 0 and 1' if shape == 'c' else 'from 0 to 1e12'}.")
    law, middle, ends = (
        (WrappedCauchy, math.pi, "0 to 2 pi") if shape == "c" else (VonMises, 0.0, "-pi to pi")
    )
    if scale == 1 and name != "vonmises_line":
        return law(concentration, Circle(middle, 1, math.remainder(loc - middle, TURN)))
    shifted = Circle(loc + middle * scale, scale, -middle)
    if name != "vonmises_line" and abs(shifted.middle - middle) + math.pi * scale > math.pi:
        raise HyptoolError(
            f"SciPy wraps its draws to {ends} whatever the scale, but not its density. Give angles in "
            "radians and drop the scale, or use scipy.vonmises_line, which does not wrap."
        )
    return law(concentration, shifted)

"""The log likelihood ratio of two laws of one variable."""

from fractions import Fraction
from functools import cached_property, partial, reduce
from itertools import product
from operator import eq

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, ParameterBatch, as_floats, distinct, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution, Hypothesis, Moments
from hyptool.probability.llr.edge_limits import one_sided_limit
from hyptool.probability.llr.piecewise import PiecewiseMonotone


def log_ratio(h0: Distribution, h1: Distribution) -> PiecewiseMonotone:
    """log L as a score: in closed form where the pair has one."""
    closed = h0.log_ratio_to(h1)
    if closed and not (h0.discrete and closed.flat.any()):
        return closed
    from hyptool.probability.llr.symmetric_pieces import find_pieces

    return find_pieces((h0, h1), lambda x: _difference(h0, h1, x))


@ignore_float_errors
def _difference(h0: Distribution, h1: Distribution, x: Array) -> tuple[Array, Array]:
    log_f0, log_f1 = h0.log_density(x), h1.log_density(x)
    value = log_f1 - log_f0
    return value, np.where(np.isfinite(value), h0.density_noise(log_f0) + h1.density_noise(log_f1), 0)


class LogRatio:
    """log L of observations: infinite where only one law can produce x, and NaN where neither can.

    Where a density is 0 or infinite exactly on the edge of a support, it is the limit of log L there.
    """

    def __init__(self, h0: Distribution, h1: Distribution) -> None:
        self.h0, self.h1, self.closed = h0, h1, h0.log_ratio_to(h1)
        self._limits: dict[float, float] = {}

    @ignore_float_errors
    def __call__(self, x: Array) -> Array:
        if self.closed:
            llr, log_densities = np.where(self.h0.allows(x), self.closed.evaluate(x)[0], np.nan), []
        else:
            log_densities = [self.h0.log_density(x), self.h1.log_density(x)]
            llr = as_floats(log_densities[1] - log_densities[0])
        if np.isfinite(llr).all():
            return llr
        undefined = np.isnan(llr) if self.closed else ~np.isfinite(llr)
        for edge in distinct(x[undefined & np.isin(x, self._edges)]).tolist():
            if not np.isnan(limit := self._limit(edge)):
                llr = np.where(x == edge, limit, llr)
        for law, log_f in zip((self.h0, self.h1), log_densities, strict=False):
            if (unknown := np.isnan(log_f) & np.isnan(llr)).any():
                value = format_number(x[unknown][0])
                raise HyptoolError(
                    f"SciPy's density of {law.text} underflows at {value}. Use a named family."
                )
        return llr

    @cached_property
    def _parts(self) -> list[Distribution]:
        return [part for law in (self.h0, self.h1) for _, part in law.components()]

    @cached_property
    def _edges(self) -> Array:
        """With the centres, where the two halves of a law such as scipy.dweibull meet."""
        if self.h0.discrete:
            return as_floats([])
        points = distinct(*(point for part in self._parts for point in (*part.support, part.center)))
        return as_floats(points[np.isfinite(points)])

    def _limit(self, edge: float) -> float:
        """From the sides on which there is any probability. NaN unless they agree."""
        if edge not in self._limits:
            spread = min(part.spread.item() for part in self._parts)
            below = any(part.support[0] < edge <= part.support[1] for part in self._parts)
            above = any(part.support[0] <= edge < part.support[1] for part in self._parts)
            limits = [
                one_sided_limit(partial(_difference, self.h0, self.h1), edge, reach)
                for reach, possible in ((-spread, below), (spread, above))
                if possible
            ]
            self._limits[edge] = limits[0] if np.isclose(limits[0], limits[-1], 1e-9, 1e-9) else np.nan
        return self._limits[edge]


def shared_levels(h0: Distribution, h1: Distribution) -> list[Fraction]:
    """For each component that two different mixtures share, heaviest first: the ratio of its weights."""
    parts0, parts1 = h0.components(), h1.components()
    shared = [(w0, w1) for w0, first in parts0 for w1, second in parts1 if first.same_as(second)]
    return [w1 / w0 for w0, w1 in sorted(shared, reverse=True)] if len(parts0) + len(parts1) > 2 else []


def shared_in_places(h0: Distribution, h1: Distribution) -> Array:
    """The lanes in which a mixture shares a component that it does not share in all of them."""
    pairs, found = list(product(h0.components(), h1.components())), np.zeros(1, bool)
    for (_, first), (_, second) in pairs if len(pairs) > 1 else ():
        varied = any(isinstance(value, ParameterBatch) for value in (*first.parameters, *second.parameters))
        if varied and type(first) is type(second):
            same = reduce(np.logical_and, map(eq, first.parameters, second.parameters))
            found = found | (same & ~np.all(same))
    return found


def aligned(h0: Hypothesis, h1: Hypothesis) -> tuple[Hypothesis, Hypothesis]:
    """Two hypotheses about the same kind of observation, with their labels in one order."""
    if h0.labels or h1.labels:
        from hyptool.probability.families.table import Categorical

        if not (isinstance(h0, Categorical) and isinstance(h1, Categorical)):
            raise HyptoolError("one hypothesis has labels and the other has numbers. Use two tables.")
        labels = tuple(dict.fromkeys([*h0.pmf, *h1.pmf]))
        first, second = Categorical(h0.pmf, labels), Categorical(h1.pmf, labels)
        first.text, second.text = h0.text, h1.text
        return first, second
    if h0.discrete != h1.discrete and not isinstance(h0, Moments) and not isinstance(h1, Moments):
        counted, measured = (h0, h1) if h0.discrete else (h1, h0)
        raise HyptoolError(
            f"{counted.text} is discrete but {measured.text} is continuous. Use two laws of one kind."
        )
    return h0, h1

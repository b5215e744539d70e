"""The log likelihood ratio log L(x) = log f1(x) - log f0(x) of two laws of one variable.

`log_ratio` gives its monotone pieces, from which rules are designed. `LogRatio` gives its value at
observed data. The other functions compare the two laws.
"""

from fractions import Fraction
from functools import cached_property, partial, reduce
from itertools import product
from operator import eq

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, ParameterBatch, as_floats, distinct, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution, Hypothesis, MomentsOnly
from hyptool.probability.llr.edge_limits import one_sided_limit
from hyptool.probability.llr.piecewise import PiecewiseMonotone, closed_form_log_ratio

SAME_LIMIT = 1e-9  # the limits from the left and the right agree if this close, absolutely or relatively


def log_ratio(h0: Distribution, h1: Distribution) -> PiecewiseMonotone:
    """The monotone pieces of log L: in closed form if the pair has one, and otherwise found numerically."""
    closed_form = closed_form_log_ratio(h0, h1)
    if closed_form and not (h0.discrete and closed_form.flat.any()):
        return closed_form
    from hyptool.probability.llr.symmetric_pieces import find_pieces

    return find_pieces((h0, h1), partial(_from_densities, h0, h1))


@ignore_float_errors
def _from_densities(h0: Distribution, h1: Distribution, x: Array) -> tuple[Array, Array]:
    """log f1(x) - log f0(x), and a bound on its rounding error."""
    log_f0, log_f1 = h0.log_density(x), h1.log_density(x)
    value = log_f1 - log_f0
    return value, np.where(np.isfinite(value), h0.density_error(log_f0) + h1.density_error(log_f1), 0)


class LogRatio:
    """log L of observations: infinite where only one law can produce x, and NaN where neither can.

    Where a density is 0 or infinite exactly on the edge of a support, it is the limit of log L there.
    """

    def __init__(self, h0: Distribution, h1: Distribution) -> None:
        self.h0, self.h1 = h0, h1
        self.closed_form = closed_form_log_ratio(h0, h1)
        self._limits: dict[float, float] = {}

    @ignore_float_errors
    def __call__(self, x: Array) -> Array:
        if self.closed_form:
            llr = np.where(self.h0.allows(x), self.closed_form.value(x), np.nan)
            return self._with_limits(x, llr, undefined=np.isnan(llr))
        log_f0, log_f1 = self.h0.log_density(x), self.h1.log_density(x)
        llr = as_floats(log_f1 - log_f0)
        if np.isfinite(llr).all():
            return llr
        llr = self._with_limits(x, llr, undefined=~np.isfinite(llr))
        for law, log_f in ((self.h0, log_f0), (self.h1, log_f1)):
            unknown = np.isnan(log_f) & np.isnan(llr)
            if unknown.any():
                value = format_number(x[unknown][0])
                raise HyptoolError(
                    f"SciPy's density of {law.text} underflows at {value}. Use a named family."
                )
        return llr

    def _with_limits(self, x: Array, llr: Array, undefined: Array) -> Array:
        """`llr`, with each undefined value on an edge replaced by the limit there, if there is one."""
        if not undefined.any():
            return llr
        for edge in distinct(x[undefined & np.isin(x, self._edges)]).tolist():
            if edge not in self._limits:
                self._limits[edge] = self._limit(edge)
            if not np.isnan(self._limits[edge]):
                llr = np.where(x == edge, self._limits[edge], llr)
        return llr

    @cached_property
    def _components(self) -> list[Distribution]:
        return [part for law in (self.h0, self.h1) for _, part in law.components()]

    @cached_property
    def _edges(self) -> Array:
        """The ends of the supports, and the centres, where the halves of a law like scipy.dweibull meet."""
        if self.h0.discrete:
            return as_floats([])
        points = distinct(*(point for part in self._components for point in (*part.support, part.center)))
        return as_floats(points[np.isfinite(points)])

    def _limit(self, edge: float) -> float:
        """The limit of log L at the edge, from each side that has probability. NaN if the two differ."""
        spread = min(part.spread.item() for part in self._components)
        supports = [part.support for part in self._components]
        function = partial(_from_densities, self.h0, self.h1)
        limits = []
        if any(low < edge <= high for low, high in supports):
            limits.append(one_sided_limit(function, edge, -spread))
        if any(low <= edge < high for low, high in supports):
            limits.append(one_sided_limit(function, edge, spread))
        return limits[0] if np.isclose(limits[0], limits[-1], rtol=SAME_LIMIT, atol=SAME_LIMIT) else np.nan


def shared_levels(h0: Distribution, h1: Distribution) -> list[Fraction]:
    """For each component that two mixtures share, its weight in H1 divided by its weight in H0.

    L tends to that level wherever the component dominates. The heaviest component of H0 comes first.
    """
    parts0, parts1 = h0.components(), h1.components()
    if len(parts0) == len(parts1) == 1:
        return []
    weights = [(w0, w1) for w0, first in parts0 for w1, second in parts1 if first.same_as(second)]
    return [w1 / w0 for w0, w1 in sorted(weights, reverse=True)]


def shared_in_some_problems(h0: Distribution, h1: Distribution) -> Array:
    """For each problem of a batch, whether the mixtures share a component that not all problems share."""
    shared = np.zeros(1, bool)
    parts0, parts1 = h0.components(), h1.components()
    if len(parts0) == len(parts1) == 1:
        return shared
    for (_, first), (_, second) in product(parts0, parts1):
        varied = any(isinstance(value, ParameterBatch) for value in (*first.parameters, *second.parameters))
        if varied and type(first) is type(second):
            same = reduce(np.logical_and, map(eq, first.parameters, second.parameters))
            shared = shared | (same & ~np.all(same))
    return shared


def aligned(h0: Hypothesis, h1: Hypothesis) -> tuple[Hypothesis, Hypothesis]:
    """The two hypotheses, with any labels listed in one common order.

    Raises HyptoolError unless both are about the same kind of observation: labels, counts or measurements.
    """
    if h0.labels or h1.labels:
        from hyptool.probability.families.table import Categorical

        if not (isinstance(h0, Categorical) and isinstance(h1, Categorical)):
            raise HyptoolError("one hypothesis has labels and the other has numbers. Use two tables.")
        labels = tuple(dict.fromkeys([*h0.pmf, *h1.pmf]))
        first, second = Categorical(h0.pmf, labels), Categorical(h1.pmf, labels)
        first.text, second.text = h0.text, h1.text
        return first, second
    if h0.discrete != h1.discrete and not isinstance(h0, MomentsOnly) and not isinstance(h1, MomentsOnly):
        counted, measured = (h0, h1) if h0.discrete else (h1, h0)
        raise HyptoolError(
            f"{counted.text} is discrete but {measured.text} is continuous. Use two laws of one kind."
        )
    return h0, h1

"""f(x) = the sum of weight_i f_i(x)."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_batch, as_floats, ln, precise
from hyptool.numerics.logspace import Tails, log_sum, reconciled
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.table import Categorical, table
from hyptool.probability.family import LAWS, MOST_COMPONENTS, NUMBERS, Family, Parameter
from hyptool.probability.outcomes import precise_mass
from hyptool.probability.shares import normalised

SMALLEST_BATCH = 5  # so many components of one family are evaluated together, as a batch
FAR_LOG_DENSITY = -1000  # stands for the far tails, where rounding errors are compared
Components = list[tuple[Exact, Distribution]]  # each with its weight


class Mixture(Distribution):
    def __init__(self, parts: Components) -> None:
        self.parts = parts
        laws = [law for _, law in parts]
        self.discrete = laws[0].discrete
        self.tail_error = max(law.tail_error for law in laws)
        lows, highs = zip(*(law.support for law in laws), strict=True)
        self.support = reduce(np.minimum, lows), reduce(np.maximum, highs)
        self.center = as_floats(sum(float(weight) * law.center for weight, law in parts))
        self.spread = reduce(np.minimum, [law.spread for law in laws])

    @cached_property
    def _groups(self) -> list[tuple[Array, Distribution]]:
        """The log weight and the law of each component, or of each batch of components of one family.

        A batch is one law whose parameters are arrays, and has an array of log weights.
        """
        by_family: dict[object, Components] = {}
        for weight, law in self.parts:
            batchable = all(isinstance(parameter, Fraction) for parameter in law.parameters)
            by_family.setdefault(type(law) if batchable else law, []).append((weight, law))
        groups = []
        for parts in by_family.values():
            if len(parts) < SMALLEST_BATCH:
                groups += [(ln(weight), law) for weight, law in parts]
                continue
            weights, laws = zip(*parts, strict=True)
            columns = map(as_batch, zip(*(law.parameters for law in laws), strict=True))
            groups.append((as_floats([*map(ln, weights)]), laws[0].with_parameters(*columns)))
        return groups

    def _log_weighted_sums(self, logs_of: Callable[..., Sequence[Array]], *points: Array) -> list[Array]:
        """Returns the log of the weighted sum, over the components, of each of several probabilities.

        `logs_of(law, *points)` gives the logs of those probabilities under one component.
        """
        terms = []
        for log_weight, law in self._groups:
            if log_weight.ndim:  # a batch, which takes a last axis of its own
                logs = logs_of(law, *(as_floats(x)[..., None] for x in points))
                terms.append([log_sum(np.moveaxis(log_weight + log, -1, 0)) for log in logs])
            else:
                terms.append([log_weight + log for log in logs_of(law, *points)])
        return [log_sum(np.stack(np.broadcast_arrays(*each))) for each in zip(*terms, strict=True)]

    def _log_density(self, x: Array) -> Array:
        (log_f,) = self._log_weighted_sums(lambda law, x: [law.log_density(x)], x)
        return log_f

    def _log_tails(self, x: Array) -> Tails:
        return reconciled(*self._log_weighted_sums(lambda law, x: law.log_tails(x), x))

    log_density, log_tails = _log_density, _log_tails  # each component checks its own support

    def log_between(self, low: Array, high: Array) -> Array:
        (log_p,) = self._log_weighted_sums(lambda law, *ends: [law.log_between(*ends)], low, high)
        return as_floats(np.minimum(log_p, 0))

    def precise_mass(self, x: Fraction) -> Any:
        masses = [precise_mass(law, float(x)) for _, law in self.parts]
        if None in masses:
            return None
        return sum(precise(weight) * mass for (weight, _), mass in zip(self.parts, masses, strict=True))

    def moments(self) -> tuple[Exact | None, Exact | None]:
        each: list[tuple[Exact, Exact, Exact]] = [(weight, *law.moments()) for weight, law in self.parts]
        if any(mean is None for _, mean, _ in each):
            return None, None
        overall = sum(weight * mean for weight, mean, _ in each)
        if any(variance is None for *_, variance in each):
            return overall, None
        return overall, sum(weight * (variance + (mean - overall) ** 2) for weight, mean, variance in each)

    def draw(self, random: Random, size: Shape) -> Array:
        chosen = random.choice(len(self.parts), size, p=[float(weight) for weight, _ in self.parts])
        values = np.empty(chosen.shape)
        for index, (_, law) in enumerate(self.parts):
            places = chosen == index
            values[places] = law.draw(random, int(places.sum()))
        return values

    def components(self) -> Components:
        return self.parts

    def density_error(self, log_density: Array) -> Array:
        return as_floats(reduce(np.maximum, [law.density_error(log_density) for law in self._least_accurate]))

    @cached_property
    def _least_accurate(self) -> list[Distribution]:
        """The components whose log densities have the largest rounding error: in the body, and far out."""
        laws = [law for _, law in self.parts]
        return [
            max(laws, key=lambda law: law.density_error(as_floats(log)).max()) for log in (0, FAR_LOG_DENSITY)
        ]

    def same_as(self, other: Distribution) -> bool:
        negated = [(-weight, law) for weight, law in other.components()]
        return not merged(self.parts + negated)  # every weight cancels


def merged(parts: Components) -> Components:
    """Returns the components with equal laws combined, and without those whose weight is then 0."""
    weights: dict[Distribution, Exact] = {}
    for weight, law in parts:
        equal = next((known for known in weights if known.same_as(law)), law)
        weights[equal] = weights.get(equal, 0) + weight
    return [(weight, law) for law, weight in weights.items() if weight]


def mixture(laws: Sequence[Any], weights: Sequence[Fraction]) -> Distribution:
    """Returns the mixture of the laws, after checking them. Mixtures among them are flattened."""
    if len(laws) != len(weights):
        raise HyptoolError(f"it has {len(laws)} distributions but {len(weights)} weights. Give one for each.")
    if not all(isinstance(weight, Fraction) for weight in weights):
        raise HyptoolError("one weight cannot vary alone, since they add up to 1.")
    if any(weight < 0 for weight in weights):
        raise HyptoolError(f"found the weight {format_number(min(weights))}, but none may be negative.")
    if not all(isinstance(law, Distribution) for law in laws):
        raise HyptoolError("only fully known laws of one variable can be mixed.")
    if len({law.discrete for law in laws}) > 1:
        raise HyptoolError("it mixes a discrete law with a continuous one. Use laws of one kind.")
    shares = list(zip(normalised(weights, "weights"), laws, strict=True))
    if any(law.labels for law in laws):
        return _mixed_labels(shares)
    parts = [(share * weight, part) for share, law in shares for weight, part in law.components()]
    if len(parts) > MOST_COMPONENTS:
        raise HyptoolError(f"it has {len(parts)} components, and the limit is {MOST_COMPONENTS}.")
    return Mixture(merged(parts))


def _mixed_labels(shares: Components) -> Distribution:
    """Returns the single table that a mixture of tables of labels amounts to."""
    pmf: dict[str, Fraction] = {}
    for share, law in shares:
        if not isinstance(law, Categorical):
            raise HyptoolError("it mixes labels with numbers. Use tables only.")
        for outcome, p in law.pmf.items():
            pmf[outcome] = pmf.get(outcome, 0) + share * p
    return table(pmf)


FAMILY = Family(
    "one of several laws, chosen at random", (Parameter("of", LAWS), Parameter("weights", NUMBERS)), mixture
)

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
from hyptool.probability.families.table import Categorical, normalised, table
from hyptool.probability.family import LAWS, MOST_COMPONENTS, NUMBERS, Family, Parameter
from hyptool.probability.outcomes import precise_mass

MANY = 5
Components = list[tuple[Exact, Distribution]]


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
        """Log weights and laws. Many components of one family are one law, with a lane for each."""
        by_family: dict[object, Components] = {}
        for weight, law in self.parts:
            plain = all(isinstance(parameter, Fraction) for parameter in law.parameters)
            by_family.setdefault(type(law) if plain else law, []).append((weight, law))
        groups = []
        for parts in by_family.values():
            if len(parts) < MANY:
                groups += [(ln(weight), law) for weight, law in parts]
                continue
            weights, laws = zip(*parts, strict=True)
            columns = map(as_batch, zip(*(law.parameters for law in laws), strict=True))
            groups.append((as_floats([*map(ln, weights)]), laws[0].with_parameters(*columns)))
        return groups

    def _mixed(self, logs_of: Callable[..., Sequence[Array]], *points: Array) -> list[Array]:
        """The weighted sum of each probability that `logs_of(law, *points)` gives."""
        terms = []
        for log_weight, law in self._groups:
            if log_weight.ndim:
                logs = logs_of(law, *(as_floats(x)[..., None] for x in points))
                terms.append([log_sum(np.moveaxis(log_weight + log, -1, 0)) for log in logs])
            else:
                terms.append([log_weight + log for log in logs_of(law, *points)])
        return [log_sum(np.stack(np.broadcast_arrays(*each))) for each in zip(*terms, strict=True)]

    def _log_density(self, x: Array) -> Array:
        return self._mixed(lambda law, x: [law.log_density(x)], x)[0]

    def _log_tails(self, x: Array) -> Tails:
        return reconciled(*self._mixed(lambda law, x: law.log_tails(x), x))

    log_density, log_tails = _log_density, _log_tails  # each component minds its own support

    def log_between(self, low: Array, high: Array) -> Array:
        return as_floats(
            np.minimum(self._mixed(lambda law, *ends: [law.log_between(*ends)], low, high)[0], 0)
        )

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

    def density_noise(self, log_density: Array) -> Array:
        return as_floats(reduce(np.maximum, [law.density_noise(log_density) for law in self._noisiest]))

    @cached_property
    def _noisiest(self) -> list[Distribution]:
        """In the body, and far out."""
        laws = [law for _, law in self.parts]
        return [max(laws, key=lambda law: law.density_noise(as_floats(log)).max()) for log in (0, -1000)]

    def same_as(self, other: Distribution) -> bool:
        return not merged([*self.parts, *((-weight, law) for weight, law in other.components())])


def merged(parts: Components) -> Components:
    """Equal laws as one, and none with a weight of 0."""
    weights: dict[Distribution, Exact] = {}
    for weight, law in parts:
        twin = next((known for known in weights if known.same_as(law)), law)
        weights[twin] = weights.get(twin, 0) + weight
    return [(weight, law) for law, weight in weights.items() if weight]


def mixture(laws: Sequence[Any], weights: Sequence[Fraction]) -> Distribution:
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

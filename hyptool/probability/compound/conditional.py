"""A law whose parameters depend on one random quantity, which is called theta throughout this package."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, as_batch, as_floats, ignore_float_errors, sqrt
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.normal import Normal
from hyptool.probability.family import MOST_COMPONENTS, Parameter
from hyptool.probability.law_parameters import parameters_of


def unchanged(value: Exact) -> Exact:
    return value


@dataclass(frozen=True)
class Varying:
    """A parameter that is a function of theta. `name` is how the spec spells it, such as `var` for `sd`."""

    family: str
    name: str
    function: Callable[[Exact], Exact] = unchanged
    is_linear: bool = True  # `function` is a + b theta

    @property
    def _parameter(self) -> Parameter:
        parameters = parameters_of(self.family)
        return next(each for each in parameters if self.name in (each.name, *each.alternatives))

    def converted(self, value: Exact) -> Exact:
        """Return what the family takes, such as the sd for a variance."""
        return self._parameter.alternatives.get(self.name, unchanged)(value)

    @ignore_float_errors
    def at(self, theta: Exact) -> Exact:
        """Return the parameter. In a batch, a value too large or small to compute with becomes the limit."""
        value = self.function(theta)
        allowed = self._allows(value)
        if np.ndim(theta) and not allowed.all():
            values = as_floats(value)
            sizes = np.clip(np.abs(values), *self._parameter.domain.sizes)
            value = as_batch(np.where(allowed, values, np.where(values < 0, -sizes, sizes)))
            allowed = self._allows(value)
        if not allowed.all():
            self._refuse(np.atleast_1d(as_floats(value))[~np.atleast_1d(allowed)])
        return self.converted(value)

    def _allows(self, value: Exact) -> Array:
        allows = self._parameter.domain.allows
        assert allows
        return np.asarray(allows(value))

    @ignore_float_errors
    def is_computable(self, theta: Array) -> Array:
        """Tell for each theta whether the parameter is in its domain as it stands."""
        return self._allows(self.function(as_batch(theta)))

    @ignore_float_errors
    def _refuse(self, invalid: Array) -> None:
        example = invalid[np.argmin(np.abs(np.log(np.abs(invalid))))]  # the nearest in size to 1
        found = "undefined" if np.isnan(example) else format_number(example, 3)
        raise HyptoolError(
            f"{self.name} can then be {found}, but it must be {self._parameter.domain.wording}. "
            "Use a law that cannot give such values."
        )


@dataclass(frozen=True)
class Drawn:
    """A parameter that is drawn from `law` anew for each observation. That law may depend on theta."""

    parameter: Varying
    law: Any


@dataclass(frozen=True)
class Conditional:
    """Given theta, the law of the sum or mean of `samples` observations from `build(*arguments)`.

    An argument that depends on theta is a `Varying`, a `Conditional`, or a list or `Drawn` that holds one.
    With `clt`, the sum or mean is taken to be normal, given theta.
    """

    build: Callable[..., Any]
    arguments: tuple[Any, ...]
    text: str = ""
    is_mixture: bool = False  # then the arguments are its laws and their weights
    samples: Exact = Fraction(1)
    clt: bool = False

    def at(self, theta: Exact) -> Distribution:
        """Return the law for one exact theta, or for a batch of them."""
        law = self.build(*(_substituted(argument, theta) for argument in self.arguments))
        if not isinstance(law, Distribution):
            raise HyptoolError("only a fully known law of one variable can have a random parameter.")
        if self.clt:
            return self._normal_approximation(law)
        found = law if self.is_single else law.sampling_distribution(self.samples)
        if found is None:
            raise HyptoolError(
                f"the sum of several observations from {self.text} has no formula, so it cannot be averaged "
                "over the unknown. For a significance test, add approximation: clt."
            )
        return found

    @property
    def is_single(self) -> bool:
        """Whether it is the law of one observation itself."""
        return bool(np.all(self.samples == 1)) and not self.clt

    def _normal_approximation(self, law: Distribution) -> Normal:
        mean, variance = law.moments()
        if mean is None or variance is None or not np.any(variance > 0):
            raise HyptoolError(f"{self.text} has no finite variance above 0, so the CLT does not apply.")
        if np.ndim(variance):  # rounding may leave none at the very ends of theta's range
            variance = as_batch(np.clip(as_floats(variance), 1e-300, 1e300))
        factor = self.samples if law.discrete else 1
        return Normal(mean * factor, sqrt(variance / self.samples) * factor)

    def of_samples(self, samples: Exact, clt: bool = False) -> "Conditional":
        return replace(self, samples=samples, clt=clt)

    def varying(self) -> list[Varying]:
        """Return every parameter that depends on theta, at any depth."""
        return [leaf for leaf in _leaves(self.arguments) if isinstance(leaf, Varying)]

    def is_batch(self) -> bool:
        """Tell whether it stands for a batch of problems, even at one theta."""
        for leaf in _leaves([*self.arguments, self.samples]):
            if isinstance(leaf, Varying) and np.size(leaf.function(as_batch([1]))) > 1:
                return True
            if isinstance(leaf, Distribution) and (leaf.center.ndim or leaf.spread.ndim):
                return True
            if isinstance(leaf, np.ndarray):
                return True
        return False

    def linear_parameter(self) -> Varying | None:
        """Return the law's own parameter that is a + b theta, if nothing else in the law is random."""
        all_numbers = all(isinstance(each, Varying | Fraction | np.ndarray) for each in self.arguments)
        first, *others = self.varying()
        is_linear = first.is_linear and first.converted(Fraction(2)) == 2
        return first if all_numbers and is_linear and not others and not self.clt else None

    def draw(self, random: Random, theta: Array, discrete: bool) -> Array:
        """Return one draw for each theta. `discrete` says that theta repeats, so its values may be few."""
        flat = theta.ravel()
        values = np.empty(len(flat))
        if discrete and len(outcomes := np.unique(flat)) <= MOST_COMPONENTS:
            for outcome in outcomes:  # one at a time, as any law allows
                places = np.flatnonzero(flat == outcome)
                values[places] = self.at(Fraction(repr(float(outcome)))).draw(random, len(places))
            return values.reshape(theta.shape)
        weights, laws = zip(*self.at(as_batch(flat)).components(), strict=True)
        draws = as_floats([law.draw(random, len(flat)) for law in laws])
        chosen = random.choice(len(laws), len(flat), p=as_floats(weights)) if len(laws) > 1 else 0
        return as_floats(draws[chosen, np.arange(len(flat))].reshape(theta.shape))


def depends_on_theta(arguments: Sequence[Any]) -> bool:
    return any(isinstance(leaf, Varying) for leaf in _leaves(arguments))


def _leaves(arguments: Sequence[Any]) -> Iterator[Any]:
    for argument in arguments:
        if isinstance(argument, Conditional):
            yield from _leaves(argument.arguments)
        elif isinstance(argument, Drawn):
            yield from _leaves([argument.law])
        elif isinstance(argument, list):
            yield from _leaves(argument)
        else:
            yield argument


def _substituted(argument: Any, theta: Exact) -> Any:
    if isinstance(argument, list):
        return [_substituted(item, theta) for item in argument]
    if isinstance(argument, Drawn):
        return replace(argument, law=_substituted(argument.law, theta))
    return argument.at(theta) if isinstance(argument, Varying | Conditional) else argument

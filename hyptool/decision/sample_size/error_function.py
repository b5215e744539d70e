"""An error probability as a function of a whole number n, as the search for the smallest n sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array

# From the first and last n of some blocks, to a lower and an upper bound on the log error in each block.
BlockBounds = Callable[[Array, Array], tuple[Array, Array]]


class ErrorFunction(ABC):
    """The error at each n from 1 to `largest`, its target, and whatever is known of its shape.

    Only the two abstract methods are required. By default nothing is known of the shape, and the search
    then has to try more values of n. Values of n are held as doubles.
    """

    log_target: float  # n is enough if its log error is at most this
    largest: float
    batched: bool  # whether many values of n at once cost little more than one
    cannot_improve = False  # whether a large n is known to be no better than a small one
    block_bounds: BlockBounds | None = None

    # Bounds on the log error, by n, which `log_errors` may record as it goes.
    lower_bounds: Mapping[float, float] = MappingProxyType({})  # these hold at every smaller n too
    upper_bounds: Mapping[float, float] = MappingProxyType({})  # where it returned only an estimate

    @abstractmethod
    def log_errors(self, n: Array) -> Array:
        """Return the log error at each n of a rising vector. Raises HyptoolError if an n is out of reach.

        An estimate will do, if it is certainly on the same side of the target as the true value.
        """

    @abstractmethod
    def unreachable(
        self, largest_tried: float, least_log_error: float, limit: HyptoolError | None
    ) -> Exception:
        """Return the exception for when no n is enough.

        `limit` is the refusal that stopped the search while the error was still falling, if there was one.
        """

    def has_saw_tooth(self, n: float) -> bool:
        """Return whether the error may jump up from one whole number to the next, around this n."""
        return True

    def tooth_length(self, n: float) -> float | None:
        """Return about the most numbers between two jumps around this n, or None if that is not known."""
        return None

    def never_rises(self, n: float, margin: float) -> bool:
        """Return whether the error is known not to rise with n, except by under `margin` from this n on."""
        return False

    @cached_property
    def proved_enough(self) -> float | None:
        """A number from which every n is known to be enough, or None."""
        return None

    @property
    def has_bounded_rises(self) -> bool:
        """Whether it is worth asking for `largest_rise`."""
        return False

    def largest_rise(self, n: float) -> float | None:
        """Return the most by which the error can rise between any two numbers from this n on, or None."""
        return None

    def too_slow_to_check(self, end: float) -> bool:
        """Return whether it would take too long to check the numbers up to `end`."""
        return False

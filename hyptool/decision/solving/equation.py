"""What the search for the nearest solution needs to know of a figure."""

from abc import ABC, abstractmethod

from hyptool.numerics.exact import Array


class Equation(ABC):
    """A figure as a function of one value, and what is known of that value."""

    start: float
    first_step: float
    low: float
    high: float
    whole: bool  # only whole numbers are valid
    batched: bool  # many values at once cost little more than one
    may_have_saw_tooth: bool
    at_least: bool  # at a jump, the side above the target meets it, and otherwise the side below

    @abstractmethod
    def excess(self, values: Array) -> Array:
        """Return the figure minus its target, on a scale like the log's. NaN where a value is invalid."""

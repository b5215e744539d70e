"""A walk between two barriers. From the state s it moves to carried(s) + Y, for an independent step Y.

    rule               state        carried(s)         at or below `lower`
    SPRT               sum of log L s                  it stops
    CUSUM              S            s                  it starts again
    Shiryaev-Roberts   log R        log(1 + exp(s))    it starts again, since R is as good as 0
    EWMA               z / weight   (1 - weight) s     it stops or, if one-sided, is held there (rarely)

The first step starts from a carried value of 0, and the walk stops at or above `upper`.
"""

from dataclasses import dataclass

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors


@dataclass(frozen=True)
class Walk:
    """The walk that adds up its steps.

    Attributes:
        restarts: whether it starts again at `lower`, or else stops there.
        body: below this state, expectations are nearly constant, so panels may widen. None means `lower`.
        final_cut: where a truncated walk is judged after its last step, if it is truncated.
    """

    lower: float
    upper: float
    restarts: bool
    body: float | None = None
    final_cut: float | None = None

    adds_steps = True  # whether the state is the plain sum
    restarts_lowest = False  # whether it starts again from its lowest state, not from its start

    @property
    def width(self) -> float:
        """The distance between the barriers."""
        return self.upper - self.lower

    def carried(self, states: Array) -> Array:
        """Return the values to which the next step is added."""
        return states

    def carried_from(self, values: Array) -> Array:
        """Return the states that carry over as these values, or NaN where there is none."""
        return values


@dataclass(frozen=True)
class ShiryaevRobertsWalk(Walk):
    adds_steps = False

    def carried(self, states: Array) -> Array:
        return as_floats(np.logaddexp(0, states))

    @ignore_float_errors
    def carried_from(self, values: Array) -> Array:
        return as_floats(values + np.log(-np.expm1(-values)))


@dataclass(frozen=True)
class EwmaWalk(Walk):
    weight: float = 1.0

    adds_steps = False
    restarts_lowest = True

    def carried(self, states: Array) -> Array:
        return (1 - self.weight) * states

    @ignore_float_errors
    def carried_from(self, values: Array) -> Array:
        return values / (1 - self.weight)

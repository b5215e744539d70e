"""Which mixture test watches a null that has no H1."""

from fractions import Fraction

from hyptool.probability.distribution import Hypothesis
from hyptool.probability.families.normal import Normal
from hyptool.sequential.mixtures import DIRECTIONS, MixtureTest, NormalShift


def mixture_test(null: Hypothesis, tail: str | None, effect: Fraction | None) -> MixtureTest:
    """Return the test for a shift of a normal mean of about `effect`, or for a change in a rate of events."""
    direction = DIRECTIONS.get(tail or "", 0)
    if isinstance(null, Normal):
        return NormalShift(null, direction, effect)
    from hyptool.sequential.event_mixtures import event_test  # which loads SciPy

    return event_test(null, direction)

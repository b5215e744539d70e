"""The tests that a user can name, and the one that is taken by default."""

from collections.abc import Callable

import numpy as np

from hyptool.comparison.fisher import fisher
from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.student import student
from hyptool.comparison.welch import welch
from hyptool.comparison.z_test import z_test
from hyptool.numerics.exact import Array

TESTS_OF_MOMENTS: dict[str, Callable[[Moments, Moments, Level], Inference]] = {
    "welch": welch,
    "student": student,
    "fisher": fisher,
    "z": z_test,
}
TESTS = (*TESTS_OF_MOMENTS, "poisson", "mann-whitney")
PROPORTION_TESTS = ("fisher", "z")


def infer(test: str | None, control: Moments, treatment: Moments, binary: Array, level: Level) -> Inference:
    """Returns the named test of moments. The default is Fisher's where `binary`, else Welch's, guarded."""
    if test is not None:
        return TESTS_OF_MOMENTS[test](control, treatment, level)
    inference = welch(control, treatment, level, guard=True)
    binary = np.broadcast_to(binary, control.count.shape)
    if not binary.any():
        return inference
    return inference.replaced(binary, fisher(control[binary], treatment[binary], level))

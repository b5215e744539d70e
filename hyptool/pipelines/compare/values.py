"""The checks that an outcome's values must pass for the test that was asked for."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from hyptool.comparison.moments import LARGEST_VALUE
from hyptool.comparison.named_tests import PROPORTION_TESTS
from hyptool.errors import argument, worded
from hyptool.numerics.exact import Array

Fail = Callable[[int, str], NoReturn]  # for an index, with a reason that completes "found X, ..."


def check_values(values: Array, test: str | None, fail: Fail) -> None:
    """Calls `fail` for the first value that the test cannot take. NaN is missing, and passes."""
    _refuse(np.abs(values) > LARGEST_VALUE, fail, "but a value must be finite, and within 1e90.")
    if test in PROPORTION_TESTS:
        reason = worded("but {} needs 0 or 1, true or false, or yes or no.", argument("test", test))
        _refuse((values != 0) & (values != 1) & ~np.isnan(values), fail, reason)
    if test == "poisson":
        not_a_count = (values < 0) | (values > np.floor(values))
        _refuse(not_a_count, fail, "but a count of events must be a whole number, at least 0.")


def check_exposures(exposures: Array, fail: Fail) -> None:
    _refuse(exposures < 0, fail, "but an exposure must be at least 0.")


def _refuse(bad: Array, fail: Fail, reason: str) -> None:
    if bad.any():
        fail(int(bad.argmax()), reason)

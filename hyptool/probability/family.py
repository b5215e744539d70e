"""The named families of laws, such as `normal`, and the values that their parameters may take.

Each family is a module of the `families` package that defines `FAMILY`. It is imported on first use.
"""

import math
import os
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

from hyptool.numerics.exact import Exact
from hyptool.probability import families

# The square of a parameter between these two, or its ratio to another, is still a double.
SMALLEST = Fraction(1, 10**150)
GREATEST = 10**150
MOST_TRIALS = 10**15  # doubles hold every whole number up to here
MOST_COMPONENTS = 50  # of a mixture


class Domain(NamedTuple):
    """The values that a parameter may take."""

    wording: str  # for messages and the docs
    # The test of a number, or of each in a batch. None for lists and mappings: the spec reader checks them.
    allows: Callable[[Exact], Any] | None = None
    # The least and greatest size, where only arithmetic sets them. A random parameter may pass these.
    sizes: tuple[float, float] = (0, math.inf)


def _in_positive_range(value: Exact) -> Any:
    return (value >= SMALLEST) & (value <= GREATEST)


ANY = Domain("between -1e150 and 1e150", lambda value: abs(value) <= GREATEST, (0, 1e150))
ANY_OR_INFINITE = ANY._replace(wording=f"{ANY.wording}, or inf or -inf")
POSITIVE = Domain("above 0 (1e-150 to 1e150)", _in_positive_range, (1e-150, 1e150))
NOT_NEGATIVE = Domain(
    "0 or more (up to 1e150)", lambda value: _in_positive_range(value) | (value == 0), POSITIVE.sizes
)
SHAPE = Domain(
    "above 0 (1e-6 to 1e15)", lambda value: (value * 10**6 >= 1) & (value <= MOST_TRIALS), (1e-6, 1e15)
)
INTENSITY = Domain(
    "0 or more (up to 1e15)",
    lambda value: (_in_positive_range(value) & (value <= MOST_TRIALS)) | (value == 0),
    (1e-150, 1e15),
)
CHANCE = Domain(
    "between 0 and 1 (and, unless equal, no nearer to either than 1e-300)",
    lambda p: ((p >= SMALLEST**2) & (1 - p >= SMALLEST**2)) | (p == 0) | (p == 1),
    (1e-300, math.inf),
)
COUNT = Domain(
    "a whole number from 0 to 1e15", lambda n: (n % 1 == 0) & (n >= 0) & (n <= MOST_TRIALS), (0, 1e15)
)
PMF = Domain("a mapping from outcomes to probabilities")
LAWS = Domain("a list of distributions")
NUMBERS = Domain("a list of numbers")
MATRIX = Domain("a list of rows of numbers")
WORDS = Domain("a list of names")


class Parameter(NamedTuple):
    name: str
    domain: Domain
    default: Any = None  # None if it must be given
    # Other names under which it can be given, each with its conversion: `var` gives `sd` by a square root.
    alternatives: Mapping[str, Callable[[Exact], Exact]] = MappingProxyType({})


class Family(NamedTuple):
    summary: str  # a few words on what it models
    parameters: tuple[Parameter, ...]
    build: Callable[..., Any]  # makes the law from the parameters, in order


@cache
def family_names() -> list[str]:
    """The names of all the families in order, from their files, so that none is imported."""
    files = os.listdir(families.__path__[0])
    return sorted(file.removesuffix(".py") for file in files if file.endswith(".py") and file[0] != "_")


def family(name: str) -> Family:
    found: Family = import_module(f"{families.__name__}.{name}").FAMILY
    return found

"""`--vary h1.mean=1:10:91`: the values that a sweep gives to one key."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hyptool.decision.results import Axis
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import exact_log, format_number, parse_count, parse_number
from hyptool.spec.laws import split_outside_brackets

Vary: TypeAlias = Mapping[str, Any] | Iterable[str] | str  # {"alpha": [0.01, 0.05]} or ["alpha=0.01,0.05"]

MOST_POINTS = 1_000_000
EXAMPLE = "Write it like h1.mean=1:10:91 (from:to:count), alpha=1e-9:0.1:9:log or alpha=0.01,0.05."
COUNTING_KEYS = ("samples", "n", "population", "successes", "draws")


def read_axes(vary: Vary) -> list[Axis]:
    texts = [vary] if isinstance(vary, str) else vary
    pairs = (
        list(texts.items()) if isinstance(texts, Mapping) else [text.partition("=")[::2] for text in texts]
    )
    if not pairs:
        raise HyptoolError(worded("`vary` is missing. {}", EXAMPLE))
    axes: list[Axis] = []
    for key, values in pairs:
        with located(worded("{} {}", argument("vary"), key.strip()[:60])):
            if key.strip().lower() == "rule":
                raise HyptoolError(worded("each rule has its own rows already. Choose rules with `rule`."))
            if key.strip().lower() in (axis.key.lower() for axis in axes):
                raise HyptoolError("the key is varied twice. Give all its values at once.")
            axes.append(_axis(key.strip(), values))
            _check_size(math.prod(len(axis.values) for axis in axes))
    return axes


def _check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise HyptoolError(f"that makes {points:,} points, and the limit is {MOST_POINTS:,}. Use fewer.")


def _axis(key: str, values: Any) -> Axis:
    if isinstance(values, str):
        paths = key.lower() == "data.file"  # their colons follow drive letters
        if ":" in values and not paths and not any(bracket in values for bracket in "([{"):
            return _range(key, values)
        values = split_outside_brackets(values)
    if isinstance(values, range):
        _check_size(len(values))
    if isinstance(values, np.ndarray) and values.dtype == float and values.size and np.isfinite(values).all():
        doubles = values.flatten()
        return Axis(key, doubles, partial(_double_text, doubles), _subnormal(doubles))
    texts = [str(item).strip() for item in (values if np.iterable(values) else [values])]
    if not texts or not all(texts):
        raise HyptoolError(f"a value is missing. {EXAMPLE}")
    if not key.lower().startswith("data."):  # there a number names a column or a label
        with suppress(HyptoolError):
            return _exact_axis(
                key, [parse_number(text).as_integer_ratio() for text in texts], texts.__getitem__
            )
    return Axis(key, np.array(texts, object), texts.__getitem__, np.zeros(len(texts), bool))


def _range(key: str, text: str) -> Axis:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) < 3 or [part.lower() for part in parts[3:]] not in ([], ["log"]):
        raise HyptoolError(f"found {quoted(text)}. {EXAMPLE}")
    first, last = parse_number(parts[0]), parse_number(parts[1])
    with located("the count"):
        steps = parse_count(parts[2], 1 if first == last else 2) - 1
    _check_size(steps + 1)
    if parts[3:]:
        return _axis(key, _log_steps(first, last, steps, key.rpartition(".")[2].lower() in COUNTING_KEYS))
    step = (last - first) / max(steps, 1)
    unit = math.lcm(first.denominator, step.denominator)
    start, stride = int(first * unit), int(step * unit)
    ratios = [(start + row * stride, unit) for row in range(steps + 1)]
    return _exact_axis(key, ratios, partial(_step_text, first, step))


def _log_steps(first: Fraction, last: Fraction, steps: int, whole: bool) -> Array | list[str]:
    """Rounded to the 12 digits that are printed, so that a row is the design for the value that it shows."""
    if min(first, last) < sys.float_info.min:
        raise HyptoolError("both ends of a log range must be above 0 (1e-307 or more). Leave out :log.")
    values = np.exp(np.linspace(exact_log(first), exact_log(last), steps + 1))
    rounded = as_floats([float(f"{value:.12g}") for value in values.tolist()])
    rounded[[0, -1]] = float(first), float(last)
    return [f"{n:.0f}" for n in dict.fromkeys(np.rint(rounded).tolist())] if whole else rounded


def _exact_axis(key: str, ratios: list[tuple[int, int]], text: Callable[[int], str]) -> Axis:
    doubles = as_floats([top / bottom for top, bottom in ratios])
    lost = _subnormal(doubles)
    for row in np.flatnonzero(doubles % 1 == 0).tolist():
        lost[row] = int(doubles[row]) * ratios[row][1] != ratios[row][0]
    return Axis(key, doubles, text, lost)


def _subnormal(doubles: Array) -> Array:
    return np.asarray((np.abs(doubles) < sys.float_info.min) & (doubles != 0))


def _double_text(doubles: Array, row: int) -> str:
    return repr(float(doubles[row]))


def _step_text(first: Fraction, step: Fraction, row: int) -> str:
    number = first + row * step
    decimal = format_number(number)
    return decimal if Fraction(decimal) == number else str(number)

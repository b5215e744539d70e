"""`--vary h1.mean=1:10:91`: the values that `sweep` or `roc` gives to one key."""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hyptool.decision.results import Axis
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.expressions import decibels, evaluate
from hyptool.numerics.numbers import exact_log, format_number, parse_count, parse_number
from hyptool.numerics.rounding import LARGEST_WHOLE
from hyptool.spec.adjustable import DECIBELS, find_adjustable
from hyptool.spec.law_forms import split_outside_brackets
from hyptool.spec.names import keys_using
from hyptool.spec.overrides import let_name
from hyptool.spec.tree import Node

Vary: TypeAlias = Mapping[str, Any] | Iterable[str] | str  # {"alpha": [0.01, 0.05]} or ["alpha=0.01,0.05"]

EMPTY_SPEC = Node({}, "spec")
MOST_POINTS = 1_000_000
MOST_DECIBELS = 3000  # so that every ratio is a normal double
DECIBEL_DECIMALS = 9
EXAMPLE = "Write it like h1.mean=1:10:91 (from:to:count), alpha=1e-9:0.1:9:log or alpha=0.01,0.05."
COUNTING_KEYS = ("samples", "n", "population", "successes", "draws")


def read_axes(vary: Vary, tree: Node = EMPTY_SPEC) -> list[Axis]:
    """Return the axes in order. The spec's `tree` tells which keys are names of its `let`."""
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
            if _identity(key, tree) in (_identity(axis.key, tree) for axis in axes):
                raise HyptoolError("the key is varied twice. Give all its values at once.")
            axis = _axis(key.strip(), values, _is_count(key.strip(), tree))
            axes.append(axis._replace(note=_ratio_note(axis, tree)))
            _check_size(math.prod(len(axis.values) for axis in axes))
    return axes


def grid_places(axes: list[Axis]) -> Array:
    """Return every combination of values, the last axis changing fastest: a row of places for each axis."""
    return np.indices([len(axis.values) for axis in axes]).reshape(len(axes), -1)


def apart_from(columns: Collection[str], axis: Axis, tree: Node) -> Axis:
    """Return the axis, under a key such as `let.power` if its name is also that of a figure."""
    return axis._replace(key=f"let.{axis.key}") if axis.key in columns and let_name(tree, axis.key) else axis


def varied_columns(axes: list[Axis], places: Array) -> dict[str, Array]:
    """Return a column for each axis, and a second for one that was given in decibels."""
    varied = {}
    for axis, row in zip(axes, places, strict=True):
        varied[axis.key] = axis.values[row]
        if axis.decibels is not None:
            varied.setdefault(f"{axis.key}_db", axis.decibels[row])
    return varied


def _identity(key: str, tree: Node) -> str:
    """Return one text for all the spellings of a key. Only in a name does letter case matter."""
    name = let_name(tree, key)
    return f"let.{name}" if name else key.strip().lower()


def _is_count(key: str, tree: Node) -> bool:
    """Tell whether a key or a name takes only whole numbers, to which a log range is then rounded."""
    name = let_name(tree, key)
    gives_samples = name is not None and "samples" in keys_using(tree, name)
    return gives_samples or key.rpartition(".")[2].lower() in COUNTING_KEYS


def _ratio_note(axis: Axis, tree: Node) -> str:
    """Say so if plain numbers stand for a value that the spec writes in dB."""
    with suppress(HyptoolError):
        if axis.numeric and axis.decibels is None and find_adjustable(tree, axis.key).unit == DECIBELS:
            return f"These values of {axis.key} are ratios, not dB. For levels, write them like 0dB:20dB:41."
    return ""


def _check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise HyptoolError(f"that makes {points:,} points, and the limit is {MOST_POINTS:,}. Use fewer.")


def _axis(key: str, values: Any, is_count: bool = False) -> Axis:
    if isinstance(values, str):
        paths = key.lower() == "data.file"  # their colons follow drive letters
        if not paths and _is_range(values):
            return _range(key, values, is_count)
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
            if None not in (levels := [decibels(text) for text in texts]):
                return _decibel_axis(key, as_floats(levels), texts.__getitem__)
            numbers = [parse_number(text) if key.lower() == "name" else evaluate(text, {}) for text in texts]
            return _exact_axis(key, [number.as_integer_ratio() for number in numbers], texts.__getitem__)
    return Axis(key, np.array(texts, object), texts.__getitem__, np.zeros(len(texts), bool))


def _is_range(text: str) -> bool:
    """Tell `0:sqrt(2):5` from a law or a mapping that holds a colon."""
    start, colon, _ = text.partition(":")
    return bool(colon) and start.count("(") == start.count(")") and not any(mark in text for mark in "[{")


def _range(key: str, text: str, is_count: bool) -> Axis:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) < 3 or [part.lower() for part in parts[3:]] not in ([], ["log"]):
        raise HyptoolError(f"found {quoted(text)}. {EXAMPLE}")
    first, last = evaluate(parts[0], {}), evaluate(parts[1], {})
    with located("a range is from:to:count, and its count"):
        steps = parse_count(parts[2], 1 if first == last else 2) - 1
    _check_size(steps + 1)
    ends_in_decibels = [decibels(part) for part in parts[:2]]
    if ends_in_decibels != [None, None]:
        if None in ends_in_decibels:
            raise HyptoolError(f"found {quoted(text)}. Write both ends in dB, as in 0dB:20dB:41, or neither.")
        return _decibel_range(key, as_floats(ends_in_decibels), steps)
    if parts[3:]:
        return _axis(key, _log_steps(first, last, steps, is_count))
    step = (last - first) / max(steps, 1)
    unit = math.lcm(first.denominator, step.denominator)
    start, stride = int(first * unit), int(step * unit)
    ratios = [(start + row * stride, unit) for row in range(steps + 1)]
    return _exact_axis(key, ratios, partial(_step_text, first, step))


def _decibel_range(key: str, ends: Array, steps: int) -> Axis:
    """Return even steps in dB, rounded so that a row is the design for the level that it shows."""
    levels = np.round(np.linspace(ends[0], ends[1], steps + 1), DECIBEL_DECIMALS)
    levels[[0, -1]] = ends
    return _decibel_axis(key, levels, partial(_decibel_text, levels))


def _decibel_axis(key: str, levels: Array, text: Callable[[int], str]) -> Axis:
    if np.abs(levels).max() > MOST_DECIBELS:
        raise HyptoolError(f"keep decibels within {MOST_DECIBELS:,} of 0.")
    ratios = 10 ** (levels / 10)
    is_power_of_ten = (levels % 10 == 0) & (ratios < LARGEST_WHOLE)
    return Axis(key, ratios, text, (ratios % 1 == 0) & ~is_power_of_ten, levels)


def _decibel_text(levels: Array, row: int) -> str:
    return f"{format_number(levels[row])}dB"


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

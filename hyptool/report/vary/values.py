"""The values of `vary` as a column of rows, and as the labels of lines."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from hyptool.decision.results import Axis
from hyptool.numerics.exact import Array
from hyptool.numerics.expressions import evaluate
from hyptool.numerics.numbers import format_number
from hyptool.tables.bytes.digits import MOST_DIGITS
from hyptool.tables.write.columns import Numbers

MOST_LINES = 8  # as many colours as can be told apart
LABEL_DIGITS = 6


def exact_column(axis: Axis, places: Array) -> Numbers:
    """Return a numeric axis's values at these places, written exactly where no double stands for them."""
    lost = {row: evaluate(axis.text(places[row]), {}) for row in np.flatnonzero(axis.lost[places]).tolist()}
    texts = {row: f"{Decimal(x.numerator) / x.denominator:g}" for row, x in lost.items()}
    return Numbers(axis.values[places], digits=MOST_DIGITS, exact=texts)


def spread(count: int, most: int = MOST_LINES) -> list[int]:
    """Return all the indices below `count`, or if they are too many an even spread from first to last."""
    return sorted({round(index) for index in np.linspace(0, count - 1, most).tolist()})


def setting(axes: Sequence[Axis], combination: int) -> str:
    """Return one combination of values as text, such as `snr = 3 dB, tail = two`."""
    places = np.unravel_index(combination, [len(axis.values) for axis in axes])
    return ", ".join(
        f"{axis.key} = {_value(axis, int(place))}" for axis, place in zip(axes, places, strict=True)
    )


def _value(axis: Axis, place: int) -> str:
    if axis.decibels is not None:
        return f"{format_number(axis.decibels[place], LABEL_DIGITS)} dB"
    return format_number(axis.values[place], LABEL_DIGITS) if axis.numeric else axis.text(place)

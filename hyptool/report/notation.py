"""Figures, times and money, written for people."""

import math

from hyptool.numerics.numbers import SECONDS, format_number

DIGITS = 5
MOST_PIECES = 12
# The figures of a decision between two hypotheses, in the order of a table's columns.
FIGURE_TITLES = {
    "p_fa": "P_FA",
    "p_miss": "P_Miss",
    "power": "Power",
    "p_err": "P_ERR",
    "expected_cost": "Exp. cost",
}


def figure(value: float | None, relative_error: float = 0) -> str:
    """Five digits, or as many as the error leaves; a dash for what does not apply."""
    if value is None:
        return "-"
    trusted = int(-math.log10(relative_error)) if relative_error else DIGITS
    return format_number(value, max(1, min(DIGITS, trusted)))


def frequency(per_second: float, unit: str, noun: str, digits: int = DIGITS) -> str:
    """Return how often something happens in a unit of time, as in `2 false alarms a year`."""
    count = format_number(per_second * SECONDS[unit], digits)
    return f"{count} {noun}{'' if count == '1' else 's'} {'an' if unit == 'hour' else 'a'} {unit}"


def false_alarms(seconds_between: float, unit: str | None, rate_unit: str) -> str:
    """Return how often false alarms come: in the `unit` of alpha, or in the rate's if it holds several."""
    wait = duration(seconds_between, rate_unit)
    unit = unit or (rate_unit if seconds_between < SECONDS[rate_unit] else None)
    if unit and wait != f"every {unit}" and 0 < seconds_between < math.inf:
        return frequency(1 / seconds_between, unit, "false alarm")
    return "never a false alarm" if wait == "never" else f"a false alarm {wait}"


def duration(seconds: float, rate_unit: str) -> str:
    """Return a wait in the longest unit that it fills. Weeks are only for a spec that counts in them."""
    if seconds == math.inf and str(seconds) == "inf":
        return "never"
    units = (unit for unit in SECONDS if unit != "week" or unit == rate_unit)
    unit = next((unit for unit in units if SECONDS[unit] <= seconds * (1 + 1e-9) < math.inf), "second")
    count = figure(seconds if unit == "second" else seconds / SECONDS[unit])
    return f"every {unit}" if count == "1" else f"every {count} {unit}s"


def money(amount: float) -> str:
    """Return a sum of costs with two decimals, or with four digits if it is below 1."""
    return format_number(amount, 4) if 0 < amount < 1 else f"{abs(amount):,.2f}"

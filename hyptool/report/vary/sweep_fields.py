"""Which figures of a sweep are drawn: those that the user names, or the one that tells most."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.results import Sweep
from hyptool.errors import LONGEST_QUOTE, HyptoolError, quoted
from hyptool.numerics.exact import Array

USUAL_FIELDS = (
    "power",
    "p_fa",
    "expected_cost",
    "p_err",
    "delay",
    "true_run_length",
    "run_length",
    "threshold",
)
STEADY = 1e-6  # a figure that moves by less, relative to its size, is only being held at its target


def numeric_fields(result: Sweep) -> dict[str, Array]:
    """Return the columns of numbers that apply to some row, without the varied ones."""
    return {
        name: column
        for name, column in result.columns().items()
        if name not in result.varied and column.dtype != object and not np.isnan(column).all()
    }


def named_fields(result: Sweep, names: Sequence[str]) -> list[str]:
    """Return the columns with these names, in any letter case, or refuse with those that there are."""
    known = list(numeric_fields(result)) if names else []
    spellings = {field.lower(): field for field in known} | {field: field for field in known}
    fields = [spellings.get(name) or spellings.get(name.lower()) or _refuse(name, known) for name in names]
    return list(dict.fromkeys(fields))


def _refuse(name: str, known: list[str]) -> str:
    nearest = get_close_matches(name.lower()[:LONGEST_QUOTE], known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    # Figures of single choices, such as confusion.a.b, can be thousands: one stands for each kind.
    kinds: dict[str, str] = {}
    for field in known:
        kinds.setdefault(field.partition(".")[0], f"{field} and the like" if "." in field else field)
    raise HyptoolError(f"this sweep has no figure {quoted(name)}.{hint} It has: {', '.join(kinds.values())}.")


def telling_field(result: Sweep) -> str:
    """Return what the rules aim at or, if that stays the same all through the sweep, a figure that moves."""
    fields = numeric_fields(result)
    names = [name for name in (*_aims(result), *USUAL_FIELDS) if name in fields] or list(fields)
    return next((name for name in names if moves(result, name, fields[name])), names[0])


def moves(result: Sweep, name: str, column: Array) -> bool:
    """Tell whether a figure changes, for some rule, from one point of the sweep to another."""
    by_rule = result.logs.get(name, column).reshape(-1, len(result.rules))
    relative, absolute = (0, STEADY) if name in result.logs else (STEADY, 0)
    return not np.allclose(by_rule, by_rule[0], relative, absolute, equal_nan=True)


def _aims(result: Sweep) -> tuple[str, ...]:
    """Return the figures by which such rules are judged. A given region has its operating characteristic."""
    criteria = [CRITERIA[rule] for rule in result.rules]
    if result.held:
        return ()
    if any(each.on_stream and "h1" in each.needs for each in criteria):
        return ("delay", "expected_samples_h1")
    if any(each.minimises_cost for each in criteria):
        return ("expected_cost",)
    if any(each.weights or each.minimises_larger_error for each in criteria):
        return ("p_err",)
    if all("recall" in each.needs for each in criteria):
        return ("p_fa",)
    if all(each.spends_alpha for each in criteria):
        return ("power", "threshold")
    return ("p_miss",) if all(each.is_given for each in criteria) else ()

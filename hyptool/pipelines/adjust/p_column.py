"""Which column holds the p-values, on what scale, and what the labels of the truth mean."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hyptool.errors import HyptoolError, worded
from hyptool.multiple.scales import LINEAR, LOGARITHMIC, Scale
from hyptool.pipelines.adjust.names import (
    has_unknown_scale,
    holds_p,
    is_adjusted,
    is_minus_log10_p,
    is_p_like,
    is_permutation_p,
)

if TYPE_CHECKING:
    from hyptool.tables.read.table import Table

MOST_OTHERS_LISTED = 10  # so that the note stays a few lines long
TRUTHS = {
    "h0": False,
    "0": False,
    "0.0": False,
    "false": False,
    "h1": True,
    "1": True,
    "1.0": True,
    "true": True,
}
TRUTH_RULE = "the truth of a test is h0 or h1, or 0 or 1"


def p_column(table: "Table", scale: Scale | None = None) -> int:
    """The only column with a known name for p, or else the only unadjusted one with p as a word.

    A name such as `ln_p` leaves its scale in doubt, so it is taken only if the user gave a log `scale`.
    """
    names = table.names
    unadjusted = _unadjusted(names)
    if len(unadjusted) > 1 and any(is_permutation_p(names[index]) for index in unadjusted):
        raise table.undecided("beside a permutation p, a nominal p is seldom the one to correct", unadjusted)
    readable = [index for index in unadjusted if not has_unknown_scale(names[index])]
    candidates = [index for index in readable if holds_p(names[index])] or readable
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise table.undecided("several columns could be meant", candidates)
    if unadjusted and scale is not None and scale.name != LINEAR.name:
        if len(unadjusted) > 1:
            raise table.undecided("several columns could be meant", unadjusted)
        return unadjusted[0]
    if unadjusted and len(names) > 1:
        raise table.undecided(worded("found p only as a logarithm, which needs `scale`"), unadjusted)
    if adjusted := [index for index, name in enumerate(names) if is_adjusted(name)]:
        raise HyptoolError(
            worded(
                "{}: the only p-values seem to be adjusted already: {}. Give the raw p-values, or "
                "insist with `column`.",
                table.name,
                table.listed(adjusted),
            )
        )
    return table.pick(None)


def other_p_note(names: Sequence[str], chosen: int) -> tuple[str, ...]:
    """A note on the unadjusted p-like columns that were passed over, if there are any."""
    others = [names[index] for index in _unadjusted(names) if index != chosen]
    if not others:
        return ()
    listed = ", ".join(others[:MOST_OTHERS_LISTED])
    if len(others) > MOST_OTHERS_LISTED:
        listed += f" and {len(others) - MOST_OTHERS_LISTED:,} more"
    return (
        worded(
            "Other columns that may hold p-values: {}. To correct one of them instead, use `column`.", listed
        ),
    )


def _unadjusted(names: Sequence[str]) -> list[int]:
    return [index for index, name in enumerate(names) if is_p_like(name) and not is_adjusted(name)]


def scale_of(name: str | None) -> Scale:
    return LOGARITHMIC if name and is_minus_log10_p(name) else LINEAR

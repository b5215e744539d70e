"""Finds the first whole number n whose error meets a target, and the number from which every n does.

The two differ if the error is a saw-tooth in n. No search can try every n, so the answer also says how
the larger ones were ruled out.

1. Try a geometric series of n until one is enough, and narrow that crossing to neighbouring numbers.
2. Stop if the error is known never to rise, or to rise too little to cross the target again.
3. Otherwise choose where to stop checking: at a number from which every n is proved to be enough or,
   without such a proof, at a few times the last n that fell short.
4. Check up to there: by branch and bound if there are bounds, at every n if that is affordable, and
   otherwise near the crossings and at intervals.
"""

from contextlib import suppress
from typing import NamedTuple

from hyptool.decision.sample_size.error_function import ErrorFunction
from hyptool.decision.sample_size.search import FIRST_FEW, WholeNumberSearch
from hyptool.errors import HyptoolError

NOT_CHECKED = "not checked, since their sums of log L are too many to list"

UNPROVED_REACH = 4  # without a proof, check up to this many times the last n that fell short
MOST_CHECKS = 3  # the range grows and is checked again if a late n fell short, up to this many checks
SLOW_LOOK_AHEAD = 64  # without batches, look no further than this many times the first n that is enough
# If the geometric series finds nothing, the search gives up at these limits.
LARGEST_WITHOUT_HOPE = 100  # for an error that cannot improve
LARGEST_IN_BLOCKS = 1e7
STILL_FALLING = 1e-6  # an error whose log fell by more than this at the last step was still improving


class _Effort(NamedTuple):
    """How many values of n it is affordable to try."""

    every_n_up_to: int
    run: int  # so many in a row on one side of the target are taken to settle that side


BATCHED_EFFORT = _Effort(every_n_up_to=100_000, run=2000)
SLOW_EFFORT = _Effort(every_n_up_to=300, run=20)


class Crossings(NamedTuple):
    first: int  # the first n that is enough
    stable: int | None  # every n from this one on is enough; None if there is none, or it was not sought
    stability: str  # how that is known, or why there is no such number, in words for the report


def find_crossings(function: ErrorFunction) -> Crossings:
    """Return where the error meets its target, by the steps above. Raises if no n is enough."""
    search = WholeNumberSearch(function)
    stability = _run(search)
    first = int(search.first_enough)
    if stability == NOT_CHECKED:
        return Crossings(first, None, stability)
    if search.last_short < max(search.tried):
        return Crossings(first, int(search.last_short) + 1, stability)
    return Crossings(first, None, "the rule gets worse, and falls short for good")


def _effort(function: ErrorFunction) -> _Effort:
    return BATCHED_EFFORT if function.batched else SLOW_EFFORT


def _run(search: WholeNumberSearch) -> str:
    """Carry out the search, and return in words what is known of the n that it did not try."""
    function = search.function
    if function.block_bounds:
        # Branch and bound up to a proved number finds the first n too, so steps 1 and 2 can be skipped.
        proved = function.proved_enough
        if proved and proved <= function.largest:
            with suppress(HyptoolError):  # it is out of reach, which step 1 will explain if it matters
                search.evaluate(proved)
    if not search.found:
        _find_one_that_is_enough(search)
        search.narrow_crossings()
        if function.never_rises(search.last_short, search.margin()):
            return "more observations can only help this rule"
        if _rises_are_too_small(search):
            return "checked those nearby; beyond them the saw-tooth is too shallow to matter"
    return _check_far_enough(search)


def _find_one_that_is_enough(search: WholeNumberSearch) -> None:
    """Try ever larger n until one is enough, or raise the function's explanation of why none is."""
    function = search.function
    end = min(function.largest, LARGEST_WITHOUT_HOPE) if function.cannot_improve else function.largest
    limit = None
    try:
        search.grow_until_enough(end)
    except HyptoolError as error:
        log_errors = list(search.tried.values())
        if not log_errors:
            raise
        if len(log_errors) == 1 or log_errors[-1] - log_errors[-2] < -STILL_FALLING:
            limit = error
    if not search.found:
        _check_skipped_numbers(search)
    if not search.found:
        raise function.unreachable(max(search.tried), min(search.tried.values()), limit)


def _check_skipped_numbers(search: WholeNumberSearch) -> None:
    """Look between the n tried: a saw-tooth that trends upwards may meet the target only at a few of them."""
    function, end = search.function, max(search.tried)
    with suppress(HyptoolError):  # some n is out of reach
        if function.has_saw_tooth(1):
            search.check_all(1, min(_effort(function).run, end))
        if not search.found and function.block_bounds:
            search.check_in_blocks(function.block_bounds, min(end, LARGEST_IN_BLOCKS))


def _rises_are_too_small(search: WholeNumberSearch) -> bool:
    """Check the n near the crossing, and return whether bounds rule out a crossing anywhere else."""
    function = search.function
    if not function.has_bounded_rises:
        return False
    run = _effort(function).run
    try:
        if not search.check_below(run):
            return False
        largest_rise = function.largest_rise(search.first_enough)
        return largest_rise is not None and search.check_above(run, largest_rise)
    except HyptoolError:  # some n is out of reach
        return False


def _check_far_enough(search: WholeNumberSearch) -> str:
    """Carry out steps 3 and 4, and return in words what was checked."""
    function = search.function
    proved = function.proved_enough
    if proved:
        next_end = max(proved, search.first_enough)
    else:
        search.look_ahead(function.largest if function.batched else SLOW_LOOK_AHEAD * search.first_enough)
        next_end = UNPROVED_REACH * max(search.first_enough, FIRST_FEW)

    for _ in range(MOST_CHECKS):
        end = min(next_end, function.largest)
        if function.too_slow_to_check(end):
            search.check_below(_effort(function).run)
            return NOT_CHECKED
        checked = _check_up_to(search, end)
        fails_for_good = search.last_short == max(search.tried) and search.last_short > end
        far_enough = end == function.largest or end >= UNPROVED_REACH * search.last_short
        if proved or fails_for_good or far_enough:
            break
        next_end = (UNPROVED_REACH + 1) * search.last_short
    beyond = "; from there a Chernoff bound takes over" if proved and end < function.largest else ""
    return f"checked {checked} up to {end:,.0f}{beyond}"


def _check_up_to(search: WholeNumberSearch, end: float) -> str:
    """Check the n up to `end` as closely as is affordable, and return in words which were checked."""
    function = search.function
    effort = _effort(function)
    if function.block_bounds:
        search.evaluate(end)
        search.check_in_blocks(function.block_bounds, end)
        return "every size"
    has_saw_tooth = function.has_saw_tooth(search.last_short)
    if has_saw_tooth and end <= effort.every_n_up_to:
        search.check_all(1, end)
        return "every size"
    search.spot_check(max(1, search.first_enough // UNPROVED_REACH), end)
    search.narrow_crossings()
    if not has_saw_tooth:
        return "at intervals"
    if length := function.tooth_length(search.first_enough):
        search.check_teeth(length, end)
    search.check_around(effort.run, end)
    return f"the {effort.run:,} sizes on either side, and others at intervals"

"""The methods for the tails of a sum at one threshold, in the order in which they are tried.

Each takes a `TailRequest`, and returns a `LocalTails`, or None to pass the request on to the next.
`FALLBACKS`, at the end of this file, is the order. docs/sums.md says when each applies.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from hyptool.numerics.exact import as_floats
from hyptool.numerics.logspace import LOG_HALF
from hyptool.probability.sums.core_and_tail import CoreAndTail
from hyptool.probability.sums.direct import DirectIntegral
from hyptool.probability.sums.inversion import FINEST_GRID, MEDIUM_GRID
from hyptool.probability.sums.inversion_search import WORST_KEPT_ERROR, InversionSearch
from hyptool.probability.sums.local_tails import IntervalTails, LocalTails, SumMaker
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.singular_parts import SplitAtSingularities
from hyptool.probability.sums.singularities import Conditioning, MixtureOfCases
from hyptool.probability.sums.sum_tails import GOOD, ROUGH

NEARLY_GOOD = 3 * GOOD  # a mixture of cases with this error is not worth the finest grid's time


class SumContext:
    """What the methods share between all thresholds of one sum.

    `make_core` and `make_case` make the conditional sums of `core_and_tail` and of `conditioning`.
    Without `make_case` there is no conditioning.
    """

    def __init__(self, outline: SumOutline, make_core: SumMaker, make_case: SumMaker | None) -> None:
        self.outline, self.make_core = outline, make_core
        self.conditioning = Conditioning(outline, make_case) if make_case else None
        self.integrable = DirectIntegral.applies_to(outline.terms)  # until the integral has failed once


@dataclass
class TailRequest:
    """A request for the tails at `t`, and what the methods tried so far have found."""

    context: SumContext
    t: float
    rough: bool  # use only coarse grids
    acceptable: float  # a relative error that is not worth the longest enumeration of atoms
    search: InversionSearch = field(init=False)  # holds the best inversion so far
    mixture: MixtureOfCases | None = None
    mixture_error: float = math.inf

    def __post_init__(self) -> None:
        self.search = InversionSearch(self.context.outline, self.t)

    @property
    def target(self) -> float:
        """The relative error to aim for."""
        return ROUGH if self.rough else GOOD

    def inversion_if_enough(self) -> LocalTails | None:
        """Return the best inversion if it meets the target, and no finer grid is needed to trust it."""
        best = self.search.best
        if best and best.error <= self.target and (self.rough or best.is_final()):
            return self.search.kept(self.rough)
        return None

    def mixture_if_better(self) -> LocalTails | None:
        """Return the mixture of cases if it has a usable error, below that of the best inversion."""
        return self.mixture if self.mixture_error < min(self.search.error, WORST_KEPT_ERROR) else None

    def error_of(self, method: IntervalTails, rough: bool) -> float:
        """Return the method's relative error at t."""
        return float(method.tails(as_floats([self.t]), rough).relative_error()[0])


def coarse_grids(request: TailRequest) -> LocalTails | None:
    """Choose the truncation and the tilt, and invert on coarse grids. This settles most thresholds."""
    request.search.try_coarse_grids()
    if not request.rough:
        request.search.prefer_refinable()
    return request.inversion_if_enough()


def core_and_tail(request: TailRequest) -> LocalTails | None:
    """Give the centre of a long-tailed sum a grid of its own."""
    best, context = request.search.best, request.context
    if not best or best.error <= request.target:
        return None
    split = CoreAndTail.of(context.outline, best.inversion.tilted_sum, request.t, context.make_core)
    return split if split and request.error_of(split, request.rough) < ROUGH else None


def medium_grid(request: TailRequest) -> LocalTails | None:
    if request.rough:
        return None
    request.search.refine(MEDIUM_GRID)
    return request.inversion_if_enough()


def singular_parts(request: TailRequest) -> LocalTails | None:
    """Give the neighbourhood of each singularity a grid of its own.

    It gives no density, so it serves only sums of log L, whose density is never asked for.
    """
    best, outline = request.search.best, request.context.outline
    if not best or best.error <= request.target or not outline.of_ratio or outline.continuous_copies < 2:
        return None
    if outline.has_atoms and not outline.has_near_atoms:
        return None  # a threshold then lies closer to an atom than this method can resolve
    split = SplitAtSingularities.of(best.inversion.tilted_sum, outline.tie)
    return split if split and split.offer(as_floats([request.t]), request.rough).settled.all() else None


def conditioning(request: TailRequest) -> LocalTails | None:
    """Condition on the side of the nearest singularity on which each term falls."""
    best, method = request.search.best, request.context.conditioning
    if not best or best.error <= request.target or not method:
        return None
    request.mixture = mixture = method.mixture_near(request.t)
    if not mixture:
        return None
    request.mixture_error = request.error_of(mixture, rough=True)
    if not request.rough and request.mixture_error > request.target:
        request.mixture_error = request.error_of(mixture, rough=False)
    return request.mixture_if_better() if request.mixture_error <= NEARLY_GOOD else None


def finest_grid(request: TailRequest) -> LocalTails | None:
    """Invert on ever finer grids, and at last with the longest enumeration of atoms."""
    if request.rough or request.mixture_error <= NEARLY_GOOD:
        return None
    request.search.refine(FINEST_GRID)
    if request.search.error > request.acceptable:
        request.search.enumerate_more_atoms()
    return request.inversion_if_enough()


def direct_integral(request: TailRequest) -> LocalTails | None:
    """Integrate the convolution of two continuous terms. It comes late, since each threshold costs one."""
    best, context = request.search.best, request.context
    if request.rough or not best or not context.integrable:
        return None
    if min(best.error, request.mixture_error) <= ROUGH:
        return None
    sign = best.inversion.tilted_sum.sign
    smaller_side = sign if best.log_p < LOG_HALF else -sign
    integral = DirectIntegral(context.outline.terms, smaller_side, request.t, best.inversion)
    context.integrable = request.error_of(integral, rough=False) < GOOD
    return integral if context.integrable else None


def best_so_far(request: TailRequest) -> LocalTails | None:
    """Settle for the smallest error that was reached. The caller refuses a result if that is too large."""
    return request.mixture_if_better() or request.search.kept(request.rough)


FALLBACKS: tuple[Callable[[TailRequest], LocalTails | None], ...] = (
    coarse_grids,
    core_and_tail,
    medium_grid,
    singular_parts,
    conditioning,
    finest_grid,
    direct_integral,
    best_so_far,
)


def local_tails_at(context: SumContext, t: float, rough: bool, acceptable: float) -> LocalTails | None:
    """Return the result of the first method that succeeds at t, or None. See `TailRequest`."""
    request = TailRequest(context, t, rough, acceptable)
    for method in FALLBACKS:
        if found := method(request):
            return found
    return None

"""The steps of a search for the first whole number n at which an error meets its target.

An n is "enough" if its error is at most the target, and otherwise it "falls short". The error need not fall
steadily with n: a test on counts has a saw-tooth, since its error jumps whenever its critical value moves.
So the search keeps both the first n that is enough and the last that falls short. Each method here tries
more values of n in one way, and `strategy` chooses among them.
"""

import math
from contextlib import suppress

import numpy as np

from hyptool.decision.sample_size.error_function import BlockBounds, ErrorFunction
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root

TIE = 1e-12  # relative, in the log: an error of exactly the target is enough, however it was rounded
BOUND_ERROR = 1e-9  # relative, in the log: a bound this near the target settles nothing

FIRST_FEW = 8  # every n up to this is tried before the geometric steps
BATCH_GROWTH = 2 ** (np.arange(1, 17) / 4)  # one batch of those steps: four to a doubling, up to 16 times
SMALL_GROWTH, LARGE_GROWTH = 3, 10  # the factor of a single step, below and above LARGE_N
LARGE_N = 1e4
LOOK_AHEAD_GROWTH = 8
SAFE_LOG_MARGIN = 30  # an error this far below the target, in the log, is taken not to come back
BATCH_CHECKS_PER_DOUBLING = 64
WIDE_RANGE = (0.75, 1.35)  # times the first n that is enough: where to look for jumps that are far apart

TEETH_CHECKED = 2  # on each side of the crossings
STEEPEST_OVER_TREND = (
    3  # between its jumps, the error of a test on counts falls about twice as fast as its trend
)

BRANCHES = 16  # the parts into which branch and bound splits a block
MOST_BLOCKS = 2_000_000
TOO_FINE = "the saw-tooth is too fine to search. Add approximation: clt, with a tail."


class WholeNumberSearch:
    """The values of n tried so far, and what they show."""

    def __init__(self, function: ErrorFunction) -> None:
        self.function = function
        self.log_limit = function.log_target * (1 - TIE)
        self.tried: dict[float, float] = {}  # the log error at each n, in the order of trying
        self.first_enough = math.inf
        self.last_short = 0.0

    @property
    def found(self) -> bool:
        return self.first_enough < math.inf

    def evaluate(self, n: Array | float) -> Array:
        """Try each n that is new. Return log error - log target for them all: above 0 where n falls short."""
        wanted = np.ravel(as_floats(n)).tolist()
        new = as_floats(sorted(set(wanted) - self.tried.keys()))
        if len(new):
            log_errors = self.function.log_errors(new)
            self.tried.update(zip(new.tolist(), log_errors.tolist(), strict=True))
            self._record(enough=new[log_errors <= self.log_limit], short=new[log_errors > self.log_limit])
        return as_floats([self.tried[each] for each in wanted]) - self.log_limit

    def _record(self, enough: Array, short: Array) -> None:
        self.first_enough = float(enough.min(initial=self.first_enough))
        self.last_short = float(short.max(initial=self.last_short))

    def grow_until_enough(self, end: float) -> None:
        """Try a geometric series of n, until one is enough or `end` is reached."""
        self.check_all(1, min(FIRST_FEW, end))
        while not self.found and (largest_tried := max(self.tried)) < end:
            if self.function.batched:
                factors = BATCH_GROWTH
            else:
                factors = as_floats([SMALL_GROWTH if largest_tried < LARGE_N else LARGE_GROWTH])
            batch = np.minimum(np.ceil(largest_tried * factors), end)
            try:
                self.evaluate(batch)
            except HyptoolError:  # some n is out of reach, which matters only if no smaller one is enough
                for n in batch:
                    if self.evaluate(n) <= 0:
                        break

    def look_ahead(self, end: float) -> None:
        """Try a few much larger n, up to `end`, in case the error meets the target only for a while."""
        n = self.first_enough
        with suppress(HyptoolError):  # n is out of reach
            while n < end and self.tried[n] > self.log_limit - SAFE_LOG_MARGIN:
                n = min(LOOK_AHEAD_GROWTH * n, end)
                self.evaluate(n)

    def spot_check(self, start: float, end: float) -> None:
        """Try values of n that are evenly spaced in the log."""
        per_doubling = BATCH_CHECKS_PER_DOUBLING if self.function.batched else 1
        count = int(2 + math.log2(end / start) * per_doubling)
        self.evaluate(np.rint(np.geomspace(start, end, count)))

    def narrow_crossings(self) -> None:
        """Narrow the first and the last crossing of the target found so far to neighbouring numbers."""
        if self.first_enough > 1:
            self._narrow(max(n for n in self.tried if n < self.first_enough), self.first_enough)
        later = [n for n in self.tried if n > self.last_short]
        if self.last_short > 0 and later:
            self._narrow(self.last_short, min(later))

    def _narrow(self, short: float, enough: float) -> None:
        """Run a root finder between an n that falls short and a larger one that is enough."""

        def room(n: Array) -> Array:
            """Above 0 exactly where n is enough."""
            excess = self.evaluate(n)
            return np.where(excess == 0, TIE, -excess)

        low, high = as_floats([short]), as_floats([enough])
        find_root(room, Bracket(low, high, room(low), room(high)), whole=True, stop_at_zero=False)

    def margin(self) -> float:
        """Return how near the error is to the target beside its one crossing, or 0 if it has several."""
        if self.last_short != self.first_enough - 1:
            return 0.0
        sides = {self.first_enough, self.last_short} & self.tried.keys()
        return min(abs(math.exp(self.tried[n]) - math.exp(self.log_limit)) for n in sides)

    def check_all(self, start: float, end: float) -> None:
        self.evaluate(np.arange(max(start, 1), end + 1))

    def check_around(self, run: int, end: float) -> None:
        """Go on until `run` numbers in a row fall short before the crossings, and are enough after them."""
        if self.first_enough > 4 * run:  # otherwise the runs themselves cover the wide range
            just_before = self.evaluate(np.arange(self.first_enough - run, self.first_enough + 1))
            if (np.diff(just_before) < 0).all():  # any jumps are further apart than `run`, so look wider
                low, high = (factor * self.first_enough for factor in WIDE_RANGE)
                self.evaluate(np.rint(np.linspace(low, min(high, end), 3 * run)))
                self.narrow_crossings()
        previous = None
        while previous != (self.first_enough, self.last_short):
            previous = self.first_enough, self.last_short
            self.check_all(self.first_enough - run, self.first_enough)
            self.check_all(self.last_short, min(self.last_short + run, end))

    def check_teeth(self, length: float, end: float) -> None:
        """Look for crossings in the nearby teeth of this length, in steps too short to pass over one.

        The error may jump up, but it falls only so fast. So its distance from the target clears some n.
        """
        low = max(1, math.floor(self.first_enough - TEETH_CHECKED * length))
        high = min(end, math.ceil(self.last_short + TEETH_CHECKED * length))
        if high <= low:
            return
        at_low, at_high = self.evaluate(as_floats([low, high]))
        steepest = STEEPEST_OVER_TREND * (at_low - at_high) / (high - low)
        if not 0 < steepest < math.inf:
            return
        while low < self.first_enough:
            low += max(1, self.evaluate(low).item() // steepest)
        while high > self.last_short:
            high -= max(1, -self.evaluate(high).item() // steepest)

    def check_below(self, run: int) -> bool:
        """Step down from `first_enough` until `run` numbers in a row fall short, or a lower bound settles it.

        Returns whether it is then certain that no smaller n is enough.
        """
        n = self.first_enough - 1
        while n >= max(self.first_enough - run, 1):
            if self.evaluate(n) > 0 and self.function.lower_bounds.get(n, -math.inf) > self.log_limit:
                return True
            n -= 1
        return n == 0

    def check_above(self, run: int, largest_rise: float) -> bool:
        """Step up from `first_enough` until the error is `largest_rise` below the target, and so stays below.

        Returns whether that happened within `run` steps.
        """
        safe_error = math.exp(self.log_limit) - largest_rise

        def is_safe(n: float) -> bool:
            self.evaluate(n)
            return math.exp(self.function.upper_bounds.get(n, self.tried[n])) <= safe_error

        start = self.first_enough
        if not (safe_error > 0 and is_safe(start + run)):  # the last step first, to give up early
            return False
        return any(is_safe(start + step) for step in range(run + 1))

    @ignore_float_errors
    def check_in_blocks(self, bounds: BlockBounds, end: float) -> None:
        """Settle every n up to `end` by branch and bound.

        A block of numbers is done if its bounds lie on one side of the target, or if it can change neither
        `first_enough` nor `last_short`. Any other block is split, or tried in full once it is small.
        """
        starts, ends = as_floats([1]), as_floats([end])
        examined = 0
        while len(starts):
            edges = np.rint(starts + np.linspace(0, 1, BRANCHES + 1)[:, None] * (ends - starts))
            starts, ends = edges[:-1].ravel(), edges[1:].ravel()
            examined += len(starts)
            if examined > MOST_BLOCKS:
                raise HyptoolError(TOO_FINE)
            least, most = bounds(starts, ends)
            all_enough = most < self.log_limit * (1 + BOUND_ERROR)
            all_short = least > self.log_limit * (1 - BOUND_ERROR)
            self._record(enough=starts[all_enough], short=ends[all_short])
            could_matter = (starts < self.first_enough) | (ends > self.last_short)
            unsettled = ~all_enough & ~all_short & could_matter
            small = unsettled & (ends - starts <= BRANCHES)
            if small.any():
                self.evaluate(np.minimum(starts[small] + np.arange(BRANCHES + 1)[:, None], ends[small]))
            starts, ends = starts[unsettled & ~small], ends[unsettled & ~small]

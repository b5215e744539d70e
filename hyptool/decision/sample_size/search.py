"""The first sample size that is enough, and the size from which every one is.

With counts and no coin the error does not fall steadily: each time the critical value steps, it jumps.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root

Bounds = Callable[[Array, Array], tuple[Array, Array]]  # on the log error at every size from a to b

TIE = 1e-12  # relative, in the log: an error of exactly the target is enough
FIRST_FEW = 8
SAFE_MARGIN = 30  # in the log: an error this far below the target will not come back
BRANCHES = 16
MOST_BLOCKS = 2_000_000
NOT_CHECKED = "not checked, since their sums of log L are too many to list"
TOO_FINE = "the saw-tooth is too fine to search. Add approximation: clt, with a tail."


class SizeSearch:
    """Remembers the least size found to be enough, and the greatest found not to be."""

    def __init__(self, log_errors: Callable[[Array], Array], log_target: float, quick: bool) -> None:
        """`quick` says that many sizes at once cost little more than one."""
        self.log_errors, self.limit, self.quick = log_errors, log_target * (1 - TIE), quick
        self.first, self.last_short = math.inf, 0.0
        self.tried: dict[float, float] = {}

    def excess(self, sizes: Array) -> Array:
        """Above 0 where the size is not enough."""
        wanted = np.ravel(sizes).tolist()
        if new := sorted(set(wanted) - self.tried.keys()):
            logs = self.log_errors(as_floats(new))
            self.tried.update(zip(new, logs.tolist(), strict=True))
            self._note(as_floats(new)[logs <= self.limit], as_floats(new)[logs > self.limit])
        return as_floats([self.tried[size] for size in wanted]) - self.limit

    def _note(self, enough: Array, short: Array) -> None:
        self.first = float(enough.min(initial=self.first))
        self.last_short = float(short.max(initial=self.last_short))

    def climb(self, largest: float) -> None:
        """Try ever larger sizes until one is enough."""
        self.excess(np.arange(1, min(FIRST_FEW, largest) + 1))
        while self.first == math.inf and (top := max(self.tried)) < largest:
            factors = 2 ** (np.arange(1, 17) / 4) if self.quick else as_floats([3 if top < 1e4 else 10])
            sizes = np.minimum(np.ceil(top * factors), largest)
            try:
                self.excess(sizes)
            except HyptoolError:  # past some limit, which matters only if no smaller size will do
                for size in sizes:
                    if self.excess(size) <= 0:
                        break

    def look_ahead(self, end: float) -> None:
        """A rule that looks the wrong way may do well at first, and fail for good later."""
        size = self.first
        with suppress(HyptoolError):  # past some limit
            while size < end and self.limit - SAFE_MARGIN < self.tried[size]:
                self.excess(as_floats([size := min(8 * size, end)]))

    def sample(self, start: float, end: float) -> None:
        """Spot checks, evenly in the log."""
        count = 2 + math.log2(end / start) * (64 if self.quick else 1)
        self.excess(np.rint(np.geomspace(start, end, int(count))))

    def refine(self) -> None:
        """Close in on the first and the last crossing among the sizes tried."""
        if self.first > 1:
            self._cross(max(size for size in self.tried if size < self.first), self.first)
        if later := [size for size in self.tried if size > self.last_short > 0]:
            self._cross(self.last_short, min(later))

    def _cross(self, short: float, enough: float) -> None:
        def surplus(sizes: Array) -> Array:
            excess = self.excess(sizes)
            return np.where(excess == 0, TIE, -excess)

        ends = as_floats([short]), as_floats([enough])
        find_root(surplus, Bracket(*ends, *map(surplus, ends)), whole=True, stop_at_zero=False)

    def margin(self) -> float:
        """How near the target the error comes on either side of a single crossing; 0 for several."""
        if self.last_short != self.first - 1:
            return 0.0
        sides = {self.first, self.last_short} & self.tried.keys()
        return min(abs(math.exp(self.tried[size]) - math.exp(self.limit)) for size in sides)

    def check_all(self, start: float, end: float) -> None:
        self.excess(np.arange(max(start, 1), end + 1))

    def check_around(self, run: int, end: float) -> None:
        """Until `run` sizes in a row fall short before the first, and are enough after the last."""
        near = np.arange(max(self.first - run, 1), self.first + 1)
        if self.first > 4 * run and (np.diff(self.excess(near)) < 0).all():  # any teeth are longer than that
            self.excess(np.rint(np.linspace(0.75 * self.first, min(1.35 * self.first, end), 3 * run)))
            self.refine()
        known = None
        while known != (self.first, self.last_short):
            known = self.first, self.last_short
            self.check_all(self.first - run, self.first)
            self.check_all(self.last_short, min(self.last_short + run, end))

    def check_below(self, run: int, floors: Mapping[float, float]) -> bool:
        """Until `run` sizes in a row fall short before the first. Says whether no smaller one can be enough.

        Trying a size may add to `floors` a log error that neither it nor any smaller size goes below.
        """
        size = self.first - 1
        while size >= max(self.first - run, 1):
            if self.excess(as_floats([size])) > 0 and floors.get(size, -math.inf) > self.limit:
                return True
            size -= 1
        return size == 0

    def check_above(self, run: int, slack: float, ceilings: Mapping[float, float]) -> bool:
        """For an error that is at most `slack` above one that never rises.

        Goes up from the answer until the error is that far below the target, and says whether `run` sizes
        would do. `ceilings` bounds the log error at the sizes that were tried only roughly.
        """
        room = math.exp(self.limit) - slack

        def clear(size: float) -> bool:
            self.excess(as_floats([size]))
            return math.exp(ceilings.get(size, self.tried[size])) <= room

        first = self.first
        return room > 0 and clear(first + run) and any(clear(first + step) for step in range(run + 1))

    @ignore_float_errors
    def check_in_blocks(self, bounds: Bounds, end: float) -> None:
        """Every size up to `end`, by branch and bound: a block that is all one way needs no closer look."""
        low, high, examined = as_floats([1]), as_floats([end]), 0
        while len(low):
            edges = np.rint(low + np.linspace(0, 1, BRANCHES + 1)[:, None] * (high - low))
            low, high = edges[:-1].ravel(), edges[1:].ravel()
            if (examined := examined + len(low)) > MOST_BLOCKS:
                raise HyptoolError(TOO_FINE)
            least, most = bounds(low, high)
            enough, short = most < self.limit * (1 + 1e-9), least > self.limit * (1 - 1e-9)
            self._note(low[enough], high[short])
            matters = ~enough & ~short & ((low < self.first) | (high > self.last_short))
            small = matters & (high - low <= BRANCHES)
            if small.any():
                self.excess(np.minimum(np.add.outer(np.arange(BRANCHES + 1), low[small]), high[small]))
            low, high = low[matters & ~small], high[matters & ~small]

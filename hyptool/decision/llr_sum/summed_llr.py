"""The statistic `llr`: log L added up over a sample's observations and features."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from hyptool.decision.statistic import Statistic
from hyptool.decision.totals import Totals
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats

if TYPE_CHECKING:
    from hyptool.decision.llr_sum.rules import SummedLlrRules


class SummedLlr(Statistic):
    """`log_ratio` gives log L of single observations.

    The sum's laws take time to work out, and applying a saved rule may not need them. So `find_rules` is
    called only when `rules` is first used.
    """

    name = "llr"

    def __init__(
        self,
        log_ratio: Callable[[Mapping[str, Array]], Array | None],
        find_rules: Callable[[], "SummedLlrRules"],
    ) -> None:
        self._log_ratio = log_ratio
        self._find_rules = find_rules

    def of_each(self, observations: Mapping[str, Array]) -> Array:
        return as_floats(self._log_ratio(observations))

    def terms(self, each: Array) -> dict[str, Array]:
        return {"llr": each}

    def value(self, totals: Totals) -> Array:
        return totals["llr"]

    @cached_property
    def rules(self) -> "SummedLlrRules":
        """The sum's laws under both hypotheses, and the rules that can be found from them."""
        return self._find_rules()

    @property
    def tie(self) -> float:
        try:
            return float(self.rules.tie)
        except HyptoolError:  # a given region can be applied even where the sum's law is out of reach
            return 0.0

    def share_between(self, low: float, high: float) -> float:
        return self.rules.share_between(low, high)

    @property
    def log_ratio_of(self) -> Callable[[Array], Array]:
        return as_floats

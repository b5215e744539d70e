"""The chance that a test of two arms misses, as a function of the control's size or of a name."""

import math
from collections.abc import Callable, Sequence

from hyptool.decision.arms.design import chances, check_accuracy, level_of
from hyptool.decision.arms.model import arms_of
from hyptool.decision.problem import Problem
from hyptool.decision.sample_size.guarantees import Target
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, as_floats
from hyptool.pipelines.vary.sizing import Sizing
from hyptool.spec.reader import ParsedSpec

LOG_NEVER_SEEN = -700.0  # stands for a simulated chance of 0, since the search interpolates logs


class ArmSizing(Sizing):
    """P_Miss at each size. The search does not need P_FA, which would take as long again."""

    def __init__(
        self,
        source: ParsedSpec,
        rule: str,
        target: Target,
        keys: Sequence[str],
        valid: float,
        advance: Callable[[float], None],
    ) -> None:
        super().__init__(source, rule, target, keys, valid, advance)
        with located(source.name):
            tail = level_of(self.typical).tail
        difference = arms_of(self.typical).difference
        sought = {"two": abs(difference), "left": -difference, "right": difference}[tail]
        self.cannot_improve = self.varies == "samples" and sought <= 0

    def _solve(self, n: Array) -> Array:
        return as_floats([self._log_miss(size) for size in n.tolist()])

    def _log_miss(self, size: float) -> float:
        self.advance(1)
        problem = self.problem(size)
        log_negligible = min(self.log_target, math.log(1 - self.target.most))
        with self._naming_size_in_errors(size):
            found = chances(arms_of(problem), level_of(problem), log_negligible)
            if abs(math.exp(found.log_accept) - self.target.most) < found.error:
                check_accuracy(found.error / math.exp(log_negligible))
        return max(found.log_accept, LOG_NEVER_SEEN) if found.error else found.log_accept

    def tooth_length(self, n: float) -> float | None:
        """Return the sizes over which the critical difference, z sds of a count, grows by one success."""
        from scipy.special import ndtri

        problem = self.problem(n)
        model = arms_of(problem)
        z = -float(ndtri(level_of(problem).alpha_per_side))
        sd = math.hypot(model.sd(0), model.sd(1)) * math.sqrt(min(model.sizes))
        return 2 * n / max(z * sd, 2)

    def sample_facts(self, problem: Problem) -> dict[str, str]:
        control, treatment = arms_of(problem).sizes
        if self.varies != "samples":
            return {}
        counted = "the size of each arm" if control == treatment else "the control's size"
        return {"Counts": f"{counted}; both arms together have {control + treatment:,}"}

    def _why_unreachable(self, limit: HyptoolError | None) -> str:
        if not self.cannot_improve:
            return super()._why_unreachable(limit) if limit else "Look for a larger difference."
        if arms_of(self.typical).difference == 0:
            return "The arms have the same mean. Change one."
        return "The treatment differs in the other direction. Change tail."

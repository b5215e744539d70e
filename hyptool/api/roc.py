"""`hyptool.roc`."""

from dataclasses import dataclass, field

from hyptool.decision.curve import Curve
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, located
from hyptool.numbers import Probability
from hyptool.probability.exact import Array, quietly, real
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


@dataclass(frozen=True, eq=False)
class Roc:
    """Each of the `points` has `p_fa`, `p_detect`, `log_threshold` (`threshold` for data) and `p_miss`."""

    name: str | None
    auc: float
    auc_error: float  # absolute, from the computation alone
    method: str
    points: tuple[dict[str, float], ...]
    curve: Curve = field(repr=False)  # the same as arrays
    problem: Problem = field(repr=False)


def roc(spec: Spec, set: Settings = ()) -> Roc:
    """The detection rate at each false-alarm rate, and the area under that curve."""
    problem = load(spec, set)
    with located(problem.source):
        if not problem.model.has_h1:
            raise HyptoolError(
                "an ROC curve needs both hypotheses. Give h0 and h1 as distributions, or data with a label."
            )
        curve = problem.model.roc()
    columns = {
        "p_fa": _probabilities(curve.p_fa, curve.log_fa),
        "p_detect": _probabilities(curve.p_detect, curve.log_detect),
        curve.threshold_name: real(curve.threshold).tolist(),
        "p_miss": _probabilities(1 - curve.p_detect, curve.log_miss),
    }
    points = tuple(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return Roc(problem.name, curve.auc, curve.auc_error, curve.method, points, curve, problem)


@quietly
def _probabilities(values: Array, logs: Array | None) -> list[float]:
    if logs is None:
        return [float(f"{value:.15g}") for value in values.tolist()]
    return [Probability.from_log(log) for log in logs.tolist()]

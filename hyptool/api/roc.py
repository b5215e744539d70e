"""`hyptool.roc`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from hyptool.decision.results import Roc
from hyptool.decision.variable import OneVariable
from hyptool.errors import HyptoolError, located
from hyptool.numbers import Probability
from hyptool.probability.exact import Array, real
from hyptool.progress import QUIET_SECONDS, progress
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


def roc(spec: Spec, set: Settings = ()) -> Roc:
    """The detection rate at each false-alarm rate, and the area under that curve."""
    problem = load(spec, set)
    with located(problem.source):
        if isinstance(problem.model, OneVariable) and not problem.model.has_h1:
            raise HyptoolError(f"the ROC curve needs h1. {problem.model.how_to_get_h1}")
        with _waiting("Tracing"):
            curve = problem.model.roc()
    columns = {
        "p_fa": _probabilities(curve.p_fa, curve.log_fa),
        "p_detect": _probabilities(curve.p_detect, curve.log_detect),
        curve.threshold_name: real(curve.threshold).tolist(),
        "p_miss": _probabilities(curve.p_miss, curve.log_miss),
    }
    points = tuple(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return Roc(
        problem.name, curve.auc, curve.auc_error, curve.method, curve.relative_error, points, curve, problem
    )


@contextmanager
def _waiting(description: str) -> Iterator[None]:
    """A progress bar for work that reports no steps."""
    with progress(description, None) as advance:
        timer = Timer(QUIET_SECONDS * 1.01, advance, [0])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _probabilities(values: Array, logs: Array | None) -> list[float]:
    return list(values.tolist() if logs is None else map(Probability.from_log, logs.tolist()))

"""`hyptool.roc`."""

from hyptool.decision.results import Roc
from hyptool.errors import located
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


def roc(spec: Spec, set: Settings = ()) -> Roc:
    """The detection rate at each false-alarm rate, and the area under that curve."""
    problem = load(spec, set)
    with located(problem.source):
        curve = problem.model.roc()
    return Roc(problem.name, curve.auc, curve.auc_error, curve.method, curve.relative_error, curve, problem)

"""`hyptool.roc`."""

from hyptool.decision.results import Roc
from hyptool.decision.univariate.model import OneVariable
from hyptool.errors import HyptoolError, located
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


def roc(spec: Spec, set: Settings = ()) -> Roc:
    """The detection rate at each false-alarm rate, and the area under that curve."""
    problem = load(spec, set)
    with located(problem.source):
        if isinstance(problem.model, OneVariable) and not problem.model.has_h1:
            raise HyptoolError(f"the ROC curve needs h1. {problem.model.how_to_get_h1}")
        curve = problem.model.roc()
    return Roc(problem.name, curve.auc, curve.auc_error, curve.method, curve.relative_error, curve, problem)

"""`hyptool.roc`."""

from typing import overload

from hyptool.decision.results import Roc, RocFamily
from hyptool.pipelines.vary.roc_curves import trace_curves
from hyptool.spec.axes import Vary
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec


@overload
def roc(spec: Spec, set: Settings = (), *, vary: None = None) -> Roc: ...
@overload
def roc(spec: Spec, set: Settings = (), *, vary: Vary) -> RocFamily: ...
def roc(spec: Spec, set: Settings = (), *, vary: Vary | None = None) -> Roc | RocFamily:
    """The detection rate at each false-alarm rate, and the area under that curve.

    With `vary`, which is as in `sweep`, the result is a `RocFamily` with a curve for each combination.
    """
    family = trace_curves(open_spec(spec, set), vary)
    return family.curves[0] if vary is None else family

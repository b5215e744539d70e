"""Student's t test of two means, which pools the arms' variances."""

from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.t_statistic import Difference, arms_have_spread, t_inference
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors


@ignore_float_errors
def pooled_variance(control: Moments, treatment: Moments) -> Array:
    return as_floats((control.squares + treatment.squares) / (control.count + treatment.count - 2))


@ignore_float_errors
def student(control: Moments, treatment: Moments, level: Level) -> Inference:
    pooled = pooled_variance(control, treatment)
    difference = Difference.of_arms(control, treatment, pooled / control.count, pooled / treatment.count)
    testable = (control.count > 0) & (treatment.count > 0) & arms_have_spread(control, treatment)
    return t_inference("student", testable, difference, control.count + treatment.count - 2, level)

"""What a chart needs to know of the laws of its readings."""

import numpy as np

from hyptool.decision.problem import Model
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Exact, as_floats
from hyptool.probability.distribution import Distribution, Hypothesis

SIDES = {Tail.LEFT: -1, Tail.RIGHT: 1}  # every other tail has both sides, which is written 0
TAILS = {-1: Tail.LEFT, 0: Tail.TWO, 1: Tail.RIGHT}
LARGEST_READING = 1e150  # so that no sum of readings overflows
SYMMETRY_SPREADS = 8  # how far from its centre a law is compared with its mirror image


def check_one_number(model: Model, what: str) -> None:
    """Refuse a model whose observation is not a single number."""
    if not model.hypotheses or model.columns[0].labels:
        raise HyptoolError(
            f"{what} needs one numeric variable. For features or labels, use cusum on one side, without "
            "reference."
        )


def check_has_ratio(model: Model, rule: str, otherwise: str = "") -> None:
    """Refuse a model with no likelihood ratio to follow. `otherwise` names what would serve instead."""
    if not model.has_h1:
        raise HyptoolError(f"the rule {rule} needs h1{otherwise}. {model.how_to_get_h1}")
    if model.laws and model.laws[0].same_as(model.laws[1]):
        raise HyptoolError(f"h0 and h1 are the same, so {rule} has no change to look for. Change h1.")


def law_of_reading(model: Model, hypothesis: int) -> Distribution:
    """Return the law of a step's x: one observation, or the mean or sum of a group."""
    if len(model.laws) < len(model.hypotheses):
        raise HyptoolError("a run length needs whole laws, which moments are not. Give distributions.")
    return model.statistic.laws[hypothesis]


def center_of(hypothesis: Hypothesis) -> Exact:
    """Return the mean, or the centre of a symmetric law that has none."""
    mean, _ = hypothesis.moments()
    if mean is None and isinstance(hypothesis, Distribution):
        mean = hypothesis.center_of_symmetry
    if mean is None:
        raise HyptoolError(f"{hypothesis.text} has no mean. Give h1, and use cusum without reference.")
    return mean


def center_of_reading(model: Model) -> Exact:
    """Return the mean of a step's x under H0."""
    center = center_of(model.hypotheses[0])
    return center * model.samples if model.discrete else center


def moments_of_reading(model: Model, what: str) -> tuple[Exact, float]:
    """Return the mean and the sd of a step's x under H0."""
    check_one_number(model, what)
    moments = model.statistic.null_moments()
    if moments is None or not moments[1]:
        raise HyptoolError(f"{what} needs a finite sd above 0, which {model.hypotheses[0].text} lacks.")
    return moments[0], float(moments[1])


def side_of_h1(model: Model) -> int:
    """Return 1 or -1 if H1's mean is above or below H0's, and 0 if it is the same or there is no H1."""
    if len(model.hypotheses) < 2:
        return 0
    shift = center_of(model.hypotheses[1]) - center_of(model.hypotheses[0])
    return int(shift > 0) - int(shift < 0)


def is_symmetric(law: Hypothesis) -> bool:
    """Tell whether the law is its own mirror image: by its family, or else by comparing densities."""
    if not isinstance(law, Distribution):
        return False
    if law.center_of_symmetry is not None:
        return True
    mean, _ = law.moments()
    if mean is None:
        return False
    x = law.atoms()
    if x is None:
        x = law.center + law.spread * np.linspace(-SYMMETRY_SPREADS, SYMMETRY_SPREADS, 100)
        x = np.floor(x) if law.discrete else x
    return bool(np.allclose(law.log_density(x), law.log_density(as_floats(2 * mean) - x), 1e-9, 1e-9))

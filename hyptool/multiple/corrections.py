"""Every correction: a weight for each rank, and the direction in which it steps through the ranks.

To add one, add it to CORRECTIONS. A weight is plain arithmetic, since it is evaluated both on arrays of
floats and, for a near-tie, on exact fractions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from hyptool.errors import HyptoolError, choose_from, quoted


class FamilyOfTests(Protocol):
    """What a weight may depend on, beside the rank k = 1 ... m of p."""

    @property
    def m(self) -> Any: ...

    @property
    def harmonic(self) -> Any:
        """1 + 1/2 + ... + 1/m"""

    @property
    def nulls(self) -> Any:
        """How many null hypotheses are taken to be true: m, unless the correction is adaptive."""


class Step(Enum):
    UP = auto()  # rejects up to the last rank that passes
    DOWN = auto()  # rejects until the first rank that fails; with equal weights, each p stands alone
    CLOSED = auto()  # closed testing with Simes' test, which needs the whole family at once


@dataclass(frozen=True)
class Correction:
    """Rank k passes if weight * p <= alpha or, with `sidak`, if 1 - (1 - p)^weight <= alpha."""

    name: str
    title: str
    controls: str
    assumption: str
    step: Step
    weight: Callable[[Any, FamilyOfTests], Any]
    sidak: bool = False
    adaptive: bool = False  # estimates the nulls from the p above 1/2, and rejects none of those

    def __reduce__(self) -> tuple[Any, ...]:
        return correction_named, (self.name,)


FDR = "false discovery rate"
FWER = "family-wise error rate"
PER_TEST = "error rate of each test"

ANY = "any dependence between the tests"
POSITIVE = "independent or positively dependent tests"
INDEPENDENT = "independent tests"

CORRECTIONS = {
    correction.name: correction
    for correction in (
        Correction("bh", "Benjamini-Hochberg", FDR, POSITIVE, Step.UP, lambda k, f: f.m / k),
        Correction("by", "Benjamini-Yekutieli", FDR, ANY, Step.UP, lambda k, f: f.harmonic * f.m / k),
        Correction("storey", "Storey", FDR, INDEPENDENT, Step.UP, lambda k, f: f.nulls / k, adaptive=True),
        Correction("bonferroni", "Bonferroni", FWER, ANY, Step.DOWN, lambda k, f: f.m),
        Correction("sidak", "Sidak", FWER, INDEPENDENT, Step.DOWN, lambda k, f: f.m, sidak=True),
        Correction("holm", "Holm", FWER, ANY, Step.DOWN, lambda k, f: f.m + 1 - k),
        Correction(
            "holm-sidak", "Holm-Sidak", FWER, INDEPENDENT, Step.DOWN, lambda k, f: f.m + 1 - k, sidak=True
        ),
        Correction("hochberg", "Hochberg", FWER, POSITIVE, Step.UP, lambda k, f: f.m + 1 - k),
        Correction("hommel", "Hommel", FWER, POSITIVE, Step.CLOSED, lambda k, f: f.m),
        Correction("none", "No correction", PER_TEST, ANY, Step.DOWN, lambda k, f: 1),
    )
}
# For names that other tools use, and that spelling alone would lead to no method or to the wrong one.
_ADVICE = (
    ("fdr benjamini-hochberg simes", "Did you mean 'bh'?"),
    ("benjamini-yekutieli yekutieli", "Did you mean 'by'?"),
    ("q qvalue q-value qvalues q-values pfdr", "For q-values, use 'storey'."),
    (
        "bky tsbky tsbh abh gbs two-stage benjamini-krieger-yekutieli",
        "The two-stage and other adaptive forms of bh are not offered. The nearest is 'storey', which also "
        "estimates the share of true nulls. 'bh' is the safe choice.",
    ),
    ("fwer", "To control the FWER under any dependence, use 'holm'."),
    (
        "tukey dunnett scheffe lfdr locfdr ihw",
        "It needs more than the p-values. From those alone, 'holm' controls the FWER, and 'bh' the FDR.",
    ),
)


def correction_named(name: str) -> Correction:
    word = str(name).strip().lower().replace("_", "-")
    if word not in CORRECTIONS:
        meant = word.removeprefix("fdr-")  # as statsmodels spells them
        advice = next((text for words, text in _ADVICE if meant in words.split()), None)
        raise HyptoolError(f"no method {quoted(name)}. {advice or choose_from(meant, CORRECTIONS)}")
    return CORRECTIONS[word]

"""What a correction found, and what it guarantees."""

from dataclasses import dataclass

from hyptool.numerics.numbers import Probability


@dataclass(frozen=True)
class Summary:
    column: str | None
    scale: str
    method: str
    alpha: float
    controls: str
    assumption: str
    families: int
    tests: int
    listed: int  # fewer than `tests` where the others were said to exist
    missing: int
    where: str | None  # the conditions that a row had to meet
    left_out: int  # the rows that did not
    bounded_below: int  # p written like <.001, and taken at the bound
    bounded_below_not_rejected: int  # of those; their exact values might have been
    bounded_above: int  # p written like >0.99, and taken as 1
    rejected: int
    cutoff: Probability | None  # the largest p rejected, in a single family
    rejected_uncorrected: int
    expected_false_uncorrected: float  # if every null hypothesis is true
    pi0: float | None  # the estimated share of true nulls, in a single family
    false_discoveries: int | None
    false_discoveries_uncorrected: int | None
    notes: tuple[str, ...]

"""Rules on llr in the terms of the data: a sum of squares, a weighted sum, or a grid of cells."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hyptool.decision.formula import Formula, WeightedTerm
from hyptool.decision.problem import Model
from hyptool.numerics.numbers import format_number
from hyptool.probability.region import Interval, Piece
from hyptool.probability.terms import Term
from hyptool.report.designs.boundaries import Boundaries, digits_for

MOST_PARTS = 24  # a longer formula explains nothing
LARGEST_CONSTANT = 1e6  # nor does one whose terms cancel to so many digits
SAME_WEIGHT = 1e-12  # relative
NO_CONSTANT = 1e-12  # a smaller one is what rounding left of 0


class FamiliarForm(NamedTuple):
    """A sample's llr is `slope` times the sum of the `summands` over its observations, plus `intercept`.

    `has_atoms` says that a rounded threshold on that sum could fall on the wrong side of a value.
    """

    summands: list[str]  # each after the first starts with its sign
    slope: float
    intercept: float
    samples: int
    size: float  # of the parts of a sample's llr, which says how many digits the numbers need
    has_atoms: bool

    @property
    def statistic(self) -> str:
        """The sum as text."""
        text = " ".join(self.summands)
        if self.samples == 1:
            return text
        return f"sum of ({text})" if len(self.summands) > 1 else f"sum of {text}"

    def llr_parts(self) -> list[str]:
        """Return llr as a formula, in parts that can each have a line."""
        digits = digits_for(self.size, 1) + 1
        constant = [_with_sign(format_number(self.intercept, digits))] if self.intercept else []
        if self.slope == 1 and self.samples == 1:
            return [*self.summands, *constant]
        if len(self.summands) == 1:
            return [_times(self.slope, self.statistic, digits), *constant]
        first, *others = self.summands
        lines = [_times(self.slope, f"{'sum of ' if self.samples > 1 else ''}({first}", digits), *others]
        lines[-1] += ")"
        return [*lines, *constant]

    def region(self, pieces: Sequence[Piece], name: str, scale: float) -> list[str]:
        """Return a region of llr as one of the sum, with a line for each interval. `scale` is that of llr."""

        def moved(end: float | None) -> float | None:
            return None if end is None else (end - self.intercept) / self.slope

        intervals = [
            replace(piece, low=moved(piece.low), high=moved(piece.high))
            for piece in pieces
            if isinstance(piece, Interval)
        ]
        if self.slope < 0:
            intervals = [Interval(i.high, i.low, i.high_closed, i.low_closed) for i in reversed(intervals)]
        return Boundaries(name, None, min(scale, 1) / abs(self.slope)).lines(intervals)


def familiar_form(model: Model) -> FamiliarForm | None:
    """Return llr in the terms of the data, if it has a short formula."""
    formula = model.log_ratio_formula()
    if formula is None or not 0 < len(formula.parts) <= MOST_PARTS:
        return None
    if abs(formula.constant) > LARGEST_CONSTANT:
        return None
    parts, samples = formula.parts, int(model.samples)
    size = samples * sum(abs(part.weight) * part.size for part in parts)
    digits = digits_for(size, 1) + 1
    common = parts[0].weight
    if not all(math.isclose(abs(part.weight), abs(common), rel_tol=SAME_WEIGHT) for part in parts):
        common = 1.0
    first, *others = (_times(part.weight / common, _term_text(part, digits), digits) for part in parts)
    summands = [first, *map(_with_sign, others)]
    constant = formula.constant if abs(formula.constant) > NO_CONSTANT else 0.0
    return FamiliarForm(summands, common, samples * constant, samples, size, _has_atoms(model, formula))


def _has_atoms(model: Model, formula: Formula) -> bool:
    """Tell whether a column is discrete, or has two absolute values, whose difference can be flat."""
    whole = {column.name for column in model.columns if column.whole}
    absolute = [part.column for part in formula.parts if isinstance(part.term, Term) and part.term.absolute]
    return len(set(absolute)) < len(absolute) or any(
        part.column in whole or not isinstance(part.term, Term) for part in formula.parts
    )


def _term_text(part: WeightedTerm, digits: int) -> str:
    term, name = part.term, part.column
    if not isinstance(term, Term):
        return f"[{name} = {term if isinstance(term, str) else format_number(term)}]"
    text = {"x": name, "log x": f"log({name})", "log(1 - x)": f"log(1 - {name})"}[term.function]
    if term.center:
        # The centre must be right to a small fraction of the typical distance from it.
        distance = part.size ** (1 / float(term.power))
        center_digits = digits + digits_for(float(term.center), distance) - digits_for(1, 1)
        text += f" {'-' if term.center > 0 else '+'} {format_number(abs(term.center), center_digits)}"
    if term.absolute:
        text = f"|{text}|"
    elif term.center:
        text = f"({text})"
    return text if term.power == 1 else f"{text}^{format_number(term.power, 12)}"


def _times(weight: float, text: str, digits: int) -> str:
    factor = format_number(weight, digits)
    return {"1": text, "-1": f"-{text}"}.get(factor, f"{factor} {text}")


def _with_sign(text: str) -> str:
    return f"- {text[1:]}" if text.startswith("-") else f"+ {text}"

"""Regions as text, with boundaries that are short but still stand for the same rule.

On a continuous statistic a boundary is rounded to a small fraction of the laws' scale. On a lattice or a file
of scores, plain rounding could carry it past a value. There it moves only within the gap that it stands in.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design
from hyptool.decision.short_boundary import short_boundary
from hyptool.decision.statistic import Statistic
from hyptool.errors import argument, worded
from hyptool.probability.region import Interval, Piece, region_text
from hyptool.report.notation import DIGITS, MOST_PIECES, figure


def digits_for(value: float, scale: float) -> int:
    """Return the significant digits that place a value to a small fraction of the scale."""
    return DIGITS + int(math.log10(min(max(abs(value) / scale, 1), 1e12)))


class Boundaries:
    """Writes the regions of one rule, and remembers which boundaries it had to shorten.

    A `scale` of 0 means that plain rounding is unsafe. `marks` are points that must not be shown as one.
    """

    def __init__(
        self, name: str, statistic: Statistic | None, scale: float, marks: Iterable[float] = ()
    ) -> None:
        self.name, self.statistic, self.scale, self.marks = name, statistic, scale, tuple(marks)
        self._shortened: dict[tuple[float, int], float] = {}
        self.worst_share = 0.0  # of a tail, that a shortened boundary has passed over

    @classmethod
    def of(cls, design: Design) -> "Boundaries":
        rule = design.decider
        has_scale = not (CRITERIA[design.rule].is_given or design.method == "empirical")
        statistic = design.model.statistic_named(rule.statistic)
        return cls(rule.statistic, statistic, rule.scale if has_scale else 0.0, rule.marks)

    @property
    def any_shortened(self) -> bool:
        return any(end != shown for (end, _), shown in self._shortened.items())

    def lines(self, pieces: Sequence[Piece]) -> list[str]:
        """Return a line for each interval, or one for all the labels."""
        shown = pieces[:MOST_PIECES]
        more = [f"and {len(pieces) - len(shown):,} more"] if len(pieces) > len(shown) else []
        texts = [self._text(piece) for piece in shown if isinstance(piece, Interval)]
        if not texts:
            return [region_text(shown, self.name), *more]
        return [texts[0], *(f"or {text}" for text in texts[1:]), *more]

    def _text(self, piece: Interval) -> str:
        low = self._shown(piece.low, -1 if piece.low_closed else 1)
        high = self._shown(piece.high, 1 if piece.high_closed else -1)
        return replace(piece, low=low, high=high).text(self.name, None)

    def _shown(self, end: float | None, side: int) -> float | None:
        """Return the end to print. The cut lies just above the end for side 1, and just below it for -1."""
        if not end:
            return end
        if self.scale:
            room = min([self.scale, *(abs(mark - end) for mark in self.marks if mark != end)])
            return float(f"{end:.{digits_for(end, room)}g}")
        if self.statistic is None:
            return end
        if (end, side) not in self._shortened:
            self._shortened[end, side], share = short_boundary(self.statistic, end, side)
            self.worst_share = max(self.worst_share, share)
        return self._shortened[end, side]


def region_lines(pieces: Sequence[Piece], design: Design) -> list[str]:
    """Return some pieces of the design's statistic as text, with a line for each interval."""
    return Boundaries.of(design).lines(pieces)


def coin_sentences(design: Design, boundaries: Boundaries) -> Iterator[str]:
    for chance, coins in groupby(design.randomize, key=lambda coin: coin.probability):
        yield f"where {' '.join(boundaries.lines(list(coins)))}, with probability {figure(chance)}"


def shortening_notes(written: Iterable[Boundaries]) -> Iterator[str]:
    """Yield what a reader must know of the boundaries that these have shortened so far."""
    shortened = [each for each in written if each.any_shortened]
    if not shortened:
        return
    if any(each.worst_share for each in shortened):
        effect = "the error rates stay, but a value right beside one may change sides"
    elif any(each.statistic and each.statistic.observed for each in shortened):
        effect = "no score of the file changes sides"
    else:
        effect = "no value with a chance above 1e-12 changes sides"
    yield worded("Thresholds are shortened: {}. {} has them in full.", effect, argument("format", "json"))

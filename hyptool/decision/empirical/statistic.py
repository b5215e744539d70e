"""The statistic of a `data` spec: the score itself."""

from collections.abc import Mapping, Sequence

from hyptool.decision.empirical.ranking import Ranking
from hyptool.decision.statistic import Statistic
from hyptool.decision.totals import Totals, sum_or_mean, sum_terms
from hyptool.numerics.exact import Array

STATISTIC = "score"


class ObservedScore(Statistic):
    """A row's score, whose law is known only through a `ranking` of earlier ones."""

    name = STATISTIC

    def __init__(self, column: str, ranking: Ranking | None) -> None:
        self.column = column
        self.ranking = ranking

    def of_each(self, observations: Mapping[str, Array]) -> Array:
        return observations[self.column]

    def terms(self, each: Array) -> dict[str, Array]:
        return sum_terms(each)

    def value(self, totals: Totals) -> Array:
        return sum_or_mean(self.name, totals)

    @property
    def observed(self) -> Sequence[Array]:
        classes = (self.ranking.h0, self.ranking.h1) if self.ranking else ()
        return [scores for scores in classes if len(scores)]

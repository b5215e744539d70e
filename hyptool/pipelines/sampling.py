"""Random rows from a spec's hypotheses, drawn block by block."""

from collections.abc import Iterator

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.detector import log_ratios
from hyptool.decision.problem import Model, Problem
from hyptool.decision.samples import statistic_of, terms, totals_by_row
from hyptool.decision.univariate.model import OneVariable
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_count
from hyptool.pipelines.drawing import BLOCK, block_size, blocks, check_drawable
from hyptool.probability.distribution import Distribution
from hyptool.tables.parallel import ordered_map
from hyptool.tables.write.encoder import distinct_names

TRUTHS = ("h0", "h1")
MOST_ROWS = 10**10


def truth_name(others: list[str]) -> str:
    return distinct_names(["truth"], others)[0]


class Sampler:
    def __init__(self, problem: Problem, h0: int | str, h1: int | str, seed: int | str) -> None:
        self.model = model = problem.model
        self.counts = [_count("--h0", h0), _count("--h1", h1)]
        self.seed = _count("--seed", seed)
        if not 0 < sum(self.counts) <= MOST_ROWS:
            raise HyptoolError(
                f"found {sum(self.counts):,} rows, but it takes 1 to 1e10. Write it like --h0 900 --h1 100."
            )
        self.statistics = [] if model.samples == 1 else _statistics(problem)
        self.labels = {c.name: c.labels for c in model.columns if c.labels and not self.statistics}
        with located(problem.source):
            check_drawable(model, np.flatnonzero(self.counts).tolist())
            self.sampling_distribution = _closed_forms(model, self.statistics)
            self.block_size = BLOCK if self.sampling_distribution else block_size(model, sum(self.counts))

    def blocks(self) -> Iterator[tuple[int, dict[str, Array]]]:
        """A hypothesis, and some of its rows by column."""
        return ordered_map(
            lambda block: (block[0], self._draw(*block)), blocks(self.counts, self.block_size, self.seed)
        )

    def _draw(self, hypothesis: int, size: int, random: np.random.Generator) -> dict[str, Array]:
        model = self.model
        if not self.statistics:
            return model.draw(hypothesis, random, size)
        if self.sampling_distribution:
            return {self.statistics[0]: self.sampling_distribution[hypothesis].draw(random, size)}
        observations = model.draw(hypothesis, random, (size, int(model.samples)))
        added = terms(
            model, observations, log_ratios(model, observations) if "llr" in self.statistics else None
        )
        totals = totals_by_row(added)
        return {name: statistic_of(name, totals) for name in self.statistics}


def _count(option: str, value: int | str) -> int:
    with located(option):
        return parse_count(value)


def _closed_forms(model: Model, statistics: list[str]) -> dict[int, Distribution]:
    """The laws of the statistic, if it can be drawn without its observations."""
    if not (isinstance(model, OneVariable) and statistics == [model.statistic]):
        return {}
    laws = {index: law for index, law in enumerate(model.hypotheses) if isinstance(law, Distribution)}
    closed = all(law.sampling_distribution(model.samples) for law in laws.values())
    return {index: model.sampling_distribution(law) for index, law in laws.items()} if closed else {}


def _statistics(problem: Problem) -> list[str]:
    """What the spec's rules read from many observations: their mean or sum, their log L, or both."""
    model = problem.model
    if not isinstance(model, OneVariable) or (model.h0.labels and model.has_h1):
        return ["llr"]
    if model.h0.labels:
        raise HyptoolError(f"{problem.source}: labels have no sum. Use samples: 1, or add h1.")
    given = problem.reject.statistic if problem.reject else None
    if not model.has_h1 or model.sufficient:
        return [model.statistic, "llr"] if given == "llr" else [model.statistic]
    on_ratio = not problem.rules or any(CRITERIA[rule].on_ratio for rule in problem.rules)
    wanted = {model.statistic: problem.tail or given == model.statistic, "llr": on_ratio or given == "llr"}
    return [name for name, used in wanted.items() if used]

"""Random rows from a spec's hypotheses, drawn block by block."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Model, Problem
from hyptool.decision.statistic import Statistic
from hyptool.errors import HyptoolError, argument, choose_from, located, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_count
from hyptool.pipelines.simulate.drawing import BLOCK, block_size, blocks, check_drawable
from hyptool.probability.distribution import Distribution
from hyptool.tables.parallel import ordered_map
from hyptool.tables.write.encoder import distinct_names

Counts = int | str | Sequence[str] | Mapping[str, int | str]
MOST_ROWS = 10**10


def truth_name(others: list[str]) -> str:
    return distinct_names(["truth"], others)[0]


class Sampler:
    def __init__(
        self, problem: Problem, h0: int | str, h1: int | str, seed: int | str, count: Counts = ()
    ) -> None:
        self.model = model = problem.model
        self.truths = model.hypothesis_names
        self.counts = _counts(self.truths, {"h0": _count("h0", h0), "h1": _count("h1", h1)}, count)
        if not any(self.counts):
            self.counts[1] = model.planned_rows or 0
        self.seed = _count("seed", seed)
        if not 0 < sum(self.counts) <= MOST_ROWS:
            example = argument("count", 100) if model.only_rules else worded("`h0=900` `h1=100`")
            raise HyptoolError(
                worded(
                    "found {:,} rows, but it takes 1 to 1e10. Write it like {}.", sum(self.counts), example
                )
            )
        self.statistics = [] if model.samples == 1 or model.planned_rows else _statistics(problem)
        self.labels = {c.name: c.labels for c in model.columns if c.labels and not self.statistics}
        with located(problem.source):
            check_drawable(model, np.flatnonzero(self.counts).tolist())
            self.closed_forms = _closed_forms(model, self.statistics)
            is_one_draw = self.closed_forms or model.planned_rows
            self.block_size = BLOCK if is_one_draw else block_size(model, sum(self.counts))

    def blocks(self) -> Iterator[tuple[int, dict[str, Array]]]:
        """A hypothesis, and some of its rows by column."""
        return ordered_map(
            lambda block: (block[0], self._draw(*block)), blocks(self.counts, self.block_size, self.seed)
        )

    def _draw(self, hypothesis: int, size: int, random: np.random.Generator) -> dict[str, Array]:
        model = self.model
        if not self.statistics:
            return model.draw(hypothesis, random, size)
        if self.closed_forms:
            return {self.statistics[0].name: self.closed_forms[hypothesis].draw(random, size)}
        observations = model.draw(hypothesis, random, (size, int(model.samples)))
        return {statistic.name: statistic.of_samples(observations) for statistic in self.statistics}


def _counts(truths: Sequence[str], by_own_option: Mapping[str, int], count: Counts) -> list[int]:
    """Return the number of rows under each hypothesis. A plain number in `count` is for those not named."""
    named = {name: rows for name, rows in by_own_option.items() if rows}
    if named.keys() - set(truths):
        raise HyptoolError(
            worded("the hypotheses have names of their own. Use {}.", argument("count", f"{truths[0]}=100"))
        )
    if isinstance(count, Mapping):
        count = [f"{name}={rows}" for name, rows in count.items()]
    others = 0
    for item in count if isinstance(count, list | tuple) else [count]:
        name, has_name, rows = str(item).rpartition("=")
        if not has_name:
            others = _count("count", rows)
        elif name in truths:
            named[name] = _count("count", rows)
        else:
            fix = choose_from(name, truths)
            raise HyptoolError(worded("{}: {} is not a hypothesis. {}", argument("count"), quoted(name), fix))
    return [named.get(name, others) for name in truths]


def _count(name: str, value: int | str) -> int:
    with located(argument(name)):
        return parse_count(value)


def _closed_forms(model: Model, statistics: list[Statistic]) -> dict[int, Distribution]:
    """Return the statistic's law by hypothesis, if it can be drawn without its observations."""
    if len(statistics) > 1 or not (statistics and statistics[0].has_closed_form):
        return {}
    with_a_law = [index for index, law in enumerate(model.hypotheses) if isinstance(law, Distribution)]
    return dict(zip(with_a_law, statistics[0].laws, strict=True))


def _statistics(problem: Problem) -> list[Statistic]:
    """Return what the spec's rules read from many observations: their mean or sum, their log L, or both."""
    model = problem.model
    if model.only_rules:
        if not model.sufficient_statistic:
            raise HyptoolError(
                worded(
                    "{}: no one number sums up a sample of these laws. Draw single observations, with {}.",
                    problem.source,
                    argument("set", "samples=1"),
                )
            )
        return [model.sufficient_statistic]
    tested, llr = model.statistic, model.statistic_named("llr")
    if tested is llr or (model.columns[0].labels and model.has_h1):
        return [llr]
    if model.columns[0].labels:
        raise HyptoolError(f"{problem.source}: labels have no sum. Use samples: 1, or add h1.")
    given = model.statistic_named(problem.reject.statistic) if problem.reject else None
    if not model.has_h1 or model.ratio_statistic is tested:
        return [tested, llr] if given is llr else [tested]
    on_ratio = not problem.rules or any(CRITERIA[rule].on_ratio for rule in problem.rules)
    wanted = {tested: problem.tail or given is tested, llr: on_ratio or given is llr}
    return [statistic for statistic, used in wanted.items() if used]

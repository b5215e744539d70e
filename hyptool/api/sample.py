"""`hyptool.sample`."""

from dataclasses import dataclass

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.pipelines.simulate.sampling import Counts, Sampler, truth_name
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows are in the order of the hypotheses, with those of H0 first."""

    truth: Array  # "h0" or "h1", or a name of `hypotheses`
    values: dict[str, Array]  # the statistic, or the features

    def columns(self) -> dict[str, Array]:
        """The table that the command prints, fit for `DataFrame(...)`."""
        return {truth_name(list(self.values)): self.truth} | self.values


def sample(
    spec: Spec,
    h0: int | str = 0,
    h1: int | str = 0,
    set: Settings = (),
    seed: int | str = 0,
    count: Counts = (),
) -> Sample:
    """So many random decisions' worth of data under each hypothesis.

    `count` gives the rows under every hypothesis, or under each by its name: `{"smoke": 5, "clear": 95}`.
    """
    sampler = Sampler(load(spec, set), h0, h1, seed, count)
    truth, start = np.repeat(sampler.truths, sampler.counts), 0
    values: dict[str, Array] = {}
    for _, block in sampler.blocks():
        values = values or {name: np.empty(len(truth), x.dtype) for name, x in block.items()}
        for name, x in block.items():
            values[name][start : start + len(x)] = x
        start += len(x)
    for name, labels in sampler.labels.items():
        values[name] = np.array(labels, object)[values[name].astype(np.intp)]
    return Sample(truth, values)

"""The solver for a spec's `hypotheses`, which takes the most accurate method that applies."""

from typing import cast

from hyptool.decision.choices.line import line_partition
from hyptool.decision.choices.model import ManyHypotheses
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.decision.choices.two_hypotheses import partition_of_two
from hyptool.decision.problem import Problem


def solve(problem: Problem, table: CostTable) -> Partition:
    model = cast(ManyHypotheses, problem.model)
    if model.as_binary:
        return partition_of_two(model.as_binary, table)
    if statistic := model.sufficient_statistic:
        return line_partition(statistic.laws, table, statistic.name)
    if model.laws:
        from hyptool.decision.choices.sufficient_sums import laws_of_sufficient_sum

        if laws := laws_of_sufficient_sum(model.laws, model.samples):
            # The rule is applied by comparing likelihoods, so only the figures of this sum are kept.
            return line_partition(laws, table, "sum")._replace(statistic=None, regions=None)
    if (means := model.whitened_means) is not None:
        from hyptool.decision.choices.plane import plane_partition

        if partition := plane_partition(means * float(model.samples) ** 0.5, table):
            return partition
    from hyptool.decision.choices.simulated import simulated_partition

    return simulated_partition(problem, table)

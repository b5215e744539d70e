"""The solver for a spec's `hypotheses`, which takes the most accurate method that applies."""

from hyptool.decision.choices.line import line_partition
from hyptool.decision.choices.model import ManyHypotheses, ManyNormals
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.decision.choices.two_hypotheses import partition_of_two
from hyptool.decision.problem import Problem


def solve(problem: Problem, table: CostTable) -> Partition:
    model = problem.model
    assert isinstance(model, ManyHypotheses)
    if model.as_binary:
        return partition_of_two(model.as_binary, table)
    if statistic := model.sufficient_statistic:
        return line_partition(statistic.laws, table, statistic.name)
    if isinstance(model, ManyNormals) and (means := model.whitened_means) is not None:
        from hyptool.decision.choices.plane import plane_partition

        if partition := plane_partition(means * float(model.samples) ** 0.5, table):
            return partition
    from hyptool.decision.choices.simulated import simulated_partition

    return simulated_partition(problem, table)

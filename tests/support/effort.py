"""The work that sums take, read from their debug log."""

import logging
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Effort:
    thresholds: list[float] = field(default_factory=list)  # of each search for an inversion
    grid_sizes: list[int] = field(default_factory=list)  # of each inversion


@contextmanager
def recorded_effort(caplog):
    """Yield an `Effort`, which is filled in when the block ends."""
    effort = Effort()
    with caplog.at_level(logging.DEBUG, "hyptool.probability.sums"):
        yield effort
    for record in caplog.records:
        if record.msg.startswith("search at"):
            effort.thresholds += record.args
        elif record.msg.startswith("inversion on"):
            effort.grid_sizes += record.args

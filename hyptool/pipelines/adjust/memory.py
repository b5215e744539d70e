"""How much memory a job may use, and what that means in rows."""

import math
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.numbers import DECIMAL, parse_number

MB = 10**6
PROCESS_BYTES = 150 * MB  # Python and its libraries
FRAME_BYTES = 130 * MB  # more, to read or write Parquet or a spreadsheet
THREAD_BYTES = 40 * MB  # the blocks of text that one thread has in hand
LEAST_BYTES = 20 * MB  # below this, smaller partitions would save next to nothing
QUICKEST_RUN = 1 << 20  # rows; runs of this size sort in the processor's cache, and on all cores
MOST_RUNS = 256  # while memory allows, since every partition reads a slice of every run
# A row's peak, as measured: for itself, for its group, and for Hommel's method.
ROW_BYTES, GROUP_BYTES, CLOSED_BYTES = 64, 48, 96

_SIZE = re.compile(rf"({DECIMAL})\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    rows_in_memory: int  # up to so many rows, no number goes to disk
    rows_per_run: int  # at most, and per partition too
    text_bytes: int  # of input that cannot be read twice, held in memory
    key_bytes: int  # of numbers held in memory while it is not yet known whether all will fit
    family_bytes: int  # for the names and counts of groups
    block_bytes: int = 1 << 21  # the same for any budget, so that compressed output is too

    def run_for(self, total: int) -> int:
        return max(_thriftiest_run(total), min(self.rows_per_run, max(QUICKEST_RUN, total // MOST_RUNS)))


def _thriftiest_run(total: int) -> int:
    """Cutting n runs takes memory in proportion to n^2, so runs that are too short save none."""
    return min(total // MOST_RUNS, round(math.cbrt(6 * total**2)))


def least_memory(threads: int, total: int = 0) -> int:
    for_runs = max(LEAST_BYTES, threads * _thriftiest_run(total) * ROW_BYTES)
    return PROCESS_BYTES + threads * THREAD_BYTES + for_runs


def plan_for(budget: int, threads: int, grouped: bool, closed: bool) -> Plan:
    """For one process that runs so many steps at once."""
    free = LEAST_BYTES + max(0, budget - least_memory(threads))
    text, families = free // 5, free // 3 * grouped
    rows = (free - text - families) // (ROW_BYTES + grouped * GROUP_BYTES + closed * CLOSED_BYTES)
    return Plan(
        rows_in_memory=rows,
        rows_per_run=rows * 3 // (4 * threads),
        text_bytes=text,
        key_bytes=rows * (24 if grouped else 13),
        family_bytes=max(families, LEAST_BYTES),
    )


def parse_size(value: object) -> int:
    match = _SIZE.fullmatch(str(value).strip())
    if not match or not parse_number(match[1]):
        raise HyptoolError(f"found {quoted(value)}. Write a size like 500MB, 4GB or 2GiB.")
    power = " kmgt".index((match[2] or " ").lower())
    return int(parse_number(match[1]) * (1024 if match[3] else 1000) ** power)


def default_budget(cgroups: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> int:
    """Half of the machine's memory, or of the tightest limit on this container or batch job."""
    limits = [_machine_memory()]
    with suppress(OSError):
        for line in own.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):  # version 2, version 1
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                for folder in (Path(group), *Path(group).parents):
                    with suppress(OSError, ValueError):
                        limits.append(
                            int((cgroups / controllers / folder.relative_to("/") / name).read_text())
                        )
    return min(limits) // 2


def _machine_memory() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.virtual_memory().total)
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

"""Times whole processes in alternation, so that both sides meet the same machine."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = Path(os.environ.get("HYPTOOL_BENCH_DIR", Path(tempfile.gettempdir(), "hyptool-bench")))
SECONDS_PER_JOB = 5
# How Python, R and bash say that a package or a program is missing.
NOT_INSTALLED = re.compile(r"ModuleNotFoundError: .*|there is no package called .*|\S+: command not found")


@dataclass(frozen=True)
class Job:
    """Commands run under bash in WORK, with $ROOT the checkout and $PEERS benchmarks/peers.

    With `self_timed`, each command prints its own seconds: for timing a Python function.
    """

    name: str
    command: str
    peers: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] = lambda: None  # writes missing inputs into WORK
    self_timed: bool = False
    slow: bool = False  # runs only when named


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


def run_once(command: str, self_timed: bool) -> Timing:
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "ROOT": str(ROOT), "PEERS": str(ROOT / "benchmarks/peers")}
    for result in (*WORK.glob("out.*"), *WORK.glob("peer.*")):  # no run pays for removing an earlier one's
        result.unlink()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command], cwd=WORK, env=environment, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {err.read().decode()[-500:]}")
        return Timing(float(out.read()) if self_timed else seconds, usage.ru_maxrss / 1024)


def measure(job: Job) -> dict[str, Timing]:
    """The median time and the peak memory of hyptool, and of each peer that is installed."""
    WORK.mkdir(parents=True, exist_ok=True)
    if (child := os.fork()) == 0:  # a process inherits its parent's peak memory, so keep ours small
        job.prepare()
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        raise RuntimeError(f"could not prepare {job.name}")
    commands = {"hyptool": job.command, **job.peers}
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    start = time.perf_counter()
    for done in range(7):
        if done >= (1 if job.slow else 3) and time.perf_counter() - start > SECONDS_PER_JOB:
            break
        for name in list(runs):
            try:
                runs[name].append(run_once(commands[name], job.self_timed))
            except RuntimeError as error:
                if name == "hyptool" or not (missing := NOT_INSTALLED.search(str(error))):
                    raise
                print(f"{job.name}: skipped {name} ({missing[0]})", file=sys.stderr)
                del runs[name]
    return {
        name: Timing(statistics.median_low(t.seconds for t in timings), max(t.megabytes for t in timings))
        for name, timings in runs.items()
    }

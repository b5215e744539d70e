"""Prints a Markdown table of the jobs whose names contain any of the words given, or of all."""

import pkgutil
import sys
from importlib import import_module

from benchmarks import jobs
from benchmarks.harness import measure

words = sys.argv[1:]
print("| job | seconds | peak MB | peer (seconds, MB): times as fast |\n|---|--:|--:|---|")
for module in pkgutil.iter_modules(jobs.__path__):
    for job in import_module(f"benchmarks.jobs.{module.name}").JOBS:
        if any(word in job.name for word in words) if words else not job.slow:
            timings = measure(job)
            ours = timings.pop("hyptool")
            peers = "; ".join(
                f"{name} ({peer.seconds:.3g}, {peer.megabytes:.0f}): **{peer.seconds / ours.seconds:.1f}x**"
                for name, peer in timings.items()
            )
            print(f"| {job.name} | {ours.seconds:.3g} | {ours.megabytes:.0f} | {peers} |", flush=True)

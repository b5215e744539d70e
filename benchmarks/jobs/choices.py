"""Designs with many hypotheses or actions. Those of 64 hypotheses should take under two seconds."""

import json
import shlex

from benchmarks.harness import Job


def design(name, laws):
    spec = {"hypotheses": {f"s{place}": law for place, law in enumerate(laws)}}
    return Job(name, f"echo {shlex.quote(json.dumps(spec))} | hyptool design - --format json")


NOISE = [[0.05, 0], [0, 0.05]]
JOBS = [
    Job("three actions", "hyptool example sensor | hyptool design - --format json"),
    design("64 levels", [f"normal({level}, 0.4)" for level in range(64)]),
    design("64-QAM", [{"dist": "mvnormal", "mean": divmod(place, 8), "cov": NOISE} for place in range(64)]),
]

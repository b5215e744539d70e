"""Designs of sequential plans. Each should take under a second."""

import json
import shlex

from benchmarks.harness import Job


def design(name, h0, h1, **keys):
    spec = {"h0": h0, "h1": h1, "alpha": 0.05, "beta": 0.1, **keys}
    return Job(name, f"echo {shlex.quote(json.dumps(spec))} | hyptool design - --format json")


JOBS = [
    design("Simon's plan of 54", "bernoulli(0.2)", "bernoulli(0.4)", rule="staged", stages=2),
    design("Simon's plan of 498", "bernoulli(0.2)", "bernoulli(0.26)", rule="staged", stages=2),
    design("tightest SPRT, normal", "normal(0, 1)", "normal(1, 1)", rule="sprt"),
    design("tightest SPRT, counts", "bernoulli(0.1)", "bernoulli(0.3)", rule="sprt"),
    design("tightest SPRT, rare counts", "bernoulli(0.01)", "bernoulli(0.03)", rule="sprt"),
]

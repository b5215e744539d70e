"""Designs on many observations or features.

The privacy accountant is a peer if DP_PYTHON names a Python that has dp-accounting, or this one has it.
"""

import json
import os
import random
from dataclasses import replace
from importlib.util import find_spec

from benchmarks.harness import WORK, Job
from benchmarks.jobs.design import both_ways, in_python, script

DP_PYTHON = os.environ.get("DP_PYTHON") or (find_spec("dp_accounting") and "python")
EVERY_RULE = {"alpha": 1e-6, "priors": {"h1": 0.01}, "costs": {"false_alarm": 1, "miss": 10}}
FOUR_OUTCOMES = {
    "h0": "table({a: 0.4, b: 0.3, c: 0.2, d: 0.1})",
    "h1": "table({a: 0.38, b: 0.29, c: 0.21, d: 0.12})",
    "samples": 2000,
}


def features(count, kinds, in_scipy=False):
    """Each law under hyptool's name, or under SciPy's for the peer."""
    rng = random.Random(count)

    def law(ours, theirs, **parameters):
        return {"dist": f"scipy.{theirs}", **parameters} if in_scipy else ours.format(**parameters)

    def pair(kind):
        u = round(rng.uniform(0.1, 0.9), 3)
        return [
            (law("bernoulli({p})", "bernoulli", p=p) for p in (round(u / 4, 4), round(0.25 + u / 2, 4))),
            (law("normal({loc}, {scale})", "norm", loc=m, scale=1 + m / 2) for m in (0, u)),
            (law("poisson({mu})", "poisson", mu=mu) for mu in (3, 3 + u)),
            (law("gamma({a}, 1)", "gamma", a=a) for a in (2, 2 + u)),
            (law("t(4, {loc})", "t", df=4, loc=loc) for loc in (0, u)),
        ][kind]

    return {
        "features": {f"f{k}": dict(zip(("h0", "h1"), pair(k % kinds), strict=True)) for k in range(count)}
    }


def job(title, spec, peers=None, command="design", peer_spec=None):
    name = "sums-" + "".join(filter(str.isalnum, title))

    def prepare():
        for suffix, each in (("", spec), ("-peer", peer_spec)):
            (WORK / f"{name}{suffix}.yaml").write_text(json.dumps(each))

    lines = {peer: line.format(f"{name}-peer.yaml") for peer, line in (peers or {}).items()}
    return Job(f"{command} {title}", f"hyptool {command} {name}.yaml --format json", lines, prepare)


def laplace(samples, shift):
    spec = {"h0": "laplace(0, 1)", "h1": f"laplace({shift}, 1)", "samples": samples, "rule": "ml"}
    peers = {"dp_accounting": f"{DP_PYTHON} $PEERS/sums.py accountant {samples} {shift}"} if DP_PYTHON else {}
    return job(f"{samples:,} Laplace observations", spec, peers)


def many(title, h0, h1, samples):
    return job(f"{samples:,} {title}, every rule", {"h0": h0, "h1": h1, "samples": samples} | EVERY_RULE)


def mean_of(law, samples):
    return job(
        f"the mean of {samples:,} {law}", {"h0": law, "samples": samples, "alpha": 1e-12, "tail": "two"}
    )


def correlated(columns):
    """Two laws of a first-order autoregression."""
    name = f"sums-mvnormal-{columns}.json"

    def law(mean, correlation):
        cov = [[round(correlation ** abs(i - j), 6) for j in range(columns)] for i in range(columns)]
        return {"dist": "mvnormal", "mean": [mean] * columns, "cov": cov}

    def prepare():
        spec = {"h0": law(0, 0.5), "h1": law(0.1, 0.55), "alpha": 0.01, "rule": "neyman-pearson"}
        (WORK / name).write_text(json.dumps(spec))

    title, read = f"design, mvnormal of {columns} columns", f"import json; spec = json.load(open('{name}'))"
    peers = {"SciPy": script("sums", f"{read}; print(correlated(spec))")}
    yield Job(title, f"hyptool design {name}", peers, prepare)
    function = in_python(f"hyptool.{title}", "hyptool.design(spec)", "sums", "correlated(spec)", read)
    yield replace(function, prepare=prepare)


JOBS = [
    laplace(1000, 0.1),
    job(
        "50 mixed features",
        features(50, 5) | {"rule": "ml"},
        {"SciPy, binned": "python $PEERS/sums.py binned {}"},
        peer_spec=features(50, 5, in_scipy=True),
    ),
    job("50 mixed features, every rule", features(50, 5) | EVERY_RULE),
    job("50 yes-or-no features, every rule", features(50, 1) | EVERY_RULE),
    job("of 50 mixed features", features(50, 5), command="roc"),
    many("Laplace observations", "laplace(0, 1)", "laplace(0.005, 1)", 10**6),
    many(
        "draws from a table", "table({a: 0.5, b: 0.3, c: 0.2})", "table({a: 0.498, b: 0.3, c: 0.202})", 10**6
    ),
    job("2,000 draws from four outcomes, every rule", FOUR_OUTCOMES | EVERY_RULE),
    *(
        job
        for samples in (30, 200)
        for job in both_ways(
            "roc",
            f"{samples} draws from four outcomes",
            FOUR_OUTCOMES | {"samples": samples},
            "sums",
            f"multinomial_roc([0.4, 0.3, 0.2, 0.1], [0.38, 0.29, 0.21, 0.12], {samples})",
        )
    ),
    *correlated(10),
    *correlated(400),
    many("Cauchy observations", "cauchy(0, 1)", "cauchy(1, 2)", 2),
    mean_of("lognormal(0, 1)", 10),
    mean_of("t(3)", 10**6),
]

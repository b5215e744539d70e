"""The power and the size of an experiment with two arms."""

from benchmarks.jobs.design import both_ways

MEANS = {"arms": {"control": "normal(0, 1)", "treatment": "normal(0.5, 1)"}, "alpha": 0.05, "test": "student"}


def rates(control, treatment, samples):
    arms = {"control": f"bernoulli({control})", "treatment": f"bernoulli({treatment})"}
    return {"arms": arms, "samples": samples, "alpha": 0.05}


def fisher(control, treatment, samples):
    spec, name = rates(control, treatment, samples), f"arms, Fisher's test at {samples:,} each"
    yield from both_ways("design", name, spec, "arms", f"fisher_power({control}, {treatment}, {samples})")
    yield from both_ways("size", name, spec, "arms", f"fisher_size({control}, {treatment})", power=0.8)


JOBS = [
    *both_ways("size", "arms, t test", MEANS, "solving", "t_test_size()", power=0.8),
    *fisher(0.2, 0.5, 44),
    *fisher(0.19, 0.18, 24_000),
]

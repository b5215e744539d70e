"""Designs of sequential plans. Each should take under a second."""

from benchmarks.jobs.design import both_ways


def plan(h0, h1, rule, **keys):
    return {"h0": h0, "h1": h1, "alpha": 0.05, "beta": 0.1, "rule": rule, **keys}


def simon(name, p0, p1, largest):
    spec = plan(f"bernoulli({p0})", f"bernoulli({p1})", "staged", stages=2)
    return both_ways("design", f"staged, {name}", spec, "plans", f"simon({p0}, {p1}, {largest})")


def sprt_on_counts(p0, p1):
    spec = plan(f"bernoulli({p0})", f"bernoulli({p1})", "sprt")
    return both_ways("design", f"sprt, {p0} against {p1}", spec, "plans", f"sprt_on_counts({p0}, {p1})")


NORMAL = plan("normal(0, 1)", "normal(1, 1)", "sprt")
JOBS = [
    *simon("Simon's plan of 54", 0.2, 0.4, 60),
    *simon("Simon's plan of 498", 0.2, 0.26, 520),
    *both_ways("design", "sprt, normal", NORMAL, "plans", "normal_sprt(1)"),
    *sprt_on_counts(0.1, 0.3),
    *sprt_on_counts(0.01, 0.03),
    *sprt_on_counts(0.5, 0.55),
    *both_ways(
        "solve", "sprt", NORMAL, "plans", "sprt_shift(20)", for_="h1.mean", target="expected_samples_h1=20"
    ),
]

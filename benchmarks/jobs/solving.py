"""Specs with unknowns, solve, size --for and sweep --hold. A solve should take under two seconds."""

from benchmarks.jobs.design import both_ways

SWERLING_1 = {
    "let": {"snr": 20, "pulses": 10},
    "unknown": {"s": "exponential(mean=snr)"},
    "h0": "chi2(2)",
    "h1": "chi2(2, nc=2 * s)",
    "samples": "pulses",
    "alpha": 1e-6,
    "tail": "right",
    "rule": "significance",
}
CFAR = {"unknown": {"s": "gamma(2, scale=15)"}, "h0": "f(2, 32)", "h1": "f(2, 32, nc=2 * s)", "alpha": 1e-6}
T_TEST = {
    "let": {"n": 30, "d": 0.5},
    "h0": "t(2 * n - 2)",
    "h1": "t(2 * n - 2, nc=d * sqrt(n / 2))",
    "alpha": 0.05,
    "beta": 0.2,
    "tail": "two",
    "rule": "significance",
}
SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05, "rule": "neyman-pearson"}
LAPLACE_PRIOR = SHIFT | {"let": {"b": 1}, "unknown": {"m": "laplace(0, b)"}, "h1": "normal(m, 1)"}


def jobs(function, name, spec, peer, **options):
    return both_ways(function, name, spec, "solving", peer, **options)


JOBS = [
    *jobs("design", "an unknown, Swerling 1", SWERLING_1, "swerling_power()"),
    *jobs("design", "an unknown, Swerling 3 in CFAR", CFAR, "cfar_power()", rule="neyman-pearson"),
    *jobs("solve", "the effect in a t test", T_TEST, "t_test_effect()", for_="d"),
    *jobs("solve", "the SNR of Swerling 1", SWERLING_1, "swerling_snr()", for_="snr", power=0.9),
    *jobs("solve", "a Laplace prior", LAPLACE_PRIOR, "laplace_prior_scale()", for_="b", power=0.8),
    *jobs("size", "for n in a t test", T_TEST, "t_test_size()", for_="n"),
    *jobs(
        "size",
        "for the pulses of a faint target",
        SWERLING_1 | {"let": {"snr": 1, "pulses": 10}},
        "swerling_pulses(1)",
        for_="pulses",
        power=0.9,
    ),
    *(
        job
        for points in (20, 4000)
        for job in jobs(
            "sweep",
            f"hold, {points:,} points",
            SHIFT,
            f"power_curve({points})",
            vary=f"h1.mean=0:5:{points}",
            hold=True,
        )
    ),
]

"""Unknowns, power curves and searches for a value, as a SciPy user works them out."""

import math
from bisect import bisect_left

import numpy as np
from scipy import integrate, optimize, stats


def swerling_snr(pulses=10, alpha=1e-6, power=0.9):
    """In dB: the steady target's power, averaged over an exponential SNR, inside a root finder."""
    threshold = stats.chi2(2 * pulses).isf(alpha)

    def shortfall(decibels):
        mean_nc = 2 * pulses * 10 ** (decibels / 10)
        averaged, _ = integrate.quad(
            lambda u: math.exp(-u) * stats.ncx2.sf(threshold, 2 * pulses, mean_nc * u), 0, 40
        )
        return power - averaged

    return optimize.brentq(shortfall, -10, 30)


def t_test_size(d=0.5, alpha=0.05, power=0.8):
    def shortfall(n):
        df, nc = 2 * n - 2, d * math.sqrt(n / 2)
        threshold = stats.t.isf(alpha / 2, df)
        return power - stats.nct.sf(threshold, df, nc) - stats.nct.sf(threshold, df, -nc)

    return math.ceil(optimize.brentq(shortfall, 2, 500))


def t_test_effect(n=30, alpha=0.05, power=0.8):
    df = 2 * n - 2
    threshold = stats.t.isf(alpha / 2, df)

    def shortfall(d):
        return power - stats.nct.sf(threshold, df, d * math.sqrt(n / 2) * np.array([1, -1])).sum()

    return optimize.brentq(shortfall, 0, 2)


def swerling_power(pulses=10, snr=20, alpha=1e-6):
    threshold = stats.chi2.isf(alpha, 2 * pulses)
    return integrate.quad(
        lambda u: math.exp(-u) * stats.ncx2.sf(threshold, 2 * pulses, 2 * pulses * snr * u), 0, 40
    )[0]


def swerling_pulses(snr, power=0.9):
    """By bisection over whole numbers."""
    return bisect_left(range(100_000), True, 1, key=lambda pulses: swerling_power(pulses, snr) >= power)


def cfar_power(snr=30, cells=16, alpha=1e-6):
    """Of Swerling's case 3, whose SNR is gamma with the shape 2."""
    threshold = stats.f.isf(alpha, 2, 2 * cells)
    return integrate.quad(lambda u: u * math.exp(-u) * stats.ncf.sf(threshold, 2, 2 * cells, snr * u), 0, 45)[
        0
    ]


def laplace_prior_scale(alpha=0.05, power=0.8):
    """The user has seen that the best test is two-sided."""
    z = stats.norm.isf(alpha / 2)

    def shortfall(scale):
        def missed(u):
            return math.exp(-u) * (stats.norm.cdf(z - scale * u) - stats.norm.cdf(-z - scale * u))

        return integrate.quad(missed, 0, 40)[0] - (1 - power)

    return optimize.brentq(shortfall, 0.1, 50)


def power_curve(points, alpha=0.05):
    return stats.norm.sf(stats.norm.isf(alpha) - np.linspace(0, 5, points))

import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import hyptool
from hyptool import HyptoolError


@pytest.mark.parametrize("tail", ["left", "right", "two"])
def test_one_look_is_the_fixed_test(tail):
    result = hyptool.peek(1, tail=tail, power=0.8)
    assert [*result.inflation.values(), *result.expected_h1.values()] == pytest.approx([1] * 8, rel=1e-9)


@pytest.mark.parametrize(("alpha", "power"), [(0.05, 0.9), (0.4, 0.41), (1e-60, 0.999999), (1e-9, 0.02)])
@pytest.mark.parametrize("first", [0.02, 0.5, 0.99])
def test_two_looks_agree_with_direct_integration(alpha, power, first):
    result = hyptool.peek(times=[first, 1], alpha=alpha, tail="right", power=power)
    for name, (early, late) in result.boundaries.items():
        drift = math.sqrt(result.inflation[name]) * (norm.isf(alpha) + norm.ppf(power))
        mean = drift * math.sqrt(first)

        def density_of_miss(z, late=late, drift=drift, mean=mean):
            rest = late - z * math.sqrt(first) - drift * (1 - first)
            return norm.pdf(z - mean) * norm.cdf(rest / math.sqrt(1 - first))

        miss, _ = quad(density_of_miss, mean - 10, min(early, mean + 10), epsabs=0, epsrel=1e-9)
        assert miss == pytest.approx(1 - power, rel=1e-6, abs=0)
        mean_time = first + (1 - first) * norm.cdf(early - mean)
        assert result.expected_h1[name] == pytest.approx(result.inflation[name] * mean_time, rel=1e-8)


def test_simulated_two_sided_tests_have_the_power_and_the_mean_sample():
    times = np.array([0.05, 0.2, 0.3, 0.7, 1])
    result = hyptool.peek(times=times.tolist(), alpha=0.3, tail="two", power=0.6)
    noise = np.random.default_rng(1).standard_normal((200_000, 5)) * np.sqrt(np.diff(times, prepend=0))
    for name, boundary in result.boundaries.items():
        drift = math.sqrt(result.inflation[name]) * (norm.isf(0.15) + norm.ppf(0.6))
        z = (noise.cumsum(axis=1) + drift * times) / np.sqrt(times)
        stop = (abs(z) >= [*boundary[:-1], 0]).argmax(axis=1)
        assert (z[np.arange(len(z)), stop] >= np.take(boundary, stop)).mean() == pytest.approx(0.6, abs=0.004)
        assert times[stop].mean() * result.inflation[name] == pytest.approx(
            result.expected_h1[name], rel=0.005
        )


def test_a_test_under_way_is_taken_to_end_at_the_plan():
    under_way = hyptool.peek(times=[500, 800], planned=1000, tail="two", power=0.9)
    whole = hyptool.peek(times=[500, 800, 1000], tail="two", power=0.9)
    assert under_way.looks == 2
    for name in under_way.boundaries:
        assert under_way.inflation[name] == pytest.approx(whole.inflation[name])
        assert under_way.expected_h1[name] == pytest.approx(whole.expected_h1[name])


def test_a_final_look_short_of_the_plan_is_the_largest_sample():
    result = hyptool.peek(times=[400], planned=1000, final=True, tail="right", power=0.9)
    assert list(result.inflation.values()) == pytest.approx([1, 1])


@pytest.mark.parametrize("power", [0.05, 1, 90, "high"])
def test_a_power_out_of_range_is_refused(power):
    with pytest.raises(HyptoolError, match="power"):
        hyptool.peek(3, tail="two", power=power)


def test_csv_adds_its_columns_after_the_others(shell):
    plain, powered = (
        shell(f"hyptool peek --looks 2 --tail two --format csv {more}").stdout.splitlines()[0]
        for more in ("", "--power 90%")
    )
    assert powered.startswith(f"{plain},inflation.pocock,")

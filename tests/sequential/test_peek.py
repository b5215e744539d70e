import csv
import json
import math

import mpmath
import numpy as np
import pytest
from scipy.integrate import dblquad
from scipy.stats import norm

import hyptool
from hyptool import HyptoolError

# getDesignGroupSequential(informationRates = c(.25, .4, .85, 1), alpha = .01, sided = 1), by typeOfDesign
RPACT = {
    "pocock": [2.69843866] * 4,
    "obrien-fleming": [4.761977994, 3.764674157, 2.582545166, 2.380988997],
    "spending-pocock": [2.689893600, 2.799772970, 2.602508701, 2.733649470],
    "spending-obrien-fleming": [5.020122470, 3.908859335, 2.562809624, 2.387840115],
}


def test_agrees_with_rpact():
    result = hyptool.peek(times=[0.25, 0.4, 0.85, 1], alpha=0.01, tail="right")
    for name, z in RPACT.items():
        assert result.boundaries[name] == pytest.approx(z, rel=1e-6)
        assert result.nominal_p[name] == pytest.approx(norm.sf(z), rel=1e-5)
        assert result.alpha_spent[name][-1] == pytest.approx(0.01, rel=1e-9)


def test_a_random_walk_stays_below_zero_as_sparre_andersen_says():
    result = hyptool.peek(200, alpha=0.5, tail="right")
    exact = [1 - math.comb(2 * n, n) / 4**n for n in range(1, 201)]
    assert result.naive_alpha_by_look == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize("times", [(0.5, 1), (0.001, 0.002, 1), (0.5, 0.500001, 0.9, 0.900001, 1)])
@pytest.mark.parametrize("alpha", [0.05, 1e-30])
def test_the_second_look_spends_what_its_function_releases(times, alpha):
    result = hyptool.peek(times=times, alpha=alpha, tail="two")
    first, second = result.boundaries["spending-obrien-fleming"][:2]
    with mpmath.workdps(20):
        spent = [4 * mpmath.ncdf(norm.ppf(alpha / 4) / mpmath.sqrt(t)) for t in times[:2]]
        rho = mpmath.sqrt(mpmath.mpf(times[0]) / times[1])
        sd, released = mpmath.sqrt(1 - rho**2), spent[1] - spent[0]
        cuts = [min(first, rho * second + k * sd) for k in (-12, -4, 0, 4, 12)]
        crossing = mpmath.quad(
            lambda u: mpmath.npdf(u) * mpmath.ncdf((rho * u - second) / sd) / released, cuts
        )
        assert 2 * crossing == pytest.approx(1, rel=1e-7)
        assert result.nominal_p["spending-obrien-fleming"][0].log == pytest.approx(mpmath.log(spent[0]))


def test_simulated_walks_cross_each_boundary_with_probability_alpha():
    times = np.array([3, 5, 20, 21, 60, 61, 80, 100])
    result = hyptool.peek(times=times.tolist(), alpha=0.2, tail="two")
    steps = np.random.default_rng(1).standard_normal((200_000, 8)) * np.sqrt(np.diff(times, prepend=0))
    z = abs(steps.cumsum(axis=1) / np.sqrt(times))
    for boundary in result.boundaries.values():
        assert (z >= boundary).any(axis=1).mean() == pytest.approx(0.2, abs=0.003)
    assert (z >= norm.isf(0.1)).any(axis=1).mean() == pytest.approx(result.naive_alpha, abs=0.004)


def test_the_left_tail_mirrors_the_right():
    left, right = (hyptool.peek(3, tail=tail) for tail in ("left", "right"))
    assert left.boundaries["pocock"] == tuple(-z for z in right.boundaries["pocock"])
    assert left.nominal_p == right.nominal_p


def test_one_look_is_the_fixed_test():
    result = hyptool.peek(1, alpha="5%", tail="two")
    assert [z for (z,) in result.boundaries.values()] == pytest.approx([norm.isf(0.025)] * 4, rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "looks=5"),
        ({"looks": 0}, "at least 1"),
        ({"looks": 1001}, "1,000"),
        ({"looks": 2, "alpha": 0.95}, "^alpha: "),
        ({"looks": 2, "tail": "both"}, "left, right, two"),
        ({"looks": 2, "times": "0.2,0.5,1"}, "`looks` is 2"),
        ({"times": "0.5,0.5,1"}, "not above"),
        ({"times": "0.3,0.6"}, "End with 1"),
        ({"times": "1e-9,1"}, "too close"),
        ({"times": []}, "0 times"),
        ({"times": "50,100,120", "planned": 100}, "none is left for one at 120"),
        ({"times": "0.5,0.8", "planned": 100}, "looks like a share"),
        ({"times": "50,80", "planned": 0}, "^planned: "),
        ({"times": "50,80", "final": True}, "`final` needs"),
        ({"looks": 3, "planned": 100}, "`times="),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.peek(**{"tail": "two"} | arguments)


def test_the_command_gives_every_format_and_a_plot(shell, tmp_path):
    command = "hyptool peek --looks 400 --tail two"
    report = json.loads(shell(f"{command} --format json").stdout, parse_float=str)
    assert report["nominal_p"]["spending-obrien-fleming"][0].endswith("e-438")
    command = "hyptool peek --looks 40 --tail two"
    rows = list(csv.DictReader(shell(f"{command} --format csv").stdout.splitlines()))
    assert [row["look"] for row in rows] == [str(look) for look in range(1, 41)]
    assert "13 of 40 looks" in shell(f"{command} --plot p.svg").stdout
    assert (tmp_path / "p.svg").stat().st_size


@pytest.mark.parametrize("seed", range(12))
def test_a_later_look_never_moves_an_earlier_boundary(seed):
    random = np.random.default_rng(seed)
    planned = int(10 ** random.uniform(1.5, 5))
    times = sorted(random.choice(np.arange(1, planned), 4, replace=False).tolist())
    times.append(times[-1] + int(random.integers(1, planned)))
    plan = {"planned": planned, "tail": ("left", "right", "two")[seed % 3], "alpha": 10.0 ** -(1 + seed % 4)}
    whole = hyptool.peek(times=times, final=True, **plan)
    assert list(whole.boundaries) == ["spending-pocock", "spending-obrien-fleming"]
    for looks in range(1, 5):
        so_far = hyptool.peek(times=times[:looks], **plan)
        assert so_far.boundaries == {name: z[:looks] for name, z in whole.boundaries.items()}
        assert not so_far.final
    assert [spent[-1] for spent in whole.alpha_spent.values()] == pytest.approx([plan["alpha"]] * 2, rel=1e-8)


@pytest.mark.parametrize(("last", "final"), [(13000, False), (10000, False), (9000, True)])
def test_boundaries_taken_one_look_at_a_time_have_the_true_alpha(last, final):
    times, plan = [5000, 8000, last], {"planned": 10000, "alpha": 0.025, "tail": "right"}
    runs = [hyptool.peek(times=times[:n], final=final and n == 3, **plan) for n in (1, 2, 3)]
    sds = np.sqrt(np.diff(times, prepend=0))
    for name in runs[0].boundaries:
        tops = [run.boundaries[name][-1] * math.sqrt(time) for run, time in zip(runs, times, strict=True)]

        def never_crossing(second, first, top=tops[2]):
            exponent = (first / sds[0]) ** 2 + ((second - first) / sds[1]) ** 2
            density = math.exp(-exponent / 2) / (2 * math.pi * sds[0] * sds[1])
            return density * math.erfc((second - top) / sds[2] / math.sqrt(2)) / 2

        assert 1 - dblquad(never_crossing, -700, tops[0], -900, tops[1])[0] == pytest.approx(0.025, rel=1e-6)


def test_the_report_points_to_a_plan_and_states_its_condition(shell, tmp_path):
    command = "hyptool peek --times 5000,8000 --tail two"
    assert "--planned" in shell(command).stdout
    assert "must not depend on the results" in shell(f"{command} --planned 1e4 --plot p.svg").stdout
    assert (tmp_path / "p.svg").stat().st_size
    report = json.loads(shell(f"{command} --planned 1e4 --final --format json").stdout)
    assert (report["times"], report["planned"], report["final"]) == ([0.5, 0.8], 10000, True)

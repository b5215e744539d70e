"""Every kind of random spec. Each comes with how to get its design, and how to check that."""

import math
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

import hyptool
from hyptool.report.serial import plain
from tests.support.brute import short
from tests.support.random_specs import decisions, laws, streams
from tests.support.random_specs.agreement import assert_at_most, designed
from tests.support.random_specs.laws import Scenario, pick

DESIGNS = streams.KINDS | decisions.KINDS
KINDS = [*DESIGNS, "solve"]


class Case(NamedTuple):
    """`answer` is all that calls hyptool, and `check` takes what it returns."""

    spec: dict
    answer: Callable
    check: Callable


def random_case(kind, seed):
    random = np.random.default_rng([zlib.crc32(kind.encode()), seed])
    if kind == "solve":
        return random_equation(random)
    draw, check = DESIGNS[kind]
    scenario = draw(random)
    return Case(scenario.spec, lambda: designed(scenario.spec), lambda design: check(scenario, design))


def random_equation(random):
    """A name in H1, or in the treatment, to solve for. The target is near the figure at another value."""
    text, b = pick(random, laws.FAMILIES), short(random, 0.7, 3)
    null, start = sorted(laws.random_levels(random, 2))
    h0, h1 = text.format(a=null, b=b), text.format(a="v", b=b)
    spec = {"h0": h0, "h1": h1, "samples": pick(random, [1, 1, 1, 3])}
    alpha = {"alpha": short(random, 0.02, 0.1)}
    chart = {"rule": "cusum", "run_length": short(random, 20, 50), "horizon": 10}
    choice = {"rule": "map", "priors": {"a": 0.5, "b": 0.3, "c": 0.2}}
    hypotheses = {"hypotheses": {"a": h0, "b": h1, "c": text.format(a=0.3, b=b)}}
    arms = {"control": f"bernoulli({null} / 9)", "treatment": "bernoulli(v / 9)"}
    arms = {
        "arms": arms,
        "samples": int(random.integers(30, 90)),
        "ratio": 1,
        "test": "fisher",
        "tail": "two",
    }
    figure, spec, check = pick(
        random,
        [
            ("power", spec | alpha | {"rule": "neyman-pearson", "randomize": False}, decisions.check_binary),
            ("power", spec | alpha | {"rule": "significance", "tail": "two"}, decisions.check_binary),
            ("delay", spec | chart | {"samples": 1}, streams.check_cusum),
            ("p_err", hypotheses | choice, decisions.check_choices),
            ("power", arms | alpha, decisions.check_arms),
        ],
    )
    spec["let"] = {"v": start}
    elsewhere = round(start * random.uniform(1.1, 1.6), 2)

    def answer():
        target = float(f"{designed(spec | {'let': {'v': elsewhere}})[figure]:.3g}")
        target = min(target, 0.99) if figure == "power" else target
        target = max(target, 1.1) if figure == "delay" else target
        return target, plain(hyptool.solve(spec, "v", target={figure: target}, between=(null, 8.5)))

    def check_solution(answered):
        target, solved = answered
        design, value = solved["design"], solved["value"]
        low, high = (target, design[figure]) if figure == "power" else (design[figure], target)
        if solved["jumps"]:
            assert_at_most(design, low, high)
        else:
            assert math.isclose(low, high, rel_tol=1e-7 + 2 * design["relative_error"]), (
                target,
                design[figure],
            )
        if "arms" in spec:
            true_laws = [stats.bernoulli(a / 9) for a in (null, value)]
        else:
            true_laws = [[laws.FAMILIES[text](a, b)] for a in (null, value, 0.3)]
        check(Scenario(spec, true_laws, random), design)

    return Case(spec, answer, check_solution)

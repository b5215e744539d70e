"""Any text gives a result or a clear refusal."""

import io
import json
import os
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.probability.family import family, family_names
from hyptool.report.designs.kinds import render_designs
from hyptool.report.serial import to_json
from hyptool.report.terminal import show

ROUNDS = int(os.environ.get("HYPTOOL_FUZZ_ROUNDS", 5))
SEEDS = [
    "name: A\nh0: {dist: normal, mean: 0, sd: 3}\nh1: normal(mean=8, var=9)\n"
    "priors: {h1: 5%}\nalpha: 1/day\nrate: 2/s",
    "h0: &a table({a: 1/2, b: 0.5})\nh1: {dist: table, pmf: {a: 0.1, b: 0.9}}\n"
    "reject: [b]\nrule: [given, ml]",
    "h0: mixture([poisson(1), binomial(3, 0.5)], [0.5, 0.5])\n"
    "reject: '|x - 1| >= 2 or (1 < x <= 3 and x != 2)'",
    "h0: moments(1, 2)\nsamples: 9\ntail: two\nalpha: 0.1\napproximation: clt\n"
    "costs: {false_alarm: 1, miss: 2}",
]
SCRAPS = [
    *"()[]{},:=|&*!#'\"%-.\n\t\0 <>?/\\e09",
    "inf",
    "null",
    "1e300",
    "1e-300",
    "*a",
    "<<: ",
    "- ",
    " or ",
    "é",
    "!!int ",
]
NUMBERS = [
    "0",
    "1",
    "2",
    "0.5",
    "-1",
    "30",
    "1e-6",
    "1e6",
    "1e-12",
    "1e12",
    "1e15",
    "1e-150",
    "1e150",
    "0.999999999",
]


def designed(spec):
    with suppress(HyptoolError):
        result = hyptool.design(spec)
        show(render_designs(result, explain=True), io.StringIO())
        for design in json.loads(to_json(result))["designs"]:
            assert 0 <= design["p_fa"] <= 1, spec
            assert design["relative_error"] >= 0, spec
        return True
    return False


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_damaged_specs(seed, tmp_path):
    chance, path = random.Random(seed), Path(tmp_path, "s.yaml")
    accepted = 0
    for _ in range(300):
        tokens = re.findall(r"\w+|\W", chance.choice(SEEDS))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(tokens))
            tokens[at : at + chance.randint(0, 2)] = [chance.choice([*SCRAPS, *tokens, ""])]
        path.write_text("".join(tokens))
        print(repr("".join(tokens)))
        accepted += designed(path)
    assert accepted


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_extreme_parameters(seed):
    chance = random.Random(seed)
    names = [name for name in family_names() if all(each.domain.allows for each in family(name).parameters)]

    def law():
        name = chance.choice(names)
        return f"{name}({', '.join(chance.choice(NUMBERS) for _ in family(name).parameters)})"

    accepted = 0
    for _ in range(60):
        spec = {"h0": law(), "h1": law(), "alpha": chance.choice(["0.05", "1e-40", "0.999"])}
        spec |= {
            "tail": chance.choice(["left", "two", "two-distance", "two-likelihood"]),
            "priors": {"h1": chance.choice("01") + "/3"},
        }
        spec["rule"] = chance.choice(["significance", "map", "neyman-pearson", "minimax"])
        print(spec)
        accepted += designed(spec)
    assert accepted

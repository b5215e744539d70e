"""The specs that ship with hyptool."""

from pathlib import Path

import pytest

from hyptool.decision.criteria import designer_of
from hyptool.decision.rule_selection import chosen_rules
from hyptool.spec.reader import load

SPECS = Path(__file__).parents[2] / "specs"


def _is_binary(path):
    problem = load(path)
    return not any(designer_of(problem, rule) for rule in chosen_rules(problem))


def each_binary_spec(argument):
    """Run a test on each spec whose rules are one decision between H0 and H1."""
    paths = [path for path in sorted(SPECS.glob("*.yaml")) if _is_binary(path)]
    return pytest.mark.parametrize(argument, paths, ids=lambda path: path.stem)

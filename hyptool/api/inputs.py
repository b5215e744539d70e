"""Keeps an output from replacing the file of scores that a result was computed from."""

import os
from collections.abc import Iterable
from pathlib import Path

from hyptool.decision.empirical import Empirical
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError


def score_files(problem: Problem) -> set[str]:
    return {problem.model.origin} - {""} if isinstance(problem.model, Empirical) else set()


def protect(inputs: Iterable[str], *outputs: Path | None, what: str = "the file of scores") -> None:
    for name in inputs:
        for path in outputs:
            if path and path.is_file() and os.path.isfile(name) and path.samefile(name):
                raise HyptoolError(f"{path} is {what}, and would be overwritten. Name another output file.")

"""Keeps an output from replacing the file of scores that a result was computed from."""

from collections.abc import Iterable
from pathlib import Path

from hyptool.decision.empirical import Empirical
from hyptool.decision.problem import Problem
from hyptool.files import protect


def score_files(problem: Problem) -> set[str]:
    return {problem.model.origin} - {""} if isinstance(problem.model, Empirical) else set()


def protect_scores(files: Iterable[str], *outputs: Path | None) -> None:
    protect(files, *outputs, what="the file of scores")

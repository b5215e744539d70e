"""`hyptool.save_rule`."""

import os
import textwrap
from pathlib import Path
from typing import Any

from hyptool.decision.applied import applied_rule
from hyptool.decision.criteria import designer_of
from hyptool.decision.design import Design, Designs
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import SAVING
from hyptool.decision.rule_selection import left_out_notes
from hyptool.errors import HyptoolError, worded
from hyptool.files import guarding, note_input, replacing
from hyptool.pipelines.saved_comments import describe_design, describe_figures
from hyptool.spec.saved import saved_text, text_with_keys


def save_rule(
    designs: Designs[Any], path: str | os.PathLike[str] | None = None, rule: str | None = None
) -> str:
    """One designed rule as a standalone spec, which `decide` or `monitor` applies as it would the original.

    Returns the text, and writes it to `path` if one is given. `rule` chooses among several designs.
    """
    problem = designs.problem
    # That the others were left out is no reason to save the one that remains.
    if rule is None and (len(designs.designs) > 1 or designs.left_out):
        names = ", ".join(design.rule for design in designs.designs)
        choose = worded(
            "{}: only one rule can be saved. Choose with `rule`, from: {}.", problem.source, names
        )
        for note in left_out_notes(designs.left_out):
            choose = worded("{} {}", choose, note)
        raise HyptoolError(choose)
    design = designs[rule] if rule else designs.designs[0]
    if designer_of(problem, design.rule):
        text = text_with_keys(problem, design.saved_keys(), _wrapped(describe_figures(design)))
    elif design.statistic == SAVING:  # the costs in the spec are the whole rule
        text = text_with_keys(
            problem, {"rule": design.rule, "reject": None}, _wrapped(describe_design(problem, design))
        )
    else:
        text = _binary_text(problem, design)
    if path is not None:
        with guarding():
            for name in (problem.source, *problem.model.score_files):  # they were read by an earlier call
                note_input(name)
            with replacing(Path(path)) as file:
                file.write(text.encode())
    return text


def _binary_text(problem: Problem, design: Design) -> str:
    if design.randomize:
        raise HyptoolError(
            worded(
                "{}: the rule {} flips a coin, which a saved region cannot hold. Add randomize: false "
                "to the spec, or use `set='randomize=false'`.",
                problem.source,
                design.rule,
            )
        )
    comments = _wrapped(describe_design(problem, design))
    return saved_text(problem, applied_rule(problem, design.rule, design), comments)


def _wrapped(sentences: list[str]) -> list[str]:
    return textwrap.wrap(" ".join(sentences), 78, break_on_hyphens=False)

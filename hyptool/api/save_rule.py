"""`hyptool.save_rule`."""

import os
import textwrap
from pathlib import Path

from hyptool.decision.applied import applied_rule
from hyptool.decision.design import Designs, left_out_notes
from hyptool.errors import HyptoolError, worded
from hyptool.files import guarding, note_input, replacing
from hyptool.pipelines.saved_comments import describe_design
from hyptool.spec.saved import saved_text


def save_rule(designs: Designs, path: str | os.PathLike[str] | None = None, rule: str | None = None) -> str:
    """One designed rule as a standalone spec, which `decide` applies as it would the original.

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
    if design.randomize:
        raise HyptoolError(
            worded(
                "{}: the rule {} flips a coin, which a saved region cannot hold. Add randomize: false "
                "to the spec, or use `set='randomize=false'`.",
                problem.source,
                design.rule,
            )
        )
    comments = textwrap.wrap(" ".join(describe_design(problem, design)), 78, break_on_hyphens=False)
    text = saved_text(problem, applied_rule(problem, design.rule, design), comments)
    if path is not None:
        with guarding():
            for name in (problem.source, *problem.model.score_files):  # they were read by an earlier call
                note_input(name)
            with replacing(Path(path)) as file:
                file.write(text.encode())
    return text

"""`hyptool.save_rule`."""

import os
import textwrap
from pathlib import Path

from hyptool.decision.applied import applied_rule
from hyptool.decision.design import Design, Designs, left_out_notes
from hyptool.decision.empirical.model import Empirical
from hyptool.decision.empirical.notes import guarantee
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError
from hyptool.files import guarding, note_input, replacing
from hyptool.numerics.numbers import format_number
from hyptool.spec.saved import saved_text
from hyptool.version import __version__


def save_rule(designs: Designs, path: str | os.PathLike[str] | None = None, rule: str | None = None) -> str:
    """One designed rule as a standalone spec, which `decide` applies as it would the original.

    Returns the text, and writes it to `path` if one is given. `rule` chooses among several designs.
    """
    problem = designs.problem
    # That the others were left out is no reason to save the one that remains.
    if rule is None and (len(designs.designs) > 1 or designs.left_out):
        names = ", ".join(design.rule for design in designs.designs)
        choose = f"{problem.source}: only one rule can be saved. Choose with --rule, from: {names}."
        raise HyptoolError(" ".join([choose, *left_out_notes(designs.left_out)]))
    design = designs[rule] if rule else designs.designs[0]
    if design.randomize:
        raise HyptoolError(
            f"{problem.source}: the rule {design.rule} flips a coin, which a saved region cannot hold. "
            "Add randomize: false to the spec, or use --set randomize=false."
        )
    comments = textwrap.wrap(" ".join(_history(problem, design)), 78, break_on_hyphens=False)
    text = saved_text(problem, applied_rule(problem, design.rule, design), comments)
    if path is not None:
        with guarding():
            for name in (problem.source, *problem.model.score_files):  # they were read by an earlier call
                note_input(name)
            with replacing(Path(path)) as file:
                file.write(text.encode())
    return text


def _history(problem: Problem, design: Design) -> list[str]:
    sentences = [f"The rule {design.rule}, saved by hyptool {__version__}."]
    if isinstance(problem.model, Empirical) and (counts := design.counts):
        missed = "" if counts.misses is None else f", and missed {counts.misses:,} of {counts.h1:,} H1 rows"
        sentences.append(f"It alarmed on {counts.false_alarms:,} of {counts.h0:,} H0 rows{missed}.")
        return [*sentences, *guarantee(problem.model, problem, [design.rule])]
    figures = {"P_FA": design.p_fa, "P_Miss": design.p_miss}
    listed = ", ".join(f"{name} {format_number(p, 4)}" for name, p in figures.items() if p is not None)
    return [*sentences, f"{listed} ({design.method})."]

"""The report, derivation, plot and CSV rows of designs, chosen by their kind."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.errors import HyptoolError, worded

if TYPE_CHECKING:
    from rich.console import RenderableType


class Sections(NamedTuple):
    """Functions as `module:name`, so that each loads only when it is used.

    Each of the first three takes a `Designs` that holds only designs of its own kind.
    """

    report: str  # yields what follows the name and the understood problem
    derivation: str | None = None  # yields what `--explain` adds
    plot: str | None = None  # also takes the path
    row: str = "hyptool.report.serial:flattened"  # from one design to its CSV cells
    size_cells: str = (
        "hyptool.report.vary.size:binary_cells"  # from one design to its cells in the table of `size`
    )
    size_row: str = "hyptool.report.vary.size:binary_row"  # and in its CSV
    size_unit: str | None = None  # from one design to the words after its size, in place of `samples`
    size_more: str | None = None  # from one design to what follows that table


SECTIONS = {
    "binary": Sections(
        "hyptool.report.designs.binary:render_binary",
        "hyptool.report.designs.derivation:render_derivations",
        "hyptool.report.plots.design:plot_design",
        "hyptool.report.designs.binary_rows:binary_row",
        size_more="hyptool.report.vary.size:binary_more",
    ),
    "arms": Sections(
        "hyptool.report.designs.arms:render_arms",
        "hyptool.report.designs.arms:explain_arms",
        "hyptool.report.plots.arms:plot_arms",
        size_cells="hyptool.report.designs.arms:size_cells",
        size_row="hyptool.report.designs.arms:size_row",
        size_unit="hyptool.report.designs.arms:size_unit",
    ),
    "bands": Sections(
        "hyptool.report.designs.bands:render_bands",
        "hyptool.report.designs.bands:explain_bands",
        "hyptool.report.plots.choices:plot_choices",
        "hyptool.report.designs.choices:choice_row",
    ),
    "chart": Sections(
        "hyptool.report.designs.charts:render_charts",
        "hyptool.report.designs.charts:explain_charts",
        "hyptool.report.plots.charts:plot_charts",
    ),
    "choices": Sections(
        "hyptool.report.designs.choices:render_choices",
        "hyptool.report.designs.choice_derivation:explain_choices",
        "hyptool.report.plots.choices:plot_choices",
        "hyptool.report.designs.choices:choice_row",
        size_cells="hyptool.report.designs.choices:size_cells",
        size_row="hyptool.report.designs.choices:size_row",
    ),
    "plan": Sections(
        "hyptool.report.designs.plans:render_plans",
        "hyptool.report.designs.plans:explain_plans",
        "hyptool.report.plots.plans:plot_plans",
        "hyptool.report.designs.plans:plan_row",
    ),
}


def _by_kind(result: Designs[Any]) -> list[tuple[Sections, Designs[Any]]]:
    """Return the designs of each kind. Only the last kind names the rules that were skipped."""
    kinds = list(dict.fromkeys(design.kind for design in result))
    parts = []
    for kind in kinds:
        designs = tuple(each for each in result if each.kind == kind)
        skipped = result.skipped if kind == kinds[-1] else {}
        parts.append((SECTIONS[kind], replace(result, designs=designs, skipped=skipped)))
    return parts


def render_designs(result: Designs[Any], explain: bool = False) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import assumed_facts, heading

    if result.name:
        yield heading(result.name)
    yield assumed_facts(result.understood.items())
    for sections, part in _by_kind(result):
        yield from resolve_name(sections.report)(part)
        if explain:
            if not sections.derivation:
                raise HyptoolError(f"the rule {part.designs[0].rule} has no derivation to explain.")
            yield from resolve_name(sections.derivation)(part)


def plot_designs(result: Designs[Any], path: Path) -> None:
    if result.problem.actions and not result.problem.rules:  # its actions are what the spec is about
        on_actions = tuple(each for each in result if CRITERIA[each.rule].minimises_cost)
        result = replace(result, designs=on_actions or result.designs)
    (sections, part), *others = _by_kind(result)
    if others:
        rules = f"{part.designs[0].rule} and {others[0][1].designs[0].rule}"
        raise HyptoolError(worded("`plot` cannot draw {} together. Choose with `rule`.", rules))
    if not sections.plot:
        raise HyptoolError(worded("`plot` does not apply to the rule {}.", part.designs[0].rule))
    resolve_name(sections.plot)(part, path)


def design_rows(result: Designs[Any]) -> list[dict[str, Any]]:
    return [{"name": result.name} | resolve_name(SECTIONS[each.kind].row)(each) for each in result]

"""The arms' labels: which is the control, the order of the treatments, and labels that look mistyped."""

import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from hyptool.errors import HyptoolError, argument, choose_from, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_number
from hyptool.pipelines.compare.request import Request
from hyptool.tables.bytes.cells import Cells
from hyptool.tables.bytes.fields import contents
from hyptool.tables.dialect import unquoted
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.labels import Labels, distinct
from hyptool.tables.read.values import MISSING

MOST_ARMS = 1000  # more labels mean that the wrong column was named
AMBIGUOUS = "NA"  # R's word for a missing cell, but also North America, Namibia or noradrenaline


class Arms(NamedTuple):
    """The arms of a batch's rows."""

    labels: Labels
    spellings: list[str | None]  # the distinct cells with their outer spaces, or None if they name no arm
    spelling_of_row: Array
    has_ambiguous: bool  # whether a cell says NA

    def all_spellings(self) -> set[str]:
        """Returns the labels as they are spelt. Those include a skipped NA."""
        spelt = {spelling for spelling in self.spellings if spelling is not None}
        return spelt | {AMBIGUOUS} if self.has_ambiguous else spelt


def missing_arms(request: Request) -> frozenset[str]:
    """Returns the words that mean that a row has no arm. The control's label is never one of them."""
    return MISSING - {_plain(request.control)} if request.control else MISSING


def read_arms(batch: RowBatch, column: int, request: Request) -> Arms:
    """Returns each row's arm. Only the distinct cells are stripped and checked, since they are few."""
    spelt = batch.spellings(column)
    cells = spelt.names.tolist()
    bare = distinct(contents(Cells.of(cells)))
    arms = bare.without(missing_arms(request))
    check_count(len(arms.names))
    texts = arms.texts()
    spellings = [
        _with_spaces_of(cell, texts[code]) if code >= 0 else None
        for cell, code in zip(cells, arms.codes, strict=True)
    ]
    labels = Labels(arms.codes.take(spelt.codes), arms.names)
    return Arms(labels, spellings, spelt.codes, AMBIGUOUS.encode() in bare.names)


def _with_spaces_of(cell: bytes, label: str) -> str:
    """Returns the label with the outer spaces that reading dropped from its cell."""
    text = unquoted(cell)
    before, after = len(text) - len(text.lstrip(b" ")), len(text) - len(text.rstrip(b" "))
    return " " * before + label + " " * after


def check_count(labels: int) -> None:
    if labels > MOST_ARMS:
        raise HyptoolError(
            worded("`arm` has over {:,} labels. Name the column that says which arm a row is in.", MOST_ARMS)
        )


def ordered_arms(spellings: Iterable[str], request: Request) -> list[str]:
    """Returns the control's label, then the treatments' in sorted order."""
    labels = sorted_labels(_without_missing(set(spellings), request))
    if len(labels) < 2:
        found = f"only the arm {quoted(labels[0])}" if labels else "no arm"
        raise HyptoolError(
            worded(
                "{}: found {}, but a comparison needs two. To test one arm against a number, use `against`.",
                argument("arm"),
                found,
            )
        )
    if request.split and len(request.split) != len(labels):
        raise HyptoolError(
            worded(
                "`split` has {} shares, but there are {:,} arms. Give the control's, then each treatment's "
                "in sorted order.",
                len(request.split),
                len(labels),
            )
        )
    control = _control(labels, request)
    return [control, *(label for label in labels if label != control)]


def _without_missing(spellings: set[str], request: Request) -> set[str]:
    """Returns the labels without an NA that plainly means missing. One that could be an arm is an error."""
    if AMBIGUOUS not in spellings or _plain(AMBIGUOUS) not in missing_arms(request):
        return spellings
    others = spellings - {AMBIGUOUS}
    if "control" in map(_plain, others) or None not in map(_as_number, others):
        return others
    raise HyptoolError(
        worded(
            "{}: found NA, which could be an arm, such as North America, or a missing one. If it is an arm, "
            "rename it or add {}. If not, empty those cells, or leave their rows out with `where`.",
            argument("arm"),
            argument("control", AMBIGUOUS),
        )
    )


def sorted_labels(spellings: Iterable[str]) -> list[str]:
    """Returns the labels in order, without outer spaces. Two spellings of one label are an error."""
    seen: dict[str, str] = {}
    for spelling in sorted(spellings):
        other = seen.setdefault(_plain(spelling), spelling)
        if other != spelling:
            raise HyptoolError(
                f"found the arms {quoted(other)} and {quoted(spelling)}, which differ only in case or "
                "spaces. Spell each arm in one way."
            )
    return _sorted([spelling.strip(" ") for spelling in seen.values()])


def _plain(label: str) -> str:
    """Returns the label without its spaces, its case, or variant forms of its characters."""
    return "".join(unicodedata.normalize("NFKC", label).split()).casefold()


def _as_number(label: str) -> Fraction | None:
    try:
        return parse_number(label)
    except HyptoolError:
        return None


def _sorted(labels: list[str]) -> list[str]:
    """Returns the labels in order of size if all are numbers, such as doses, and else alphabetically."""
    numbers = {label: number for label in labels if (number := _as_number(label)) is not None}
    if len(numbers) < len(labels):
        return sorted(labels, key=str.casefold)
    spelt: dict[Fraction, str] = {}
    for label, number in numbers.items():
        if spelt.setdefault(number, label) != label:
            raise HyptoolError(
                f"found the arms {quoted(spelt[number])} and {quoted(label)}, which are the same number. "
                "Spell each arm in one way."
            )
    return sorted(labels, key=numbers.__getitem__)


def _control(labels: list[str], request: Request) -> str:
    wanted = "control" if request.control is None else request.control
    number = _as_number(wanted)  # so that 0 finds the 0.0 of a column of floats
    matches = [label for label in labels if _plain(label) == _plain(wanted)] or [
        label for label in labels if number is not None and _as_number(label) == number
    ]
    if len(matches) == 1:
        return matches[0]
    if request.control is not None:
        raise HyptoolError(
            worded(
                "{}: there is no arm {}. {}", argument("control"), quoted(wanted), choose_from(wanted, labels)
            )
        )
    if request.level.tail != "two":
        raise HyptoolError(
            worded(
                "one `tail` needs to know which arm is the control. Name it with `control`: {}.",
                " or ".join(map(quoted, labels[:2])) + (", or another" if len(labels) > 2 else ""),
            )
        )
    return labels[0]

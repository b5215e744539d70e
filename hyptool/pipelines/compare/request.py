"""What the user asks `compare` for, checked before any row is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from hyptool.comparison.inference import TAILS, Level
from hyptool.comparison.named_tests import TESTS
from hyptool.errors import HyptoolError, argument, choose_from, located, quoted, worded
from hyptool.numerics.numbers import parse_count, parse_level, parse_number
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions

Name = str | int  # of a column, or its number from 1

SMALLEST_ALPHA = Fraction(1, 10**100)
MOST_PLANNED = 10**15
# What has no meaning beside each way of giving the arms, or of testing them.
_EXCLUDED = {
    "counts": ("arm", "arms", "column", "by", "unit", "against", "exposure", "control", "where", "sheet"),
    "arms": ("column", "unit", "against", "exposure"),
    "against": ("arm", "control", "split", "exposure", "test"),
    "anytime": ("unit", "test", "against", "exposure"),
}


@dataclass(frozen=True)
class Request:
    """The arguments of `hyptool.compare`, but for the data."""

    level: Level
    test: str | None = None  # None for the default
    arm: Name | None = None
    columns: tuple[Name, ...] = ()
    control: str | None = None
    by: tuple[Name, ...] = ()
    unit: Name | None = None
    exposure: Name | None = None
    against: str | float | None = None
    split: tuple[Fraction, ...] = ()  # the control's share, then each treatment's
    options: ReadOptions = DEFAULT_OPTIONS
    planned: int | None = None  # the rows for which the anytime test is tuned; None for one look
    guards_rates: bool = False  # whether Poisson's test is only the default, which gives way to a t test

    @property
    def needs_all_rows(self) -> bool:
        """Whether the rows must be held in memory, to be ranked or added up by unit."""
        return self.unit is not None or self.test == "mann-whitney"

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Returns the request with these arguments of `hyptool.compare`. None is the same as not given."""
        given = {name: value for name, value in given.items() if value is not None}
        _refuse_clashes(given)
        test = _one_of("test", given["test"], TESTS) if "test" in given else None
        if "exposure" in given:
            if test not in (None, "poisson"):
                raise HyptoolError(worded("`exposure` is only for `test='poisson'`. Drop one of them."))
            test = "poisson"
        return cls(
            Level(_alpha(given.get("alpha", Level.alpha)), _one_of("tail", given.get("tail", "two"), TAILS)),
            test,
            given.get("arm"),
            _names(given.get("column", ())),
            str(given["control"]).strip() if "control" in given else None,
            _names(given.get("by", ())),
            given.get("unit"),
            given.get("exposure"),
            given.get("against"),
            _shares(given["split"]) if "split" in given else (),
            ReadOptions(given.get("sheet"), given.get("decimal"), given.get("where")),
            _planned(given),
            guards_rates="exposure" in given and "test" not in given,
        )


def _refuse_clashes(given: dict[str, Any]) -> None:
    for name, excluded in _EXCLUDED.items():
        for other in excluded:
            if name in given and other in given:
                raise HyptoolError(
                    worded("{} does not go with {}. Drop one of them.", argument(name), argument(other))
                )
    if "arms" in given and "arm" not in given:
        raise HyptoolError(worded("`arms` needs `arm`, the column of that sheet with each sample's arm."))
    if given.keys().isdisjoint(["arm", "against", "counts"]):
        raise HyptoolError(
            worded(
                "name the column with each row's arm, as in `arm='variant'`. Or use `against` or `counts`."
            )
        )


def _planned(given: dict[str, Any]) -> int | None:
    if "planned" not in given:
        if "anytime" in given:
            raise HyptoolError(
                worded("`anytime` needs the rows planned for both arms together, as in `planned=20000`.")
            )
        return None
    if "anytime" not in given:
        raise HyptoolError(worded("`planned` is only for `anytime`. Add that, or drop it."))
    with located(argument("planned")):
        planned = parse_count(given["planned"], least=1)
        if planned > MOST_PLANNED:
            raise HyptoolError(f"found {quoted(given['planned'])}. Keep it within 1e15.")
    return planned


def _one_of(name: str, value: object, known: Sequence[str]) -> str:
    word = str(value).strip().lower()
    if word not in known:
        raise HyptoolError(
            worded("{}: found {}. {}", argument(name), quoted(value), choose_from(word, known))
        )
    return word


def _alpha(value: object) -> float:
    with located(argument("alpha")):
        alpha = parse_level(value)
        if not SMALLEST_ALPHA <= alpha <= Fraction(1, 2):
            raise HyptoolError(f"found {quoted(value)}. Give 1e-100 to 0.5, such as 0.05 for a 95% interval.")
    return float(alpha)


def _names(names: Any) -> tuple[Name, ...]:
    return (names,) if isinstance(names, str | int) else tuple(names)


def _shares(split: Any) -> tuple[Fraction, ...]:
    parts = split if isinstance(split, list | tuple) else str(split).split(":")
    with located(argument("split")):
        shares = tuple(map(parse_number, parts))
        if len(shares) < 2 or min(shares) <= 0:
            raise HyptoolError(
                f"found {quoted(split)}. Give each arm a share above 0, the control first, as in 90:10."
            )
    return shares

"""Columns on which tests must not be filtered, since they move with p even under H0."""

import re
from collections.abc import Sequence

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.pipelines.adjust.names import is_any_p
from hyptool.tables.read.filters import Filter

# Wherever they stand among a name's words, as in avg_log2FC or logFC.liver.
_EFFECT_WORDS = re.compile(
    r"\b(?:abs ?)?(?:(?:log ?[0-9]* ?|l2?)?(?:fc|fold ?changes?)|fold ?enrichment"
    r"|log ?(?:[0-9]+ ?)?(?:or|hr|odds|ratio|fold)|abundance ratio|meth diff|twas z|cohen(?:s| s)? d"
    r"|(?:odds|hazard|risk) ?ratio|betas?|effect ?size|estimate|lift|coef(?:f|ficient)?|slope|\w*difference"
    r"|[tzf] ?(?:score|val(?:ue)?|ratio)s?|[tzf]?stat|statistic|chi ?(?:2|sq(?:uared?)?)|wald)\b"
)
# Only as the whole name, since effect_allele and t_start are no effects.
_EFFECT_NAME = re.compile(
    r"(?:abs ?)?(?:[btzf]|or|effect|est|delta|s?md|diff|n?es|lrt?|lod|rho|corr?"
    r"|correlation|reject|significant)(?: [0-9]+)?"
)
_EFFECT_CAPITALS = ("Fold", "HR", "RR")  # of DiffBind, and the hazard and risk ratios
_STANDARD_ERRORS = ("se", "stderr", "stderror", "standarderror")
_INTERVAL_NAMES = ("low", "high")  # which `compare` writes beside `difference`


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def has_standard_error(name: str, names: Sequence[str]) -> bool:
    """Whether the column is an estimate, as shown by a column `se` right after it, or one like `NAME_se`."""
    own, place = _words(name), names.index(name)
    if any(_words(other) in ([*own, "se"], ["se", *own]) for other in names):
        return True
    return place + 1 < len(names) and "".join(_words(names[place + 1])) in _STANDARD_ERRORS


def is_effect(name: str) -> bool:
    """Whether the name is a known one for an effect, a test statistic or a test's decision."""
    words = " ".join(_words(name))
    return bool(_EFFECT_WORDS.search(words) or _EFFECT_NAME.fullmatch(words)) or name in _EFFECT_CAPITALS


def check_unrelated_to_p(where: Filter, names: Sequence[str], p_column: int) -> None:
    """The rows that such a filter keeps have small p by chance, which no correction of those alone undoes."""
    for column in where.columns:
        name = names[column]
        bounds_an_effect = name in _INTERVAL_NAMES and "difference" in names
        is_estimate = is_effect(name) or has_standard_error(name, names)
        if column == p_column or is_any_p(name) or is_estimate or bounds_an_effect:
            raise HyptoolError(
                worded(
                    "{}: a filter on {} picks rows by their results, which breaks the guarantee. Correct "
                    "all rows and filter afterwards, or give a filtered file and the number of all tests "
                    "with `tests`.",
                    argument("where"),
                    quoted(name),
                )
            )

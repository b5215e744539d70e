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
    r"(?:abs ?)?(?:[tzf]|or|effect|diff|n?es|lrt?|lod|rho|corr?|correlation|reject|significant)(?: [0-9]+)?"
)
_EFFECT_CAPITALS = ("B", "Fold", "HR", "RR")  # of limma and DiffBind, and the hazard and risk ratios
_INTERVAL_NAMES = ("low", "high")  # which `compare` writes beside `difference`


def is_effect(name: str) -> bool:
    """Whether the name is a known one for an effect, a test statistic or a test's decision."""
    words = " ".join(re.findall(r"[^\W_]+", name.lower()))
    return bool(_EFFECT_WORDS.search(words) or _EFFECT_NAME.fullmatch(words)) or name in _EFFECT_CAPITALS


def check_unrelated_to_p(where: Filter, names: Sequence[str], p_column: int) -> None:
    """The rows that such a filter keeps have small p by chance, which no correction of those alone undoes."""
    for column in where.columns:
        name = names[column]
        bounds_an_effect = name in _INTERVAL_NAMES and "difference" in names
        if column == p_column or is_any_p(name) or is_effect(name) or bounds_an_effect:
            raise HyptoolError(
                worded(
                    "{}: a filter on {} picks rows by their results, which breaks the guarantee. Correct "
                    "all rows and filter afterwards, or give a filtered file and the number of all tests "
                    "with `tests`.",
                    argument("where"),
                    quoted(name),
                )
            )

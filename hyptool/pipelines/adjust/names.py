"""What a column's name says: that it holds a p-value, an adjusted one, or one from permutations."""

import re

_P = r"p[-_. ]?(?:val(?:ue)?s?)?"
_REPEAT = r"(?:_[0-9]+)?"  # as in pvalue_2
_MINUS = r"(?:-|m|neg|minus)[-_. ]?"
_MINUS_LOG10 = rf"(?:(?:{_MINUS})?log[-_.]?10|{_MINUS}log)"  # in GWAS, LOG10P is minus the log too

# Whole names: pvalue, P.Value, neg|p-value, Pr(>|t|), P>|z|, R's Pr...t.. and LOG10P.
_KNOWN_P = re.compile(
    rf"(?:(?:.*\|)?(?:raw[-_. ]?)?{_P}|(?:pr|p|prob) ?(?:\((?:>.*|chi\w*|f)\)|>.+)|pr\.\..+\.){_REPEAT}"
)
_KNOWN_LOG_P = re.compile(rf"{_MINUS_LOG10}[-_. ]?(?:{_P}|\({_P}\)){_REPEAT}")
_STARTS_WITH_MINUS_LOG10 = re.compile(rf"{_MINUS_LOG10}[-_. (]")  # Perseus: -Log ANOVA p value
_SPSS_P = re.compile(r"\bSig\.")


def _word(pattern: str) -> re.Pattern[str]:
    """Matches a whole word of a name, in any case. An underscore ends a word too."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


_P_WORD = _word(r"p|pval(?:ue)?s?|npval")
_LOG_WORD = _word(r"(?:m|n|neg|minus|10)?(?:log[0-9]*|ln|lg)")
_CUTOFF_WORD = _word(r"threshold|cutoff")
_PERMUTATION_WORD = _word(r"perm(?:ut\w*)?|emp(?:irical)?|beta")  # a beta law is fitted to them
_PERMUTATION_P_WORD = _word(r"ppval|bpval|emp1|permp")  # FastQTL, PLINK and MAGMA
_ADJUSTMENT_WORD = _word(
    r"adj(?:ust(?:ed)?)?|corr(?:ected)?|bonf(?:erroni)?|holm|hochberg|hommel|sidak|benjamini|bh|fwer?|q"
)
_ADJUSTED_P_WORD = _word(
    r"(?:p|pv|pval(?:ue)?s?|bh|fdr)adj\w*|adj(?:usted)?p(?:v\w*)?|[lp]?fdr|lfsr|[qs]val(?:ue)?s?|emp2"
)
_Q_VALUE = re.compile(r"\bq val(?:ue)?s?\b")
_JOINED_P = re.compile(r"[pq]val|^unadj$", re.IGNORECASE)  # as in waldPValue, and PLINK's UNADJ
# QTLtools adjusts these for the variants of one gene. Over the genes they are still to be corrected.
_QTLTOOLS_P = ("adj_emp_pval", "adj_beta_pval")


def _plain(name: str) -> str:
    return name.lstrip("#").strip().lower()


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _has(word: re.Pattern[str], name: str) -> bool:
    return word.search(name) is not None


def holds_p(name: str) -> bool:
    """Whether the whole name is a known one for a p-value, or for minus its log10."""
    return bool(_KNOWN_P.fullmatch(_plain(name)) or _KNOWN_LOG_P.fullmatch(_plain(name)))


def is_p_like(name: str) -> bool:
    """Whether the name is a known one, or has p as a word, as `Welch p` and `p_adj` do."""
    if holds_p(name) or _SPSS_P.search(name) or _has(_PERMUTATION_P_WORD, name):
        return True
    return _has(_P_WORD, name) and not _has(_CUTOFF_WORD, name)


def is_adjusted(name: str) -> bool:
    """Whether the name is that of a p-value corrected for multiple testing, such as `padj` or `FDR`."""
    if _plain(name) in _QTLTOOLS_P:
        return False
    words = [word for word in _words(name) if not word.isdigit()]
    if _has(_ADJUSTED_P_WORD, name) or _Q_VALUE.search(" ".join(words)):
        return True
    if is_p_like(name):
        return any(_ADJUSTMENT_WORD.fullmatch(word) for word in words if word != "q")  # Cochran's Q has a p
    return bool(words) and all(map(_ADJUSTMENT_WORD.fullmatch, words))


def is_permutation_p(name: str) -> bool:
    """Whether the name is that of a p-value from permutations, such as `p_perm` or `pval_beta`."""
    return _has(_PERMUTATION_P_WORD, name) or (is_p_like(name) and _has(_PERMUTATION_WORD, name))


def is_any_p(name: str) -> bool:
    """Whether the name is that of a p-value of any kind: raw, adjusted or from permutations."""
    return is_p_like(name) or is_adjusted(name) or _has(_JOINED_P, name)


def is_minus_log10_p(name: str) -> bool:
    """Whether the name is that of minus log10 p, such as `LOG10P` or `-Log ANOVA p value`."""
    if _KNOWN_LOG_P.fullmatch(_plain(name)):
        return True
    return is_p_like(name) and bool(_STARTS_WITH_MINUS_LOG10.match(_plain(name)))


def has_unknown_scale(name: str) -> bool:
    """Whether the name speaks of some other logarithm, as `log p` and `-log2(p)` do."""
    return _has(_LOG_WORD, name) and not is_minus_log10_p(name)

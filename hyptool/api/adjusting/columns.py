"""What the names and the labels of columns mean."""

import re

from hyptool.multiple.scales import LINEAR, LOGARITHMIC, Scale

_P = r"p[-_. ]?(?:val(?:ue)?s?)?"
_SUFFIX = r"(?:_[0-9]+)?"
_LINEAR = re.compile(
    rf"(?:(?:.*\|)?(?:raw[-_. ]?)?{_P}|(?:pr|p|prob) ?(?:\((?:>.*|chi\w*|f)\)|>.+)|pr\.\..+\.){_SUFFIX}",
    re.IGNORECASE,
)
_MINUS = r"(?:-|m|neg|minus)[-_. ]?"
_LOGARITHMIC = re.compile(
    rf"(?:(?:{_MINUS})?log[-_.]?10|{_MINUS}log)[-_. ]?(?:{_P}|\({_P}\)){_SUFFIX}", re.IGNORECASE
)
_ADJUSTED = re.compile(rf"(?:.*adj.*|fdr|q[-_. ]?(?:val(?:ue)?s?)?){_SUFFIX}", re.IGNORECASE)

TRUTHS = {
    "h0": False,
    "0": False,
    "0.0": False,
    "false": False,
    "h1": True,
    "1": True,
    "1.0": True,
    "true": True,
}
TRUTH_RULE = "the truth of a test is h0 or h1, or 0 or 1"


def holds_p(name: str) -> bool:
    return bool(_LINEAR.fullmatch(name.strip()) or _LOGARITHMIC.fullmatch(name.strip()))


def is_adjusted(name: str) -> bool:
    return bool(_ADJUSTED.fullmatch(name.strip())) and "unadj" not in name.lower()


def scale_of(name: str | None) -> Scale:
    return LOGARITHMIC if name and _LOGARITHMIC.fullmatch(name.strip()) else LINEAR

"""What `compare` assumed and found, in words."""

from dataclasses import dataclass, field

import numpy as np

from hyptool.comparison.anytime import SMALLEST_ARM
from hyptool.comparison.commonest import ENOUGH_UNCOMMON
from hyptool.comparison.inference import Level
from hyptool.comparison.results import SPLIT_ALARM, Comparisons
from hyptool.numerics.numbers import Probability, format_number

Facts = list[tuple[str, str]]

_ROUGHLY_NORMAL = "values that are roughly normal, or many enough for their mean to be"
# What each test is, and what it assumes beyond independence.
_TESTS = {
    "welch": ("Welch's t test, with Fieller's interval for the lift", _ROUGHLY_NORMAL),
    "welch-guarded": (
        "Welch's t test, guarded: on skewed, unequal arms it takes the larger of its own variance and the "
        "pooled one",
        _ROUGHLY_NORMAL,
    ),
    "student": (
        "Student's t test, with Fieller's interval for the lift",
        f"equal variances; {_ROUGHLY_NORMAL}",
    ),
    "fisher": ("Fisher's exact test, with Newcombe's approximate interval", ""),
    "z": (
        "the z test, uncorrected, with Newcombe's interval",
        "about 10 or more of each outcome in each arm",
    ),
    "poisson": (
        "the exact test of two Poisson rates, with an interval for the lift",
        "independent events, at one rate within each arm (if they cluster, p is too small)",
    ),
    "poisson-guarded": (
        "a t test of two rates, since the rows vary more than Poisson counts do",
        "enough rows for each rate to be roughly normal",
    ),
    "mann-whitney": (
        "the Mann-Whitney test of ranks, not of means; exact for under 50 an arm without ties",
        "one and the same distribution in both arms, if they do not differ",
    ),
    "one-sample": ("the one-sample t test", _ROUGHLY_NORMAL),
    "paired": (
        "the paired t test",
        "differences that are roughly normal, or many enough for their mean to be",
    ),
}
_DIRECTIONS = {"left": "smaller", "right": "larger"}


@dataclass
class Findings:
    """Counts over all the comparisons, which may arrive in batches."""

    level: Level
    planned: int | None = None  # rows, if the test is valid at any time
    comparisons: int = 0
    untested: int = 0
    significant: int = 0
    disagreeing: int = 0  # where p and the interval give different verdicts
    least_log_p_split: float = 0.0
    tests: dict[str, None] = field(default_factory=dict)  # in order of first use

    def add(self, results: Comparisons, left_out: int = 0) -> None:
        """Counts these results, of which so many are missing only because a filter left them out."""
        tested = ~np.isnan(results.log_pvalue)
        rejected = self.level.rejects(results.log_pvalue)
        self.comparisons += len(results) - left_out
        self.untested += int(np.count_nonzero(~tested)) - left_out
        self.significant += int(np.count_nonzero(rejected))
        has_difference = ~np.isnan(results.low)
        low = np.where(has_difference, results.low, results.lift_low)
        high = np.where(has_difference, results.high, results.lift_high)
        self.disagreeing += int(np.count_nonzero(~np.isnan(low) & (((low > 0) | (high < 0)) != rejected)))
        if results.log_p_split is not None:
            self.least_log_p_split = float(
                np.fmin.reduce(results.log_p_split, initial=self.least_log_p_split)
            )
        self.tests |= dict.fromkeys(results.test[tested].tolist())

    def warnings(self) -> Facts:
        """Returns what a reader must know before any result."""
        p_split = Probability.from_log(self.least_log_p_split)
        if p_split >= SPLIT_ALARM:
            return []
        text = (
            f"the arms' sizes do not fit the planned split (p_split = {format_number(p_split, 3)}). Rows "
            "were lost or assigned wrongly, so do not trust the results until you know why."
        )
        return [("Warning", text)]

    def assumptions(self, unit: object = None) -> Facts:
        """Returns the tests that were used and what they assume. `unit` names any column of units."""
        if self.planned:
            return anytime_facts(self.level, self.planned)
        independent = "independent values" if unit is None else f"independent totals for each {unit}"
        assumed = dict.fromkeys([independent, "one look, at a size fixed beforehand"])
        assumed |= dict.fromkeys(_TESTS[test][1] for test in self.tests if _TESTS[test][1])
        facts = [("Test", "; ".join(_TESTS[test][0] for test in self.tests)), ("Assumes", "; ".join(assumed))]
        return facts + _tail_facts(self.level) if self.tests else []

    def verdicts(self) -> Facts:
        """Returns how many comparisons were significant or had no result, and what to do next."""
        facts = []
        tested = self.comparisons - self.untested
        if self.comparisons > 1:
            alpha = format_number(self.level.alpha, 12)
            facts.append(("Found", f"{self.significant:,} of {tested:,} with p <= {alpha}, uncorrected"))
        if self.untested:
            text = f"{self.untested:,} of {self.comparisons:,} comparisons, with too few values or no spread"
            facts.append(("Missing", text))
        if self.disagreeing:
            where = f" in {self.disagreeing:,} of the comparisons" if self.comparisons > 1 else ""
            facts.append(
                ("Note", f"p and the interval disagree{where}, as their methods differ. The p decides.")
            )
        if tested > 1:
            facts.append(("Next", f"correct for the {tested:,} comparisons: pipe them into hyptool bh"))
        return facts


def anytime_facts(level: Level, planned: int) -> Facts:
    """Returns what the anytime test is, assumes and needs."""
    test = f"a t mixture, valid however often you look, and tuned for {planned:,} rows. It is approximate"
    assumed = (
        "independent values; arms assigned at random, in shares that stay the same; a plan fixed beforehand"
    )
    needs = (
        f"{SMALLEST_ARM} values in each arm, and for an interval {ENOUGH_UNCOMMON} apart from its commonest"
    )
    return [("Test", test), ("Assumes", assumed), ("Needs", needs), *_tail_facts(level)]


def _tail_facts(level: Level) -> Facts:
    if level.tail not in _DIRECTIONS:
        return []
    return [("Tail", f"{level.tail}: asks only whether the treatment is {_DIRECTIONS[level.tail]}")]


def confidence(level: Level) -> str:
    """Returns the level of the intervals, as in 95%."""
    if level.alpha < 1e-9:
        return f"1 - {format_number(level.alpha, 12)}"
    return f"{format_number(100 - 100 * level.alpha, 14)}%"


def distinguishing_labels(results: Comparisons) -> tuple[str, dict[str, list[str]]]:
    """Returns a title with what all the comparisons share, and the columns of labels that tell them apart."""
    columns, treatments = results.column.tolist(), results.treatment.tolist()
    title = f"against {results.control[0]}"
    labels = {}
    if len(set(treatments)) == 1:
        title = f"{treatments[0]} {title}"
    else:
        labels["treatment"] = treatments
    if columns != treatments and columns[0] is not None:
        if len(set(columns)) == 1:
            title = f"{columns[0]}: {title}"
        else:
            labels = {"column": columns} | labels
    for name, cells in results.groups.items():
        labels[f"by {name}" if name in labels else name] = cells.tolist()
    return title, labels

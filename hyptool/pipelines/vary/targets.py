"""What `solve` and `size` share: the target, the one rule that is to meet it, and the values to try."""

from fractions import Fraction
from typing import NamedTuple

from hyptool.decision.criteria import CRITERIA, designer_of
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.numbers import parse_level
from hyptool.pipelines.vary.variants import Variants
from hyptool.spec.adjustable import Adjustable
from hyptool.spec.overrides import with_settings
from hyptool.spec.reader import ParsedSpec

FOR = argument("for_")


class Wanted(NamedTuple):
    """A value for one figure of a design."""

    figure: str
    value: Fraction
    asked_by: str  # the argument or key, for messages


def power_or_error(problem: Problem, power: object, p_err: object, alternatives: str = "") -> Wanted:
    """Return the one of the two that is given or, if neither is, a power of 1 - `beta`."""
    if power is None and p_err is None and problem.beta is not None:
        return Wanted("power", 1 - problem.beta, f"{problem.source}, beta")
    if (power is None) == (p_err is None):
        raise HyptoolError(
            worded(
                "give one target: `power`, as in `power=0.9`, or `p_err`, as in `p_err=0.01`{}.{}",
                alternatives,
                " Or give the spec a beta." if power is None else "",
            )
        )
    figure, value = ("p_err", p_err) if power is None else ("power", power)
    with located(argument(figure)):
        return Wanted(figure, parse_level(value), argument(figure))


def check_one_rule(rule: str | None, answer: str) -> None:
    if rule and "," in rule:
        raise HyptoolError(
            worded("{}: found {}, but {} is for one rule. Name one.", argument("rule"), quoted(rule), answer)
        )


def is_valid(variants: Variants, number: Adjustable, value: float) -> bool:
    """Tell whether the spec can be read with this value. Its rule may still be refused."""
    try:
        variants.problem({number.key: number.text(value)})
    except HyptoolError:
        return False
    return True


def check_has_neighbours(variants: Variants, number: Adjustable, own: float, step: float) -> None:
    """Refuse a number with only scattered valid values, among which a search would miss its answer."""
    if is_valid(variants, number, own - step):
        return
    try:
        variants.problem({number.key: number.text(own + step)})
    except HyptoolError as error:
        raise HyptoolError(
            worded(
                "{}: the spec is invalid on both sides of {} = {}, so it cannot be searched. If it sets a "
                "count, vary that count itself. {}",
                FOR,
                number.key,
                number.text(own),
                error.message,
            )
        ) from None


def rule_for(problem: Problem, figure: str) -> str:
    """Return the spec's rule if it names just one, and otherwise the usual rule for this figure."""
    if len(problem.rules) == 1:
        return problem.rules[0]
    if figure == "p_err":
        rule = "map" if problem.priors or problem.hypothesis_priors else "ml"
    elif figure == "expected_cost" or (problem.actions and "." in figure):  # such as shares.alarm
        rule = "min-cost"
    elif problem.model.only_rules:
        rule = "map" if problem.hypothesis_priors else "ml"
    else:
        rule = "significance" if problem.tail else "neyman-pearson"
    return "given" if problem.reject and CRITERIA[rule].lacks(problem) else rule


def with_only_rule(source: ParsedSpec, problem: Problem, rule: str, coin: bool = False) -> ParsedSpec:
    """Return the spec with just this rule, which may flip a coin only if `coin` is true."""
    settings: dict[str, str | None] = {"rule": rule}
    if not designer_of(problem, rule):
        if not coin:
            settings["randomize"] = "false"
        if not CRITERIA[rule].is_given:
            settings["reject"] = None  # its statistic may suit only one size
    return source._replace(tree=with_settings(source.tree, settings, argument("rule")))

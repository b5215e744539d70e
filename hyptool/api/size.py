"""`hyptool.size`."""

from collections.abc import Callable
from functools import partial

from hyptool.decision.criteria import CRITERIA, check_inputs, designer_of
from hyptool.decision.results import Size
from hyptool.decision.sample_size.guarantees import Target
from hyptool.decision.sample_size.strategy import find_crossings
from hyptool.errors import HyptoolError, choose_from, located, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Probability
from hyptool.pipelines.vary.sample_sizing import SampleSizing
from hyptool.pipelines.vary.sizing import Sizing
from hyptool.pipelines.vary.targets import (
    FOR,
    Wanted,
    check_has_neighbours,
    check_one_rule,
    power_or_error,
    rule_for,
    with_only_rule,
)
from hyptool.pipelines.vary.variants import Variants
from hyptool.progress import progress
from hyptool.report.understood import understood
from hyptool.spec.adjustable import find_adjustable
from hyptool.spec.keys import KEYS
from hyptool.spec.names import definitions
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec, read_problem


def size(
    spec: Spec,
    power: float | str | None = None,
    p_err: float | str | None = None,
    rule: str | None = None,
    set: Settings = (),
    for_: str | None = None,
) -> Size:
    """How many observations a rule without a coin needs, for at least `power` or at most `p_err`.

    `power` is by default 1 - beta. `for_` is a whole-number name of the spec's `let`, to vary in place of
    `samples`.
    """
    check_one_rule(rule, "a size")
    source = open_spec(spec, set, rule)
    wanted = power_or_error(read_problem(source), power, p_err)
    with progress("Trying sample sizes", None) as advance:
        sizing = _sizing(source, wanted, for_, advance)
        first, stable, stability = find_crossings(sizing)
    problem = sizing.problem(first)
    designs = {n: sizing.design(n) for n in {first, stable or first}}
    facts = dict(understood(problem, [designs[first]], ["beta"] if power is p_err is None else []))
    return Size(
        name=problem.name,
        varies=sizing.varies,
        target={wanted.figure: Probability.exactly(wanted.value)},
        samples=first,
        stable_samples=stable,
        stability=stability,
        design=designs[first],
        stable_design=designs[stable] if stable else None,
        understood=facts | sizing.sample_facts(problem),
        log_limit=sizing.log_target,
        trace=partial(_trace, source, wanted, for_, first, stable or first),
    )


def _sizing(source: ParsedSpec, wanted: Wanted, name: str | None, advance: Callable[[float], None]) -> Sizing:
    problem = read_problem(source)
    target = Target("p_err", wanted.value) if wanted.figure == "p_err" else Target("p_miss", 1 - wanted.value)
    rule = rule_for(problem, wanted.figure)
    is_binary = not designer_of(problem, rule)
    with located(problem.source):
        if CRITERIA[rule].on_stream:
            fix: str = worded("Use design for its mean samples, or `rule='neyman-pearson'` for a fixed test.")
            if CRITERIA[rule].is_chart:
                fix = worded(
                    "For the samples in each step, use solve, with `for_='samples'` `target='delay=5'`."
                )
            raise HyptoolError(worded("the rule {} has no fixed sample size. {}", rule, fix))
        if is_binary:
            problem.model.check_has_sample_size()
        check_inputs(problem, rule)
    source = with_only_rule(source, problem, rule)
    sizing = Sizing
    if "arms" in source.tree.fields(KEYS, "h0: normal(0, 1)"):
        from hyptool.pipelines.vary.arm_sizing import ArmSizing

        sizing = ArmSizing
    if name is None or name.strip().lower() == "samples":
        if is_binary:
            return SampleSizing(source, rule, target, advance)
        return sizing(source, rule, target, ["samples"], float(problem.model.samples), advance)
    with located(FOR):
        number = find_adjustable(source.tree, name)
        if number.own is None:
            names = definitions(source.tree)
            fix = choose_from(name, names) if names else "Give it a value in let, as in let: {n: 30}."
            raise HyptoolError(f"{quoted(name)} is not a name of the spec. {fix}")
        if number.unit or number.own % 1 or number.own < 1:
            raise HyptoolError(
                f"{name} is {number.text(number.own)}, but a size is a whole number from 1 up. Use solve."
            )
    check_has_neighbours(Variants(source, FOR), number, number.own, step=1)
    return sizing(source, rule, target, [number.key], number.own, advance)


def _trace(
    source: ParsedSpec, wanted: Wanted, name: str | None, first: int, stable: int
) -> tuple[Array, Array]:
    """From the spec alone, so that a result holds nothing of the search, and can be pickled."""
    return _sizing(source, wanted, name, lambda sizes: None).trace(first, stable)

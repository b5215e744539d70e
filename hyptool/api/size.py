"""`hyptool.size`."""

from functools import partial

from hyptool.decision.results import Size
from hyptool.decision.sample_size.guarantees import Target
from hyptool.decision.sample_size.strategy import find_crossings
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Probability, exact_log, parse_level
from hyptool.pipelines.sizing import Sizing
from hyptool.progress import progress
from hyptool.report.understood import understood
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec


def size(
    spec: Spec,
    power: float | str | None = None,
    p_err: float | str | None = None,
    rule: str | None = None,
    set: Settings = (),
) -> Size:
    """How many observations a rule without a coin needs, for at least `power` or at most `p_err`."""
    if (power is None) == (p_err is None):
        raise HyptoolError(
            worded("give one target: `power`, as in `power=0.9`, or `p_err`, as in `p_err=0.01`.")
        )
    with located(argument("p_err" if power is None else "power")):
        level = parse_level(p_err if power is None else power)
    target = Target("p_err", level) if power is None else Target("p_miss", 1 - level)
    if rule and "," in rule:
        raise HyptoolError(
            worded("{}: found {}, but a size is for one rule. Name one.", argument("rule"), quoted(rule))
        )
    source = open_spec(spec, set, rule)
    with progress("Trying sample sizes", None) as advance:
        sizing = Sizing(source, target, advance)
        first, stable, stability = find_crossings(sizing)
    problem = sizing.problem(first)
    designs = {n: sizing.design(n) for n in (first, stable or first)}
    return Size(
        name=problem.name,
        varies=sizing.varies,
        target={"p_err" if power is None else "power": Probability.exactly(level)},
        samples=first,
        stable_samples=stable,
        stability=stability,
        design=designs[first],
        stable_design=designs[stable] if stable else None,
        understood=dict(understood(problem, [designs[first]])),
        log_limit=exact_log(target.most),
        trace=partial(_trace, source, target, first, stable or first),
    )


def _trace(source: ParsedSpec, target: Target, first: int, stable: int) -> tuple[Array, Array]:
    """From the spec alone, so that a result holds nothing of the search, and can be pickled."""
    return Sizing(source, target, lambda sizes: None).trace(first, stable)

"""The keys of the rules for streams."""

from collections.abc import Mapping, Sequence

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.vocabulary import StreamKeys
from hyptool.numerics.exact import Exact
from hyptool.probability.family import POSITIVE, Domain
from hyptool.spec.stages import STEP_COUNT, read_stages
from hyptool.spec.tree import Node

LONGEST_RUN = 10**15

_RUN_LENGTH = Domain("above 1, and at most 1e15", lambda n: (n > 1) & (n <= LONGEST_RUN))
_HORIZON = Domain("a whole number from 1 to 1e15", lambda n: (n % 1 == 0) & (n >= 1) & (n <= LONGEST_RUN))
_WEIGHT = Domain("above 0, and at most 1", lambda weight: (weight > 0) & (weight <= 1))
_NOT_FOR_STREAMS = {
    "data": "needs laws, which a file of scores lacks. Give h0 and h1.",
    "unknown": "cannot take it, since steps that share an unknown are not independent. Fix its value in let.",
}


def read_stream_keys(fields: Mapping[str, Node], alpha_is_frequency: bool) -> StreamKeys:
    def within(key: str, domain: Domain) -> Exact | None:
        return fields[key].within(domain) if key in fields else None

    return StreamKeys(
        run_length=within("run_length", _RUN_LENGTH),
        limit=_limit(fields["limit"]) if "limit" in fields else None,
        reference=fields["reference"].number() if "reference" in fields else None,
        weight=within("weight", _WEIGHT),
        horizon=within("horizon", _HORIZON),
        max_samples=within("max_samples", STEP_COUNT),
        stages=read_stages(fields["stages"]) if "stages" in fields else None,
        alpha_is_frequency=alpha_is_frequency,
    )


def _limit(node: Node) -> Exact | tuple[Exact, ...]:
    if isinstance(node.value, list):
        return tuple(item.number() for item in node.items(""))
    return node.within(POSITIVE)


def check_suits_streams(fields: Mapping[str, Node], rules: Sequence[str]) -> None:
    """Refuse the kinds of spec whose steps have no law of their own, if a rule for streams is named."""
    for rule in rules:
        for key, reason in _NOT_FOR_STREAMS.items():
            if key in fields and CRITERIA[rule].on_stream:
                fields[key].fail(f"the rule {rule} {reason}")

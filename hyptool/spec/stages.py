"""The key `stages`: a list of a plan's stages, or their number."""

from hyptool.decision.vocabulary import Stage
from hyptool.probability.family import Domain
from hyptool.spec.tree import Node

MOST_STAGES = 200
MOST_SAMPLES = 10**12
STAGE_KEYS = ("samples", "accept", "reject")
STEP_COUNT = Domain("a whole number from 1 to 1e12", lambda n: (n % 1 == 0) & (n >= 1) & (n <= MOST_SAMPLES))

_STAGE = "{samples: 13, accept: 0, reject: 2}"
_CUT = Domain("at most 1e15 in size", lambda cut: abs(cut) <= 10**15)


def read_stages(node: Node) -> tuple[Stage, ...] | int:
    """Return the stages that are listed, or the 2 that asks for Simon's plan."""
    if not isinstance(node.value, list | dict):
        if node.number() != 2:
            node.fail(
                f"found {node.found()}, but only a plan of 2 can be found. List others: [{_STAGE}, ...]"
            )
        return 2
    items = node.items(f"[{_STAGE}, ...]")
    if not 1 <= len(items) <= MOST_STAGES:
        node.fail(f"found {len(items):,} stages. Give from 1 to {MOST_STAGES}, like {_STAGE}.")
    stages = tuple(map(_stage, items))
    if stages[-1].accept is None or stages[-1].reject is None:
        items[-1].fail("the last stage must decide, so it needs both accept and reject.")
    return stages


def _stage(node: Node) -> Stage:
    fields = node.fields(STAGE_KEYS, _STAGE)
    if "samples" not in fields:
        node.fail(f"a stage needs samples: how many it adds. Write it like {_STAGE}.")

    def cut(key: str) -> float | None:
        if key not in fields:
            return None
        number = fields[key].within(_CUT)
        return int(number) if number % 1 == 0 else float(number)

    return Stage(int(fields["samples"].within(STEP_COUNT)), cut("accept"), cut("reject"))

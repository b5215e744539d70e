"""Designs with many hypotheses or actions. Those of 64 hypotheses should take under two seconds."""

from benchmarks.jobs.design import both_ways

SENSOR = {
    "hypotheses": {"clear": "normal(0, 3)", "steam": "normal(4, 3)", "smoke": "normal(8, 3)"},
    "priors": {"clear": 0.85, "steam": 0.1, "smoke": 0.05},
    "actions": {
        "ignore": {"smoke": 50},
        "check": {"clear": 0.2, "steam": 0.2, "smoke": 2},
        "alarm": {"clear": 1, "steam": 1},
    },
    "rule": "min-cost",
}
NOISE = [[0.05, 0], [0, 0.05]]


def hypotheses(name, laws, peer):
    spec = {"hypotheses": {f"s{place}": law for place, law in enumerate(laws)}}
    return both_ways("design", f"hypotheses, {name}", spec, "choices", peer)


def levels(count):
    laws = [f"normal({level}, 0.4)" for level in range(count)]
    return hypotheses(f"{count} levels", laws, f"confusion({count}, 0.4)")


def alarm_levels(count):
    """An action for each level, whose cost is its distance from the true one."""
    names = [f"s{level}" for level in range(count)]
    spec = {
        "hypotheses": {name: f"normal({level}, 1)" for level, name in enumerate(names)},
        "priors": dict.fromkeys(names, f"1/{count}"),
        "actions": {
            f"a{a}": {name: abs(a - level) for level, name in enumerate(names)} for a in range(count)
        },
        "rule": "min-cost",
    }
    return both_ways("design", f"{count} actions", spec, "choices", f"graded_actions({count})")


JOBS = [
    *both_ways("design", "3 actions", SENSOR, "choices", "three_actions()"),
    *alarm_levels(16),
    *levels(4),
    *levels(64),
    *hypotheses(
        "64-QAM",
        [{"dist": "mvnormal", "mean": divmod(place, 8), "cov": NOISE} for place in range(64)],
        "square_confusion(8, 0.05**0.5)",
    ),
]

"""design and save_rule, beside scripts that use SciPy."""

import json
from shlex import quote

from benchmarks.harness import Job

SMOKE = "$ROOT/specs/smoke.yaml"
SMOKE_SPEC = {
    "h0": "normal(0, 3)",
    "h1": "normal(8, 3)",
    "priors": {"h1": 0.05},
    "costs": {"false_alarm": 1, "miss": 50},
}
HARD_PAIRS = {
    "rice against noncentral chi2": (
        "rice(3, 1)",
        "chi2(30, 200)",
        "six_rules(stats.rice(3), stats.ncx2(30, 200), 0.1, 35)",
    ),
    "t against a mixture": (
        "t(3)",
        "mixture([laplace(4, 1), gamma(2, 1)], [0.3, 0.7])",
        "six_rules(stats.t(3), Mixture([stats.laplace(4), stats.gamma(2)], [0.3, 0.7]), -1e4, 1e4)",
    ),
    "hypergeometric, a billion": (
        "hypergeometric(1e9, 5e8, 5e8)",
        "hypergeometric(1e9, 5.001e8, 5e8)",
        "six_rules_on_counts(*(stats.hypergeom(10**9, bad, 5 * 10**8) for bad in (5 * 10**8, 5001 * 10**5)))",
    ),
    "scipy.NAME": (
        "scipy.logistic(0, 1)",
        "scipy.gumbel_r(1, 2)",
        "six_rules(stats.logistic(0, 1), stats.gumbel_r(1, 2), -30, 60)",
    ),
}
LABELS = "labels = {f'k{i}': f'{i}/500500' for i in range(1, 1001)}"
LABELLED = "spec = {'h0': {'dist': 'table', 'pmf': labels}, 'tail': 'two-likelihood', 'alpha': 0.3}"


def script(module, code):
    """A command that runs some code with the names of a module of peers."""
    return f"PYTHONPATH=$PEERS python -c {quote(f'from {module} import *; {code}')}"


def in_python(name, ours, module, theirs, setup="pass", peer="SciPy"):
    """A job that times two expressions, once warm."""

    def timed(module, expression):
        return script(module, f"import hyptool, warm; {setup}; warm.print_seconds(lambda: {expression})")

    peers = {peer: timed(module, theirs)} if theirs else {}
    return Job(name, timed("warm", ours), peers, self_timed=True)


def both_ways(function, name, spec, module=None, peer=None, others=None, **options):
    """The jobs of a command and of its Python function.

    `peer` is an expression in a `module` of peers, and `others` holds the command's further peers.
    """
    flags = " ".join(
        f"--{option.strip('_').replace('_', '-')} {'' if value is True else value}"
        for option, value in options.items()
    )
    command = f"echo {quote(json.dumps(spec))} | hyptool {function} - {flags}"
    peers = {"SciPy": script(module, f"print({peer})")} if peer else {}
    yield Job(f"{function}, {name}", command, peers | (others or {}))
    yield in_python(f"hyptool.{function}, {name}", f"hyptool.{function}({spec}, **{options})", module, peer)


def six_rules(name, h0, h1, peer):
    changes = f"--set alpha=1e-9 --set tail=two-likelihood --set 'h0={h0}' --set 'h1={h1}'"
    peers = {"SciPy": script("design", f"print({peer})")}
    return Job(f"design six rules, {name}", f"hyptool design {SMOKE} {changes}", peers)


def six_rules_in_python(name):
    h0, h1, peer = HARD_PAIRS[name]
    spec = SMOKE_SPEC | {"h0": h0, "h1": h1, "alpha": 1e-9, "tail": "two-likelihood"}
    return in_python(f"hyptool.design, six rules, {name}", f"hyptool.design({spec})", "design", peer)


def save_rule(name, setup, reject):
    designed = f"{setup}; designs = hyptool.design(spec); reject = designs.designs[0].reject"
    ours, theirs = "hyptool.save_rule(designs, 'out.yaml')", f"save_rule(spec, {reject})"
    return in_python(f"hyptool.save_rule, {name}", ours, "design", theirs, designed, "PyYAML")


BY_HAND = {"SciPy": script("design", "print(smoke())")}
JOBS = [
    Job("design smoke", f"hyptool design {SMOKE}", BY_HAND),
    Job("design smoke, JSON", f"hyptool design {SMOKE} --format json", BY_HAND),
    *(six_rules(name, *pair) for name, pair in HARD_PAIRS.items()),
    in_python("hyptool.design, smoke", f"hyptool.design({SMOKE_SPEC})", "design", "smoke()"),
    in_python(
        "hyptool.design, 100 different specs",
        f"[hyptool.design({SMOKE_SPEC} | {{'h1': f'normal({{k / 10}}, 3)'}}) for k in islice(tenths, 100)]",
        "design",
        "[smoke(k / 10) for k in islice(tenths, 100)]",
        "from itertools import count, islice; tenths = count(1)",
    ),
    six_rules_in_python("t against a mixture"),
    six_rules_in_python("hypergeometric, a billion"),
    save_rule("smoke", f"spec = {SMOKE_SPEC | {'rule': 'min-cost'}}", "f'x > {reject[0].low}'"),
    save_rule("1,000 labels", f"{LABELS}; {LABELLED}", "[label.value for label in reject]"),
]

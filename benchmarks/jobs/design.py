from benchmarks.harness import Job

SMOKE = "hyptool design $ROOT/specs/smoke.yaml"
PEER = {"SciPy": "python $PEERS/smoke.py"}
EVERY_RULE = f"{SMOKE} --set alpha=1e-9 --set tail=two-likelihood"
HARD_PAIRS = {
    "rice against noncentral chi2": ("rice(3, 1)", "chi2(30, 200)"),
    "t against a mixture": ("t(3)", "mixture([laplace(4, 1), gamma(2, 1)], [0.3, 0.7])"),
    "hypergeometric, a billion": ("hypergeometric(1e9, 5e8, 5e8)", "hypergeometric(1e9, 5.001e8, 5e8)"),
    "scipy.NAME": ("scipy.logistic(0, 1)", "scipy.gumbel_r(1, 2)"),
}
IN_PYTHON = """python -c "import hyptool, timeit
print(min(timeit.repeat(lambda: hyptool.design('$ROOT/specs/smoke.yaml'), number=1, repeat=20)))" """

JOBS = [
    Job("design smoke", SMOKE, PEER),
    Job("design smoke, JSON", f"{SMOKE} --format json", PEER),
    Job("design smoke, in Python", IN_PYTHON, self_timed=True),
    *(
        Job(f"design six rules, {name}", f"{EVERY_RULE} --set 'h0={h0}' --set 'h1={h1}'")
        for name, (h0, h1) in HARD_PAIRS.items()
    ),
]

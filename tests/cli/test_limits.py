"""The stated limits, through the command line: an answer at each, and a clear refusal just past it."""

import pytest

CAPPED = "ulimit -d 1000000; "  # kB of heap and stacks; unlike -v, this leaves out what is only reserved
NORMALS = "h0: normal(0, 1)\nh1: normal(1, 1)\n"
DESIGN = "hyptool design in --rule ml"


def mixture(parts):
    weights = [f"1/{len(parts)}"] * len(parts)
    return f"{{dist: mixture, of: [{', '.join(parts)}], weights: [{', '.join(weights)}]}}"


def nested(depth):
    return mixture([nested(depth - 1), f"normal({depth}, 2)"]) if depth else "normal(0, 1)"


def against_normal(law):
    return f"h0: {law}\nh1: normal(3, 1)"


def table(outcomes):
    pmf = ", ".join(f"{k}: 1/{outcomes}" for k in range(outcomes))
    return f"h0: {{dist: table, pmf: {{{pmf}}}}}\nh1: poisson(5000)"


def features(count):
    return "features:\n" + "".join(f" f{k}: {{h0: normal(0, 1), h1: normal(0.1, 1)}}\n" for k in range(count))


def urn(sd):
    half = 8 * sd**2
    return f"h0: hypergeometric({2 * half}, {half}, {half})\nreject: x > {half // 2}"


# The greatest size allowed, the words that name it, a command, and the file `in` that the command reads.
LIMITS = {
    "spec": (2 << 20, "2 MB", DESIGN, lambda n: NORMALS.ljust(n, "#")),
    "nested mixtures": (8, "8 levels", DESIGN, lambda n: against_normal(nested(n))),
    "components": (
        50,
        "limit is 50",
        DESIGN,
        lambda n: against_normal(mixture([f"normal({k}, 2)" for k in range(n)])),
    ),
    "outcomes": (10_000, "10,000", DESIGN, table),
    "features": (1000, "1,000", DESIGN, features),
    "hypergeometric": (19_999, "20,000", "hyptool design in", urn),
    "samples": (10**15, "1e15", DESIGN, lambda n: f"h0: normal(0, 1)\nh1: normal(1e-7, 1)\nsamples: {n}"),
    "exponent": (100_000, "100,000", "hyptool design in", lambda n: f"{NORMALS}alpha: 1e-{n}"),
    "region": (
        100_000,
        "100,000",
        "hyptool design in",
        lambda n: f"{NORMALS}reject: x>1{' or x>2' * 14_280 + '.':0<{n - 3}}",
    ),
    "rows drawn": (10**10, "1e10", "hyptool sample in --h0 {n} | head -1", lambda n: NORMALS),
    "columns": (
        10**6,
        "1,000,000 columns",
        "hyptool bh in",
        lambda n: f"p{',a' * (n - 1)}\n0.1{',1' * (n - 1)}\n",
    ),
    "label": (1000, "1,000", "hyptool bh in --by a", lambda n: f"a,p\n{'x' * n},0.1\n"),
    "tests": (10**15, "1e15", "hyptool adjust in --method by --tests {n}", lambda n: "1e-20\n"),
    "looks": (1000, "1,000", "hyptool peek --tail two --looks {n}", str),
    "close looks": (
        10**6,
        "millionth",
        "hyptool peek --tail two --times $(cat in)",
        lambda n: f"{n - 1},{n}",
    ),
    "trials": (10**13, "1e13", "hyptool estimate proportion --successes {n} --failures 3", str),
    "expression": (500, "500", 'hyptool estimate proportion --flips HT --expect "$(cat in)"', "theta".ljust),
}


@pytest.mark.parametrize("name", LIMITS)
def test_an_answer_at_the_limit_and_a_refusal_past_it(shell, tmp_path, name):
    most, words, command, text = LIMITS[name]
    results = []
    for size in (most, most + 1):
        (tmp_path / "in").write_text(text(size))
        results.append(shell(CAPPED + command.format(n=size)))
    at, past = results
    assert (at.returncode, bool(at.stdout)) == (0, True), at.stderr
    assert (past.returncode, past.stdout) == (2, "")
    assert words in past.stderr
    assert len(past.stderr) < 300


ALIASES = "".join(f"a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 10)}]\n" for k in range(12))


@pytest.mark.parametrize(
    ("command", "stdin", "words"),
    [
        ("hyptool design - < <(yes)", "", "2 MB"),
        ("hyptool design -", "name: " + "[" * 10**6, "32 levels"),
        ("hyptool design -", f"a0: &a0 1\n{ALIASES}", "500,000 values"),
        ("hyptool bh < <(tr '\\0' 1 < /dev/zero)", "", " MB"),
        ("hyptool sample - --h0 1e10 --set 'h0=laplace(0, 1)' --set samples=11", NORMALS, "1e11"),
    ],
    ids=["endless spec", "endless nesting", "aliases", "endless row", "draws"],
)
def test_input_without_bounds_is_refused(shell, command, stdin, words):
    result = shell(CAPPED + command, stdin)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_the_roc_of_the_largest_tables_fits_in_memory(shell):
    spec = table(10_000).replace("poisson(5000)", "binomial(9999, 0.5)")
    assert shell(CAPPED + "hyptool roc - -o roc.csv", spec).returncode == 0

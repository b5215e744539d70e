"""Like things have like options in every command, and like arguments in every function."""

import inspect
from collections import defaultdict

import pytest
import typer

import hyptool
from hyptool.cli.app import COMMANDS, app

ROOT = typer.main.get_command(app)
LEAVES = {name: ROOT.get_command(None, name) for name in COMMANDS}
LEAVES |= {f"estimate {name}": leaf for name, leaf in LEAVES.pop("estimate").commands.items()}
OPTIONS = {
    name: {option.opts[0]: option for option in leaf.params if option.opts[0].startswith("--")}
    for name, leaf in LEAVES.items()
}
FUNCTIONS = {name: getattr(hyptool, name.replace(" ", "_"), None) for name in LEAVES}
FUNCTIONS |= {"adjust": hyptool.adjust_files, "bh": hyptool.adjust_files}

ESTIMATES = {"estimate mean", "estimate proportion"}
ON_A_SPEC = {"design", "size", "solve", "sweep", "roc", "simulate", "sample", "decide", "monitor"}
GIVE_VERDICTS = {"decide", "monitor", "compare", "pvalue", "adjust", "bh"}
READ_ROWS = GIVE_VERDICTS | ESTIMATES
WHO_TAKES = {
    "--output": set(LEAVES),
    "--format": set(LEAVES) - {"example", "schema"},
    "--no-header": GIVE_VERDICTS | {"sweep", "roc", "sample"},
    "--exit-code": GIVE_VERDICTS,
    "--set": ON_A_SPEC | {"pvalue"},
    "--rule": ON_A_SPEC - {"sample"},
    "--vary": {"sweep", "roc"},
    "--alpha": {"peek", "compare", "pvalue", "adjust", "bh"},  # the others have it in their spec
    "--seed": {"simulate", "sample", "decide", "estimate mean"},
    "--plot": set(LEAVES) - {"example", "schema", "simulate", "sample", "decide", "pvalue", "estimate mean"},
    **dict.fromkeys(["--input", "--column", "--sheet", "--decimal", "--where"], READ_ROWS),
}
# These name the same kind of thing everywhere, but each command says what it does with it.
OWN_HELP = {
    "--alpha",
    "--by",
    "--column",
    "--exit-code",
    "--for",
    "--format",
    "--planned",
    "--power",
    "--seed",
    "--tail",
}
# A function returns its result, where a command prints or draws it.
OF_THE_COMMAND_ALONE = {
    "--input",
    "--output",
    "--format",
    "--no-header",
    "--plot",
    "--y",
    "--exit-code",
    "--explain",
    "--save",
}
# The function's method is bh by default, and the rules of roc are only marks in its plot.
UNLIKE = {"adjust": {"--method"}, "roc": {"--rule"}}


def uses_of_each_option():
    uses = defaultdict(list)
    for options in OPTIONS.values():
        for name, option in options.items():
            uses[name].append(option)
    return uses


@pytest.mark.parametrize("option", WHO_TAKES)
def test_an_option_is_wherever_it_has_a_meaning(option):
    assert {name for name in LEAVES if option in OPTIONS[name]} == WHO_TAKES[option]


def test_an_option_is_spelt_and_described_in_one_way():
    for name, uses in uses_of_each_option().items():
        assert len({(tuple(use.opts), use.metavar, use.is_flag) for use in uses}) == 1, name
        assert all(use.help.endswith(".") and ("Repeatable" in use.help) == use.multiple for use in uses), (
            name
        )
        if name not in OWN_HELP:
            assert len({use.help for use in uses}) == len({use.multiple for use in uses}), name


def test_shared_options_come_in_one_order():
    reading = ["--input", "--sheet", "--decimal", "--where"]
    order = ["--rule", "--set", *reading, "--plot", "--format", "--no-header", "--output", "--exit-code"]
    for name, options in OPTIONS.items():
        shared = [option for option in options if option in order]
        assert shared == sorted(shared, key=order.index), name


@pytest.mark.parametrize("command", LEAVES)
def test_each_option_is_an_argument_of_the_function_with_the_same_default(command):
    arguments = inspect.signature(FUNCTIONS[command]).parameters
    arguments = {f"--{name.rstrip('_').replace('_', '-')}": each for name, each in arguments.items()}
    for name in OPTIONS[command].keys() - OF_THE_COMMAND_ALONE - UNLIKE.get(command, set()):
        default = arguments[name].default
        default = None if default in ((), inspect.Parameter.empty) else default
        option = OPTIONS[command][name]
        assert str(None if option.required else option.default) == str(default), name


@pytest.mark.parametrize(
    "command",
    [
        "bh",
        "compare --against 0 --column p",
        "estimate mean",
        "estimate proportion --column y",
        "monitor s.yaml --column y",
    ],
)
def test_input_is_the_same_as_the_argument(shell, tmp_path, command):
    (tmp_path / "s.yaml").write_text("{h0: bernoulli(0.1), h1: bernoulli(0.9), alpha: 0.1, beta: 0.1}")
    rows = "y\n1\n1\n0\n" if "y" in command.split() else "p\n" + "0.1\n0.3\n" * 20
    (tmp_path / "t.csv").write_text(rows)
    named, by_option = (shell(f"hyptool {command} {file}") for file in ("t.csv", "--input t.csv"))
    assert (by_option.returncode, by_option.stdout) == (0, named.stdout)
    assert "found both 't.csv' and --input" in shell(f"hyptool {command} t.csv --input t.csv").stderr

"""Python users read of arguments, and users of the command line read of options."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import pytest

import hyptool
from hyptool.errors import argument, located, worded
from hyptool.report.text import with_options

PACKAGE = Path(hyptool.__file__).parent
MAY_SPELL_OPTIONS = {*(PACKAGE / "cli").rglob("*.py"), PACKAGE / "report" / "text.py"}
OPTION = re.compile(r"(?<![\w-])(--[a-z{]|-o\b)")
NORMALS = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}


def nodes(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.name, node


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def test_only_the_command_line_spells_options():
    found = list(nodes(set(PACKAGE.rglob("*.py")) - MAY_SPELL_OPTIONS))
    docstrings = {node.value for _, node in found if isinstance(node, ast.Expr)}
    texts = [(name, node.value) for name, node in found if is_text(node) and node not in docstrings]
    texts += [(name, ast.unparse(node)) for name, node in found if isinstance(node, ast.JoinedStr)]
    assert len(texts) > 1000
    assert [(name, text) for name, text in texts if OPTION.search(text)] == []


def test_templates_are_literal_and_name_real_arguments():
    functions = filter(inspect.isfunction, (getattr(hyptool, name) for name in hyptool.__all__))
    real = {name for function in functions for name in inspect.signature(function).parameters}
    named = set()
    for file, node in nodes(PACKAGE.rglob("*.py")):
        called = isinstance(node, ast.Call) and getattr(node.func, "id", None)
        if called == "worded":
            template, *values = node.args
            assert is_text(template), (file, node.lineno)
            assert len(re.findall(r"\{(?::[^{}]*)?\}", template.value)) == len(values), (file, node.lineno)
            named.update(re.findall(r"`(\w+)[^`]*`", template.value))
        elif called == "argument" and is_text(node.args[0]):
            named.add(node.args[0].value)
    assert "alpha" in named
    assert named <= real


@pytest.mark.parametrize(
    ("call", "in_python", "on_the_command_line"),
    [
        (lambda: hyptool.adjust([0.1], alpha=2), "alpha: found '2'", "--alpha: found '2'"),
        (lambda: hyptool.size(NORMALS, p_err=2), "p_err: found", "--p-err: found"),
        (lambda: hyptool.design(NORMALS, set={"h1.sd": -1}), "set, h1.sd: ", "--set, h1.sd: "),
        (lambda: hyptool.design(NORMALS, "mpa"), "rule: found", "--rule: found"),
        (lambda: hyptool.design(NORMALS, "map"), "set='priors.h1=0.05'", "--set priors.h1=0.05"),
        (lambda: hyptool.design(NORMALS, "given"), "set='reject=x >= 6'", "--set 'reject=x >= 6'"),
        (lambda: hyptool.pvalue(1, "normal(0, 1)"), "`tail` is needed", "--tail is needed"),
        (lambda: hyptool.pvalue(1, "normal(0, -1)", tail="two"), "null, h0", "--null, h0"),
        (lambda: hyptool.pvalue(1, "", tail="two"), "null: h0 is missing", "--null: h0 is missing"),
        (lambda: hyptool.adjust_files("a.csv", max_memory="x"), "max_memory: ", "--max-memory: "),
        (lambda: hyptool.peek(tail="two", final=True), "`planned=10000`", "--planned 10000"),
    ],
)
def test_an_error_has_both_wordings_even_after_pickling(call, in_python, on_the_command_line):
    with pytest.raises(hyptool.HyptoolError) as caught:
        call()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert in_python in str(error)
        assert "--" not in str(error)
        assert on_the_command_line in with_options(error.message)


def test_a_note_has_both_wordings():
    (note,) = hyptool.estimate_mean(range(1000), sd=1).notes
    assert note.endswith("Is `sd` too small?")
    assert with_options(note).endswith("Is --sd too small?")


@pytest.mark.parametrize("text", ["`alpha`", "--alpha", "{}", "{0} `"])
def test_a_users_text_is_never_taken_for_an_argument(text):
    with pytest.raises(hyptool.HyptoolError) as caught, located(text), located(argument("by")):
        raise hyptool.HyptoolError(worded("found {}. Use `header=False` or `output='FILE'`.", text))
    assert str(caught.value) == f"{text}: by: found {text}. Use `header=False` or `output='FILE'`."
    assert with_options(caught.value.message) == f"{text}: --by: found {text}. Use --no-header or -o FILE."

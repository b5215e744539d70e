"""What `import hyptool` offers."""

import inspect
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import hyptool


def types_in(annotation):
    """The members of a union, or a generic class with its arguments."""
    yield typing.get_origin(annotation) or annotation
    for argument in typing.get_args(annotation):
        yield from types_in(argument)


@pytest.mark.parametrize("name", hyptool.__all__)
def test_each_name_loads_and_a_function_returns_an_exported_type(name):
    exported = getattr(hyptool, name)
    assert exported.__name__ == name
    if inspect.isfunction(exported):
        public = {each: getattr(hyptool, each) for each in hyptool.__all__}
        for returned in types_in(typing.get_type_hints(exported, localns=public)["return"]):
            assert returned is not typing.Any or name == "schema"  # which is JSON
            if returned.__module__.startswith("hyptool"):
                assert getattr(hyptool, returned.__name__) is returned


@pytest.mark.parametrize("name", [name for name in hyptool.__all__ if name[0].isupper()])
def test_each_type_is_in_the_manual(name):
    manual = Path(__file__).parents[2] / "docs" / "scripts.md"
    assert f"{name}`" in manual.read_text(encoding="utf-8")


@pytest.mark.parametrize("spec", ["smoke", "defects", "double-sampling", "sensor"])
def test_a_simulation_holds_exported_types(spec):
    simulated = hyptool.simulate(Path(__file__).parents[2] / "specs" / f"{spec}.yaml", trials=50, seed=1)
    kind = type(simulated.designs[0])
    assert getattr(hyptool, kind.__name__) is kind


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, hyptool; print([name for name in ('numpy', 'typer') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

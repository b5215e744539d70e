"""What `import hyptool` offers."""

import inspect
import subprocess
import sys
import typing

import pytest

import hyptool


@pytest.mark.parametrize("name", hyptool.__all__)
def test_each_name_loads_and_a_function_returns_an_exported_type(name):
    exported = getattr(hyptool, name)
    assert exported.__name__ == name
    if inspect.isfunction(exported):
        returned = inspect.signature(exported).return_annotation
        returned = typing.get_origin(returned) or returned  # Designs, for Designs[Any]
        if returned.__module__.startswith("hyptool"):
            assert getattr(hyptool, returned.__name__) is returned


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, hyptool; print([name for name in ('numpy', 'typer') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

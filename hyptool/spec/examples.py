"""The example specs and tables that ship with hyptool."""

import re
from pathlib import Path


def example_files() -> dict[str, Path]:
    """A wheel holds specs/ inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    files = sorted(folder.iterdir(), key=lambda path: (path.suffix != ".yaml", path.name))
    return {path.name.removesuffix(".yaml"): path for path in files if path.suffix in (".yaml", ".csv")}


def titles() -> dict[str, str]:
    """What each example is."""
    return {name: _title(path.read_text("utf-8")) for name, path in example_files().items()}


def _title(text: str) -> str:
    named = re.search(r"^name: (.*)", text, re.MULTILINE)
    return named[1] if named else "A table with the columns " + text.partition("\n")[0].replace(",", ", ")

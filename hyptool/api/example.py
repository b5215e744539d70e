"""`hyptool.example`."""

import re
from pathlib import Path

from hyptool.errors import HyptoolError, choose_from, quoted


def _files() -> dict[str, Path]:
    """A wheel holds specs/ inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    files = sorted(folder.iterdir(), key=lambda path: (path.suffix != ".yaml", path.name))
    return {path.name.removesuffix(".yaml"): path for path in files if path.suffix in (".yaml", ".csv")}


def titles() -> dict[str, str]:
    """What each example is."""
    return {name: _title(path.read_text("utf-8")) for name, path in _files().items()}


def _title(text: str) -> str:
    named = re.search(r"^name: (.*)", text, re.MULTILINE)
    return named[1] if named else "A table with the columns " + text.partition("\n")[0].replace(",", ", ")


def example(name: str | None = None) -> str:
    """The text of a shipped spec or table; without a name, the list of them."""
    if name is None:
        listed = titles()
        width = max(map(len, listed))
        return "".join(f"{each:{width}}  {title}\n" for each, title in listed.items())
    files, wanted = _files(), name.lower().removesuffix(".yaml")
    if wanted not in files:
        raise HyptoolError(f"no example {quoted(name)}. {choose_from(wanted, files)}")
    return files[wanted].read_text("utf-8")

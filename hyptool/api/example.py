"""`hyptool.example`."""

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.spec.examples import example_files, titles


def example(name: str | None = None) -> str:
    """The text of a shipped spec or table; without a name, the list of them."""
    if name is None:
        listed = titles()
        width = max(map(len, listed))
        return "".join(f"{each:{width}}  {title}\n" for each, title in listed.items())
    files, wanted = example_files(), name.lower().removesuffix(".yaml")
    if wanted not in files:
        raise HyptoolError(f"no example {quoted(name)}. {choose_from(wanted, files)}")
    return files[wanted].read_text("utf-8")

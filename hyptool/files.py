"""Output files that are written whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hyptool.errors import HyptoolError


@contextmanager
def naming(target: Path | str) -> Iterator[None]:
    """A write that fails inside is refused under this name. A closed pipe is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise HyptoolError(f"cannot write {target}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, only when the block ends well."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with naming(path):
            if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
                with path.open("wb") as device:
                    yield device
                return
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def protect(inputs: Iterable[str | int], *outputs: Path | None, what: str = "an input") -> None:
    """Refuse outputs that would replace an input (a name or a descriptor), or each other."""
    taken = set()
    for path in (path for path in outputs if path and (path.is_file() or not path.exists())):
        if os.path.realpath(path) in taken:
            raise HyptoolError(f"{path} is named for two outputs. Give each its own file.")
        taken.add(os.path.realpath(path))
        if path.exists() and any(os.path.exists(name) and os.path.samefile(path, name) for name in inputs):
            raise HyptoolError(f"{path} is {what}, and would be overwritten. Name another output file.")


def protect_scores(files: Iterable[str], *outputs: Path | None) -> None:
    protect(files, *outputs, what="the file of scores")

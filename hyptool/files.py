"""Output files: written whole or not at all, and never at the cost of an input.

Within `guarding`, the readers tell `note_input` of each file that they open, and `replacing` refuses to
write over any of them. So a command is safe unless it says, with `allow_in_place`, that nothing is lost.
"""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO

from hyptool.errors import HyptoolError, worded

MOST_LINKS = 40  # as many as Linux follows
_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

Identity = tuple[int, int]  # a device and an inode, which all the names of a file share


@dataclass
class _Run:
    """The files of one command, or of one call of a public function."""

    inputs: dict[Identity, str] = field(default_factory=dict)  # and what a message calls each
    named: dict[str, Identity] = field(default_factory=dict)
    opened: dict[Identity, IO[bytes]] = field(default_factory=dict)
    outputs: dict[str, Path] = field(default_factory=dict)  # by canonical name
    in_place: set[str] = field(default_factory=set)  # outputs that keep all of the input they replace


_RUN: ContextVar[_Run | None] = ContextVar("run", default=None)


def _run() -> _Run:
    return _RUN.get() or _Run()


@contextmanager
def guarding() -> Iterator[None]:
    """No file that is read inside the block can be lost to one that is written there."""
    token = _RUN.set(_Run())
    try:
        yield
    finally:
        _RUN.reset(token)


def note_input(name: str, file: IO[bytes] | None = None, what: str = "an input") -> None:
    """Guard the open `file`, which may be stdin, or else the file of this name."""
    if identity := _identity(file.fileno() if file else name):
        run = _run()
        run.inputs.setdefault(identity, what)
        run.named[name] = identity
        if file:
            run.opened[identity] = file


def plan_output(path: Path | None) -> Path | None:
    """Refuse an output that cannot be written, before any work is done. Returns the path."""
    if path is None or str(path) == "-" or is_stream(path):
        return path
    _check_writable(path)
    outputs = _run().outputs
    if canonical(path) in outputs:
        raise HyptoolError(f"{path} is named for two outputs. Give each its own file.")
    outputs[canonical(path)] = path
    return path


def allow_in_place(output: Path, input_name: str, loss: str | None) -> None:
    """Let the output replace this input, unless a `loss` says what would be lost."""
    run = _run()
    if is_stream(output) or input_name not in run.named or run.named[input_name] != _identity(output):
        return
    if loss:
        raise HyptoolError(worded("{} is an input, and {}. Write the result elsewhere.", output, loss))
    run.in_place.add(canonical(output))


def check_outputs(*unplanned: Path) -> None:
    """Refuse if any output of the run would replace a file that has been read so far."""
    run = _run()
    for path in (*unplanned, *run.outputs.values()):
        identity = _identity(path)
        if identity in run.inputs and canonical(path) not in run.in_place:
            raise HyptoolError(
                f"{path} is {run.inputs[identity]}, and would be overwritten. Name another output file."
            )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its owner and mode, only when the block ends well."""
    if is_stream(path):
        check_outputs()
        descriptor = descriptor_of(path)  # opening its name again would empty a log that it appends to
        sys.stdout.flush()
        with (
            naming(path),
            open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream,
        ):
            yield stream
        return
    _check_writable(path)
    check_outputs(path)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with naming(path):
            with draft.open("xb") as file:
                copy_permissions(target, draft)
                yield file
            if (identity := _identity(target)) in _run().opened:
                _run().opened[identity].close()  # Windows cannot replace an open file
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def copy_permissions(original: Path, draft: Path) -> None:
    """Give the draft the mode of any original, and its owner as far as the system allows."""
    if not original.exists():
        return
    status = original.stat()
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)  # any member of the group may do this
            os.chown(draft, status.st_uid, -1)  # but only root may do this
    draft.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def naming(target: Path | str) -> Iterator[None]:
    """A write that fails inside is refused under this name. A closed pipe is no failure."""
    try:
        yield
    except OSError as error:
        if is_closed_pipe(error):
            raise BrokenPipeError from None
        raise HyptoolError(f"cannot write {target}: {error.strerror or error}.") from None


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return on_windows or isinstance(error, BrokenPipeError)


def is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or an open descriptor, which are written but never replaced."""
    if descriptor_of(path) is not None or os.path.normcase(path) == os.devnull:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def descriptor_of(path: Path) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3, or a link to one, stands for."""
    for _ in range(MOST_LINKS):
        name = path.as_posix()
        if name in _STREAMS:
            return _STREAMS[name]
        if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", name):
            return int(numbered[1])
        if not os.path.islink(path):
            break
        path = Path(os.path.abspath(path.parent / path.readlink()))
    return None


def canonical(path: Path) -> str:
    """The same text for two names of one place. By default, Windows and macOS ignore case."""
    name = os.path.realpath(path)
    return name.casefold() if sys.platform in ("win32", "darwin") else name


def _identity(file: Path | str | int) -> Identity | None:
    """None unless this is a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _check_writable(path: Path) -> None:
    """A rename would get round a file's mode, and root is not bound by it, so it is checked here."""
    if os.path.isdir(path):
        raise HyptoolError(f"cannot write {path}: it is a folder. Name a file.")
    if not os.path.isdir(path.parent):
        raise HyptoolError(f"cannot write {path}: there is no folder {path.parent}.")
    if os.path.exists(path) and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise HyptoolError(f"cannot write {path}: it is read-only. Name another output file.")

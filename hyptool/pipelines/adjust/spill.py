"""Arrays that wait in memory, or on disk in a folder that is gone afterwards whatever happens."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, worded
from hyptool.multiple.runs import Kept

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Held:
    """An array in memory. Once it is discarded, the next step can have its pages."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array, self._length = array, len(array)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice, /) -> NDArray[Any]:
        return self._array[part]

    def discard(self) -> None:
        vars(self).pop("_array", None)


@dataclass(frozen=True)
class Spilled:
    path: str
    dtype: np.dtype[Any]
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice, /) -> NDArray[Any]:
        start, stop, _ = part.indices(self.length)
        array = np.empty(stop - start, self.dtype)
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(start * array.itemsize)
            if file.readinto(array.view(np.uint8).data) == array.nbytes:
                return array
        raise HyptoolError(
            worded(
                "the temporary file {} is gone or cut short. Give a `temp_dir` that nothing else "
                "clears, and that every worker shares.",
                self.path,
            )
        )

    def discard(self) -> None:
        Path(self.path).unlink(missing_ok=True)


@dataclass
class SpillStore:
    """Keeps arrays: in memory while there is room, and then each in a new file, so a step can be repeated."""

    folder: Path
    room: float = 0

    def __call__(self, array: NDArray[Any]) -> Kept:
        self.room -= array.nbytes
        if self.room >= 0 or not len(array):
            return Held(array if len(array) else array.copy())  # an empty view would keep its base alive
        try:
            descriptor, path = tempfile.mkstemp(".array", dir=self.folder)
            with open(descriptor, "wb") as file:
                file.write(np.ascontiguousarray(array).view(np.uint8).data)
        except OSError as error:
            raise HyptoolError(
                worded(
                    "cannot write to {}: {}. Give a `temp_dir` that has room, and that every worker shares.",
                    self.folder.parent,
                    error.strerror,
                )
            ) from None
        return Spilled(path, array.dtype, len(array))


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    with ExitStack() as stack:
        with uninterrupted():
            try:
                folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).absolute()
            except OSError as error:
                raise HyptoolError(f"cannot write to {parent}: {error.strerror}.") from None
            stack.callback(_remove, folder)
        yield folder


def _remove(folder: Path) -> None:
    with uninterrupted():
        with suppress(OSError):  # under its new name, no step that is still running can add to it
            folder = folder.rename(folder.with_name(f"{folder.name}-done"))
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a hang-up take effect only when the block has ended."""
    numbers = STOPS if threading.current_thread() is threading.main_thread() else []
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught:  # each, since one may be ignored, as under nohup
            signal.raise_signal(number)

"""The files that a job writes: checked before it starts, and put in place together when it has ended well."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hyptool.errors import HyptoolError, argument, worded
from hyptool.files import canonical, copy_permissions
from hyptool.numerics.numbers import DECIMAL
from hyptool.pipelines.adjust.spill import scratch_folder, uninterrupted

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
STANDARD = Path("-")


def targets_of(inputs: Sequence[Path], output: Path | None, output_dir: Path | None) -> list[Path]:
    """Where each input goes in the output folder, if there is one."""
    if output_dir is None:
        if len(inputs) > 1:
            raise HyptoolError(
                worded("{} files give {} results. Add `output_dir='FOLDER'`.", len(inputs), len(inputs))
            )
        return []
    if output is not None:
        raise HyptoolError(
            worded("`output` names one file, and `output_dir` a folder for all. Drop one of them.")
        )
    if STANDARD in inputs:
        raise HyptoolError(
            worded("stdin has no name to take into `output_dir`. Name the files, or use `output`.")
        )
    names = [
        path.with_suffix(".csv").name if path.suffix.lower() in SPREADSHEETS else path.name for path in inputs
    ]
    for identities, problem in (
        (names, "would be written under the same name. Rename one"),
        ([canonical(path) for path in inputs], "are the same file, which would count twice. Drop one"),
    ):
        commonest, count = Counter(identities).most_common(1)[0]
        if count > 1:
            twins = [str(path) for path, own in zip(inputs, identities, strict=True) if own == commonest]
            raise HyptoolError(f"{twins[0]} and {twins[1]} {problem}.")
    for name in names:
        if (output_dir / name).is_dir():
            raise HyptoolError(
                worded("cannot write {}: it is a folder. Choose another `output_dir`.", output_dir / name)
            )
    return [output_dir / name for name in names]


def check_paths(inputs: Sequence[Path], output: Path | None) -> None:
    """A mistyped name should not come to light only after hours of work."""
    for path in inputs:
        if path != STANDARD and not os.path.exists(path):
            number = re.fullmatch(DECIMAL, str(path))
            fix = f" Pipe values in, one a line: printf '%s\\n' {path} ... | hyptool bh" if number else ""
            raise HyptoolError(f"cannot read {path}: No such file or directory.{fix}")
    if output is not None and output != STANDARD and os.path.isdir(output):
        raise HyptoolError(
            worded("cannot write {}: it is a folder. Name a file, or use `output_dir`.", output)
        )


@contextmanager
def staging(output_dir: Path) -> Iterator[Path]:
    """A folder for drafts inside the output folder, which is made if absent and unmade after a failure."""
    absent = [folder for folder in (output_dir, *output_dir.parents) if not folder.exists()]
    try:
        try:
            output_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise HyptoolError(
                worded(
                    "{}: cannot make the folder {}: {}.", argument("output_dir"), output_dir, error.strerror
                )
            ) from None
        with scratch_folder(output_dir, ".hyptool-") as folder:
            yield folder
    except BaseException:
        for folder in absent:
            with suppress(OSError):
                folder.rmdir()
        raise


def put_in_place(drafts: Sequence[Path], targets: Sequence[Path]) -> None:
    """All of them or, if one cannot be moved, none."""
    moves = []
    with uninterrupted():
        try:
            for draft, target in zip(drafts, targets, strict=True):
                copy_permissions(target, draft)
                if os.path.lexists(target):
                    moves.append((target.replace(draft.with_suffix(".old")), target))
                moves.append((draft.replace(target), draft))
        except OSError as error:
            for now, before in reversed(moves):
                now.replace(before)
            raise HyptoolError(f"cannot write {target}: {error.strerror}.") from None

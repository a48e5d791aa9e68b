"""Writing files whole or not at all, and never over a command's own inputs."""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from physdiff.errors import InvalidInputError

_NEW_FILE_MODE = 0o666  # before the umask
_protected: list[list[Path]] = []  # the inputs of each `protecting` block that is open


@contextlib.contextmanager
def protecting(inputs: Iterable[str | os.PathLike[str] | None]) -> Iterator[None]:
    """Inside, no thread of this process replaces one of these files through this module. None is skipped.

    To be refused before long work and not after it, call `check_replaceable` first:

        with files.protecting([options.init]):
            files.check_replaceable(weights_path)
            train()
    """
    paths = [Path(path).absolute() for path in inputs if path]
    _protected.append(paths)
    try:
        yield
    finally:
        _protected.remove(paths)


def check_replaceable(path: Path) -> None:
    """Raise if a file written at `path` would land on a folder or a protected input, however the path is spelt."""
    target = _real(path)
    if target.is_dir():
        raise InvalidInputError(f"{path}: is a folder")
    if any(_is_same_file(target, source) for inputs in _protected for source in inputs):
        raise InvalidInputError(f"{path}: is the input, which would be lost; choose another name")


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file, and any folders above it. If this is stopped midway, the file that was there is untouched."""
    check_replaceable(path)
    target = _real(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else _NEW_FILE_MODE
    partial = target.with_name(f".physdiff-{secrets.token_hex(6)}.part")
    try:
        _create(partial, data, mode)
        move_into_place(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def move_into_place(finished: Path, path: Path) -> None:
    """Rename a finished file to `path`, in one step. It takes on the permissions of the file that it replaces."""
    check_replaceable(path)
    target = _real(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # there is no such file yet, or the disk keeps no permissions
        shutil.copymode(target, finished)
    finished.replace(target)


def _real(path: Path) -> Path:
    """Where a file is really written: past symbolic links, and past a ".." that follows a folder not yet made."""
    return Path(os.path.realpath(path))


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except (OSError, ValueError):  # one is not there, or could not be
        return False


def _create(path: Path, data: bytes, mode: int) -> None:
    """Write a new file. On Linux it has no name until it is whole, so a killed process leaves nothing behind."""
    try:
        nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
        with os.fdopen(nameless, "wb") as file:
            _write_through(file, data)
            os.link(f"/proc/self/fd/{nameless}", path, src_dir_fd=nameless)  # the last makes it follow that link
    except (AttributeError, OSError):  # another system, or a disk that has no nameless files
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _write_through(file, data)


def _write_through(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())

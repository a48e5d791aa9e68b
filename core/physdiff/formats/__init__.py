"""Motion files. The extension picks the format; each format's module loads on first use."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.files import write_atomically
from physdiff.motion.clip import Motion

READABLE = ("npz", "bvh", "npy")
WRITABLE = ("npz", "bvh", "gif")
MAX_GIF_SECONDS = 60.0


@dataclass(frozen=True)
class Hints:
    """What a file may leave unsaid."""

    fps: float | None = None  # of a bare array of joints
    names: Mapping[str, str] = field(default_factory=dict)  # our joint names to a BVH rig's


def extension(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.removeprefix(".").lower()


def check_writable(name: str, kind: str, seconds: float = 0.0) -> None:
    """`name` is the field or file to blame."""
    if kind not in WRITABLE:
        raise InvalidInputError(f"{name}: cannot write {kind[:20]!r}; the formats are {', '.join(WRITABLE)}")
    if kind == "gif" and seconds > MAX_GIF_SECONDS:
        raise InvalidInputError(f"{name}: a GIF holds at most {MAX_GIF_SECONDS:g} s, not {seconds:g}")


def encode(motion: Motion, kind: str) -> bytes:
    return importlib.import_module(f"{__name__}.{kind}").write(motion)


def save(motion: Motion, path: str | os.PathLike[str]) -> None:
    check_writable(str(path), extension(path), motion.seconds)
    write_atomically(Path(path), encode(motion, extension(path)))


def load_all(path: str | os.PathLike[str], hints: Hints | None = None) -> list[Motion]:
    """Every motion in a file."""
    with blaming(path):
        if (kind := extension(path)) not in READABLE:
            raise InvalidInputError(f"cannot read {kind!r}; the formats are {', '.join(READABLE)}")
        return importlib.import_module(f"{__name__}.{kind}").read(read_bytes(Path(path)), hints or Hints())


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Errors raised inside start with the path."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"is larger than {limits.MAX_FILE_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise InvalidInputError(str(error.strerror).lower()) from None
    if not data or data.isspace():
        raise InvalidInputError("is empty")
    return data

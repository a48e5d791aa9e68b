"""Motion files. The extension picks the format; each format's module loads on first use."""

import contextlib
import importlib
import importlib.util
import os
import shutil
import warnings
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.files import write_atomically
from physdiff.formats import clip_names, clip_notes, records, sidecar
from physdiff.motion import checks
from physdiff.motion.clip import Motion
from physdiff.motion.report import Recipe
from physdiff.motion.storage import Hints as Hints

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

_USD = ("usd", "usda", "usdc", "usdz")
# The module that reads each format. Those that hold a skeleton are read by the layer above, which knows rigs.
_READERS = {
    "npz": "physdiff.formats.npz",
    "bvh": "physdiff.rigs.bvh",
    "npy": "physdiff.formats.npy",
    "glb": "physdiff.rigs.glb",
    "vrm": "physdiff.rigs.glb",
    "fbx": "physdiff.rigs.fbx",
}
READABLE = tuple(_READERS)
RIGS = ("bvh", "glb", "vrm", "fbx")
WRITABLE = ("npz", "amass", "npy", "bvh", "glb", *_USD, "fbx", "gif", "mp4", "html")
ROOTS = ("hips", "bone", "in-place")  # where a file has the travel: on the hips, on a root bone, or nowhere
ROOTED = ("bvh", "glb", "fbx", *_USD)  # the formats that have that choice
MANY_CLIPS = ("glb", "fbx")
UNITS = {"cm": 0.01, "m": 1.0, "mm": 0.001, "in": 0.0254}  # a BVH file's, in metres
MAX_GIF_SECONDS, MAX_MP4_SECONDS = 60.0, 600.0

_LONGEST = {"gif": ("a GIF", MAX_GIF_SECONDS), "mp4": ("an MP4", MAX_MP4_SECONDS)}
_EXTRAS = dict.fromkeys(_USD, ("usd", "pxr")) | {"mp4": ("video", "av")}  # each with the module that it brings


def extension(path: str | os.PathLike[str]) -> str:
    """The format that a file's name stands for."""
    if Path(path).name.lower().endswith(suffix("amass")):
        return "amass"
    return Path(path).suffix.removeprefix(".").lower()


def suffix(kind: str) -> str:
    return ".amass.npz" if kind == "amass" else f".{kind}"


def numbered(path: Path, number: str) -> Path:
    """Such as shot_00.amass.npz."""
    stem = path.name[: -len(suffix(extension(path)))] if path.suffix else path.name
    return path.with_name(f"{stem}_{number}{path.name.removeprefix(stem)}")


def units_for(path: Path, units: str | None) -> str:
    """Of several files, only those in BVH have a choice."""
    return (units or "") if extension(path) == "bvh" else ""


def root_for(path: Path, root: str | None) -> str:
    """Of several files, only those with a skeleton for games have a choice."""
    return root if root and extension(path) in ROOTED else "hips"


def blender() -> str | None:
    return shutil.which(os.environ.get("PHYSDIFF_BLENDER") or "blender")


def _lacks(kind: str) -> str:
    if kind in _EXTRAS and not importlib.util.find_spec(_EXTRAS[kind][1]):
        return f'the {_EXTRAS[kind][0]} extra; in PhysDiff\'s folder, run pip install ".[{_EXTRAS[kind][0]}]"'
    if kind == "fbx" and not blender():
        return "Blender; put `blender` on the PATH or name the program in PHYSDIFF_BLENDER, or write .glb"
    return ""


def available() -> list[str]:
    """The formats that can be written with what is installed."""
    return [kind for kind in WRITABLE if not _lacks(kind)]


def check_writable(name: str, kind: str, seconds: float = 0.0, units: str = "", root: str = "hips") -> None:
    """`name` is the field or file to blame."""
    if kind not in WRITABLE:
        raise InvalidInputError(f"{name}: cannot write {kind[:20]!r}; the formats are {', '.join(WRITABLE)}")
    if units and units not in UNITS:
        raise InvalidInputError(f"{name}: the units must be one of {', '.join(UNITS)}, not {units[:20]!r}")
    if units and kind != "bvh":
        raise InvalidInputError(f"{name}: only BVH has a choice of units, not {kind}")
    check_root(name, kind, root)
    if kind in _LONGEST and seconds > _LONGEST[kind][1]:
        raise InvalidInputError(f"{name}: {_LONGEST[kind][0]} holds at most {_LONGEST[kind][1]:g} s, not {seconds:g}")
    if lacking := _lacks(kind):
        raise InvalidInputError(f"{name}: writing {kind} needs {lacking}")


def check_root(name: str, kind: str, root: str) -> None:
    if root and root not in ROOTS:
        raise InvalidInputError(f"{name}: the root must be one of {', '.join(ROOTS)}, not {root!r:.24}")
    if root in ROOTS[1:] and kind not in ROOTED:
        raise InvalidInputError(f"{name}: only BVH, GLB, FBX and USD have a choice of root, not {kind}")


def check_clips(name: str, kind: str, names: Collection[str], root: str = "hips") -> None:
    """Refuse a file of clips with these names that cannot be written. `name` is the field or file to blame."""
    if kind not in MANY_CLIPS:
        raise InvalidInputError(f"{name}: only GLB and FBX hold named clips, not {kind[:20]!r}")
    check_writable(name, kind, root=root)
    clip_names.check(name, names, kind)


def writer(kind: str) -> ModuleType:
    """The module that writes a format."""
    return importlib.import_module(f"{__name__}.{'usd' if kind in _USD else kind}")


def encode(motion: Motion, kind: str, units: str = "", root: str = "hips", name: str = "") -> bytes:
    """A file's bytes. `name` is the clip's, unless it was read from an animation with a name of its own."""
    check_writable("file_format", kind, motion.seconds, units, root)
    write, root, name = writer(kind).write, root or "hips", clip_names.of(motion, name)
    if kind == "bvh":
        return write(motion, units, root)
    if kind in _USD:
        return write(motion, kind, root, name)
    if kind == "html":
        return write(motion, name)
    return write(motion, root, name) if kind in MANY_CLIPS else write(motion)


def save(motion: Motion, path: str | os.PathLike[str], units: str = "", root: str = "hips") -> None:
    kind = extension(path)
    check_writable(str(path), kind, motion.seconds, units, root)
    with blaming(path):
        data = encode(motion, kind, units, root, Path(path).stem)
    write_atomically(Path(path), data)
    if kind == "bvh":  # it has no room for anything but the movement
        sidecar.update(Path(path), data, motion, root or "hips")


def encode_clips(clips: Mapping[str, Motion], kind: str, root: str = "hips") -> bytes:
    """The bytes of the file that `save_clips` writes."""
    check_clips("file_format", kind, clips, root)
    return writer(kind).write_clips(clips, root or "hips")


def save_clips(
    path: str | os.PathLike[str],
    clips: Mapping[str, Motion],
    *,
    character: "Character | None" = None,
    root: str = "hips",
) -> None:
    """Write one GLB or FBX file of named clips, whole or not at all.

    Args:
        character: who plays them. Without one, they must all be on one rig, or all on none, which gives the mannequin
            with the first clip's bones.
        root: as in `Motion.save`.
    """
    kind = extension(path)
    check_clips(str(path), kind, clips, root)
    with blaming(path):
        if character:
            clips = {name: character.retarget(motion) for name, motion in clips.items()}
        data = encode_clips(clips, kind, root)
    write_atomically(Path(path), data)


def load_all(path: str | os.PathLike[str], hints: Hints | None = None) -> list[Motion]:
    """Every motion in a file."""
    with blaming(path):
        kind = extension(path)
        _reader(kind)  # an unknown format is refused before the file is opened
        data = read_bytes(Path(path))
        notes = sidecar.notes_of(Path(path), data) if kind == "bvh" else None
        return [clip_notes.restored(motion, notes) for motion in decode(data, kind, hints)]


def decode(data: bytes, kind: str, hints: Hints | None = None) -> list[Motion]:
    """Every motion in a file's bytes."""
    with np.errstate(all="ignore"):  # absurd numbers are refused for what they add up to
        return _reader(kind).read(not_empty(data), hints or Hints())


def _reader(kind: str) -> ModuleType:
    if _container(kind) not in _READERS:
        raise InvalidInputError(f"cannot read {kind[:20]!r}; the formats are {', '.join(READABLE)}")
    return importlib.import_module(_READERS[_container(kind)])


def _container(kind: str) -> str:
    """AMASS is one use of NumPy's .npz."""
    return "npz" if kind == "amass" else kind


def frame_rate(stated: float | None, hints: Hints) -> float:
    """The rate to read a file at: the one that the user gives, or else the one that it states."""
    if hints.fps is None:
        if stated is None:
            raise InvalidInputError("states no frame rate", remedy="fps")
        return checks.tidy_fps(stated)
    fps = checks.fps(hints.fps)
    if stated is not None and not np.isclose(stated, fps, rtol=1e-3):
        warnings.warn(f"the file states {stated:g} fps, and is read at the {fps:g} given", stacklevel=2)
    return fps


def read_recipe(path: str | os.PathLike[str]) -> Recipe | None:
    """How the motion in a file that PhysDiff wrote was made, if the file says."""
    with blaming(path):
        if (kind := extension(path)) not in WRITABLE:
            raise InvalidInputError(f"cannot read {kind!r}; the formats are {', '.join(WRITABLE)}")
        if kind in _EXTRAS and (lacking := _lacks(kind)):
            raise InvalidInputError(f"reading {kind} needs {lacking}")
        data = read_bytes(Path(path))
        with records.reading():
            found = sidecar.records_of(Path(path), data) if kind == "bvh" else writer(_container(kind)).records_in(data)
            return records.recipe(found["recipe"]) if "recipe" in found else None


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Errors raised inside start with the path."""
    try:
        yield
    except InvalidInputError as error:
        raise error.about(path) from None


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"is larger than {limits.MAX_FILE_BYTES >> 20} MiB")
        return not_empty(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(str(error.strerror).lower()) from None


def not_empty(data: bytes) -> bytes:
    if not data or data.isspace():
        raise InvalidInputError("is empty")
    return data

"""The clips and characters that the page has opened. Takes are rebuilt on them, so each is kept, once."""

import contextlib
import functools
import hashlib
import re
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from physdiff import files, formats, limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.rigs.character import Character
from physdiff_client.studio import naming
from physdiff_client.studio.fields import Fields
from physdiff_client.summary import clip_name

_KEY = re.compile(r"[0-9a-f]{16}/[^./\\:\0][^/\\:\0]*")  # a digest of the bytes, and the file's name
_CATCHING_WARNINGS = threading.Lock()
_REMEMBERED = 2  # files of each kind that stay read

Names = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class ClipFile:
    """What was read from a file of motions."""

    motions: dict[str, Motion]  # by names that all differ
    notes: list[str]  # the reader's warnings


class Uploads:
    def __init__(self, root: Path) -> None:
        self._root = root / "files"

    def add(self, name: str, data: bytes) -> str:
        """Keep a file, and return its key. The name only gives the format; nothing else on this machine is opened."""
        suffix = Path(name).suffix.lower()
        if suffix.removeprefix(".") not in formats.READABLE:
            raise InvalidInputError(f"cannot read {suffix[:20]!r}; the formats are {', '.join(formats.READABLE)}")
        digest = hashlib.sha256(formats.not_empty(data)).hexdigest()[:16]
        key = f"{digest}/{naming.file_stem(Path(name).stem)}{suffix}"
        files.write_atomically(self._root / key, data)
        return key

    def clip_file(self, form: Fields) -> ClipFile:
        """Return the motions in a form's `clip`, read with its `fps`, `up` and `names`."""
        hints = form.number("fps"), form.text("up"), tuple(form.joint_names("names").items())
        with _blaming("clip", fps="fps", up="up", names="names"):
            return _read_clip_file(self._path(form.text("clip")), *hints)

    def clip(self, form: Fields) -> Motion:
        """Return the one of them that the form names as its `motion`."""
        motions = self.clip_file(form).motions
        if (name := form.text("motion")) not in motions:
            raise form.error("motion", f"the file has no motion {name[:60]!r}")
        limits.check_length("clip", motions[name].frames, motions[name].seconds)
        return motions[name]

    def clip_title(self, form: Fields) -> str:
        """Return what to call that motion: by its file if it is alone there, and otherwise by its own name."""
        stem, name = Path(form.text("clip")).stem, form.text("motion")
        if len(self.clip_file(form).motions) == 1:
            return stem
        return name if clip_name(self.clip(form)) else f"{stem}, {name.lower()}"

    def character(self, form: Fields) -> Character | None:
        """Return a form's `character`, if it has one, read with its `character_names`."""
        if not (key := form.text("character")):
            return None
        names = tuple(form.joint_names("character_names").items())
        with _blaming("character", names="character_names"):
            return _read_character(self._path(key), names)

    def _path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):
            raise InvalidInputError("choose a file")
        if not (self._root / key).is_file():
            raise InvalidInputError(f"{Path(key).name} is no longer in {self._root}; open it again")
        return self._root / key


@contextlib.contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Warnings that are raised inside are added to `notes`, for the page to show."""
    with _CATCHING_WARNINGS, warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    notes += [str(warning.message) for warning in caught or ()]


@functools.lru_cache(_REMEMBERED)
def _read_clip_file(path: Path, fps: float | None, up: str, names: Names) -> ClipFile:
    notes: list[str] = []
    with warnings_into(notes):
        hints = formats.Hints(fps, dict(names), up=up)
        motions = formats.decode(formats.read_bytes(path), formats.extension(path), hints)
    labels = [clip_name(motion).strip() or f"Motion {number}" for number, motion in enumerate(motions, 1)]
    return ClipFile(dict(zip(naming.distinct(labels), motions, strict=True)), notes)


@functools.lru_cache(_REMEMBERED)
def _read_character(path: Path, names: Names) -> Character:
    return Character.from_bytes(formats.read_bytes(path), formats.extension(path), dict(names))


@contextlib.contextmanager
def _blaming(file_field: str, **hint_fields: str) -> Iterator[None]:
    """A reader's error is put on the field for the hint that is wrong or missing, or else on the file's."""
    try:
        yield
    except InvalidInputError as error:
        if error.field in hint_fields:
            raise InvalidInputError(error.reason, hint_fields[error.field], choices=error.choices) from None
        if error.remedy in hint_fields:
            raise InvalidInputError(str(error), hint_fields[error.remedy], remedy=error.remedy) from None
        raise InvalidInputError(str(error), file_field, choices=error.choices) from None

"""The folder that keeps the takes. docs/studio.md describes it.

A take is written under a hidden name, and renamed when it is whole. Its name is new, and each later change is one
rename too, so several studios can share a folder with no lock. Nothing is ever erased: a deleted take is moved aside.
"""

import contextlib
import json
import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from physdiff import files, formats
from physdiff.errors import InvalidInputError, as_damage
from physdiff.motion import checks
from physdiff.motion.clip import Motion
from physdiff_client.studio import naming
from physdiff_client.studio.fields import Fields

FORMAT_VERSION = 1
MOTION, NO_PHYSICS = "motion.npz", "no-physics.npz"
_RECORD = "take.json"
_ID = re.compile(r"[^./\\:\0][^/\\:\0]{0,199}")  # any folder that is not hidden, since users copy and rename them


@dataclass(frozen=True)
class Take:
    """What take.json says."""

    id: str  # its folder's name
    name: str
    made: str  # in ISO 8601
    starred: bool
    form: str  # the one that made it: "text" or "clip"
    settings: Fields  # what was typed there
    prompt: str  # empty for a clean-up
    seed: str  # as text, since JavaScript would round a large one; empty for a clean-up
    seconds: float
    status: str
    first_frame: int  # of a clean-up: where it starts in its clip, which for a cycle need not be at 0


class Folder:
    def __init__(self, root: Path) -> None:
        self.root, self._takes, self._trash = root, root / "takes", root / "trash"
        self._changing = threading.Lock()  # a click on a star may also end a renaming
        try:
            self._takes.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInputError(f"cannot keep takes in {root}: {str(error.strerror).lower()}") from None

    def add(
        self, motion: Motion, name: str, form: str, settings: Fields, clip: Motion | None = None, first_frame: int = 0
    ) -> str:
        """Keep a new take, and return its id. A clean-up has the `clip` that it was made from, frame for frame."""
        assert motion.report
        now = datetime.now(UTC)
        take_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
        record = {
            "format_version": FORMAT_VERSION,
            "name": name,
            "made": now.isoformat(timespec="microseconds"),
            "starred": False,
            "form": form,
            "seed": str(motion.recipe.seed) if motion.recipe else "",
            "seconds": motion.seconds,
            "status": motion.report.status,
            "first_frame": first_frame,
            "settings": settings.values,
        }
        partial = self._takes / f".{take_id}.part"
        try:
            files.write_atomically(partial / MOTION, formats.encode(motion, "npz"))
            if clip:
                files.write_atomically(partial / NO_PHYSICS, formats.encode(clip, "npz"))
            _write_record(partial, record)
            partial.rename(self._takes / take_id)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return take_id

    def all(self) -> tuple[list[Take], list[str]]:
        """Return the takes, newest first, and why each that cannot be read is left out."""
        takes, faults = [], []
        for path in sorted(self._takes.glob("[!.]*/")):
            try:
                takes.append(self.take(path.name))
            except InvalidInputError as error:
                if path.exists():  # or another studio has just deleted it
                    faults.append(str(error))
        return sorted(takes, key=lambda take: take.made, reverse=True), faults

    def take(self, take_id: str) -> Take:
        record = self._record(take_id)
        with _reading(self._takes / take_id / _RECORD):
            fields = Fields(record)
            texts = {name: fields.text(name) for name in ("name", "made", "form", "seed", "status")}
            return Take(
                take_id,
                starred=bool(record["starred"]),
                settings=Fields(record["settings"]),
                seconds=float(checks.finite("seconds", record["seconds"], ())),
                prompt=naming.of_prompts(Fields(record["settings"])),
                first_frame=int(record["first_frame"]),
                **texts,
            )

    def change(self, take_id: str, **changes: object) -> None:
        """Replace some entries of a take's record, and keep the rest."""
        with self._changing:
            _write_record(self._existing(take_id), self._record(take_id) | changes)

    def has(self, take_id: str, file: str) -> bool:
        return (self._existing(take_id) / file).exists()

    def load(self, take_id: str, file: str) -> Motion:
        return Motion.load(self._existing(take_id) / file)

    def save(self, take_id: str, file: str, motion: Motion) -> None:
        data = formats.encode(motion, "npz")
        files.write_atomically(self._existing(take_id) / file, data)

    def delete(self, take_id: str) -> None:
        self._trash.mkdir(exist_ok=True)
        self._existing(take_id).rename(self._trash / take_id)

    def restore(self, take_id: str) -> None:
        _inside(self._trash, take_id).rename(self._takes / take_id)

    def _existing(self, take_id: str) -> Path:
        return _inside(self._takes, take_id)

    def _record(self, take_id: str) -> dict[str, Any]:
        path = self._existing(take_id) / _RECORD
        with _reading(path):
            record = json.loads(formats.read_bytes(path))
            if (version := record["format_version"]) > FORMAT_VERSION:
                reads = f"this release reads up to {FORMAT_VERSION}"
                raise InvalidInputError(f"has format version {version}, and {reads}; upgrade PhysDiff")
            return record


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Errors raised inside name the file, and what is wrong with it."""
    with formats.blaming(path), as_damage(lambda error: f"is damaged ({str(error)[:100]})"):
        yield


def _inside(parent: Path, take_id: str) -> Path:
    if not (_ID.fullmatch(take_id) and (parent / take_id).is_dir()):
        raise InvalidInputError(f"the take is no longer in {parent}")
    return parent / take_id


def _write_record(take_folder: Path, record: dict[str, Any]) -> None:
    files.write_atomically(take_folder / _RECORD, json.dumps(record, indent=1).encode())

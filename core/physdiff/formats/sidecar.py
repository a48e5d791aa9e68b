"""FILE.json: the records of a FILE that has no room for them. It names the digest of the file that it describes."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

from physdiff.files import write_atomically
from physdiff.formats import clip_names, clip_notes, records
from physdiff.motion.clip import Motion

_DIGEST = "physdiff_file_sha256"


def update(path: Path, data: bytes, motion: Motion, root: str) -> None:
    """Write the sidecar of a file that now holds `data`. With nothing to note, remove any older sidecar."""
    beside = _beside(path)
    has_notes = motion.recipe or motion.loop or motion.scene or root != "hips"
    if not beside.exists() or _is_ours(beside):
        if has_notes:
            notes = clip_notes.of(motion, root, clip_names.of(motion, path.stem)) | records.with_feet(motion)
            write_atomically(beside, json.dumps({_DIGEST: _digest(data)} | notes).encode())
        else:
            beside.unlink(missing_ok=True)
    elif has_notes:
        warnings.warn(f"{beside} is not PhysDiff's and is left as it is, so the records are not saved", stacklevel=4)


def records_of(path: Path, data: bytes) -> dict[str, Any]:
    text = _read(_beside(path))
    return json.loads(text) if text and _digest(data).encode() in text else {}


def notes_of(path: Path, data: bytes) -> Any:
    """Its records, for reading the file itself, which a damaged sidecar must not prevent."""
    try:
        return records_of(path, data)
    except (ValueError, RecursionError):
        warnings.warn(f"{_beside(path)} is damaged, and is ignored", stacklevel=4)
        return None


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _digest(data: bytes) -> str:
    """A file's digest, which survives Git's changes to line ends."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _is_ours(path: Path) -> bool:
    try:
        return _DIGEST in json.loads(_read(path)).keys()  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError):
        return False

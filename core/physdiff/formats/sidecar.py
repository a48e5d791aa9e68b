"""FILE.json: the records of a FILE that has no room for them. It names the digest of the file that it describes."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

from physdiff.files import write_atomically
from physdiff.formats import records
from physdiff.motion.clip import Motion

_DIGEST = "physdiff_file_sha256"


def update(path: Path, data: bytes, motion: Motion) -> None:
    """Write the sidecar of a file that now holds `data`. For a motion with no recipe, remove any older sidecar."""
    beside = _beside(path)
    if not beside.exists() or _is_ours(beside):
        if motion.recipe:
            write_atomically(beside, json.dumps({_DIGEST: _digest(data)} | records.with_feet(motion)).encode())
        else:
            beside.unlink(missing_ok=True)
    elif motion.recipe:
        warnings.warn(f"{beside} is not PhysDiff's and is left as it is, so the recipe is not saved", stacklevel=4)


def records_of(path: Path, data: bytes) -> dict[str, Any]:
    text = _read(_beside(path))
    return json.loads(text) if _digest(data).encode() in text else {}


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

"""FBX, which Blender makes from the GLB."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from physdiff import formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.formats import glb, records
from physdiff.motion.clip import Motion

_TIMEOUT_S = 900


def write(motion: Motion) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, notes, result = (Path(folder, f"motion.{kind}") for kind in ("glb", "json", "fbx"))
        source.write_bytes(glb.write(motion))
        notes.write_text(json.dumps({records.KEY: records.with_feet(motion)}))
        script = Path(__file__).with_name("in_blender.py")
        options = "--background", "--factory-startup", "--python-exit-code", "1", "--python", script
        try:
            command = [*map(str, (formats.blender(), *options, "--", source, notes, result))]
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise PhysDiffError(f"Blender did not finish the FBX file in {_TIMEOUT_S} s") from None
        if run.returncode or not result.exists():
            lines = (run.stdout + run.stderr).decode(errors="replace").splitlines()
            cause = next(
                (line for line in reversed(lines) if re.match(r"\w+Error: ", line)), f"exit status {run.returncode}"
            )
            raise PhysDiffError(f"Blender could not write the FBX file ({cause[:200]})")
        return result.read_bytes()


def records_in(data: bytes) -> dict[str, Any]:
    if not data.startswith(b"Kaydara FBX Binary"):
        raise InvalidInputError("is not a binary FBX file")
    return records.in_text(data)  # text is stored as it is

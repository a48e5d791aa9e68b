"""FBX, by way of GLB: ufbx reads it, and Blender writes it."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from physdiff import formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.formats import clip_names, glb, records
from physdiff.formats.glb import container
from physdiff.motion.clip import Motion

REFUSED = 3  # the exit status with which `with_ufbx` gives a reason in place of a file
LEFT_OUT = "physdiff_left_out"  # its list, in the GLB file, of what it could not carry over

_TIMEOUT_S, _READING_TIMEOUT_S = 900, 300


def to_glb(data: bytes) -> bytes:
    """A GLB file with an FBX file's nodes, meshes, skins, materials and takes."""
    if not importlib.util.find_spec("ufbx"):
        raise InvalidInputError('reading fbx needs the fbx extra; in PhysDiff\'s folder, run pip install ".[fbx]"')
    command = [sys.executable, "-P", "-m", f"{__name__}.with_ufbx"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        run = subprocess.run(command, input=data, capture_output=True, env=environment, timeout=_READING_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise InvalidInputError(f"could not be read in {_READING_TIMEOUT_S} s") from None
    if run.returncode:
        cause = run.stdout.decode(errors="replace") if run.returncode == REFUSED else f"exit status {run.returncode}"
        raise InvalidInputError(f"is truncated, or not a valid FBX file ({' '.join(cause.split())[:120]})")
    if left_out := container.parse(run.stdout).tree["asset"]["extras"][LEFT_OUT]:
        warnings.warn(f"what is saved on this FBX character lacks its {' and its '.join(left_out)}", stacklevel=2)
    return run.stdout


def write(motion: Motion, root: str = "hips", name: str = clip_names.UNNAMED) -> bytes:
    return _converted(glb.with_clips({clip_names.tidied(name): motion}, root), records.with_feet(motion))


def write_clips(clips: Mapping[str, Motion], root: str) -> bytes:
    """A take for each clip. The file has one frame rate, which is the highest of theirs."""
    fps = max(motion.fps for motion in clips.values())
    file = glb.with_clips({name: records.at_rate(motion, fps) for name, motion in clips.items()}, root)
    return _converted(file, {"fps": fps})


def _converted(file: container.Glb, own_records: dict[str, Any]) -> bytes:
    """What Blender makes of a GLB file. Each animation's notes are filed by its name, under "clips" in the records."""
    clips = {}
    for number, animation in enumerate(file.tree["animations"]):
        clips[animation["name"]] = animation.pop("extras")[records.KEY]
        animation["name"] = str(number)
    file.tree["animations"].reverse()  # Blender stacks them from the last, and writes its takes in that order
    with tempfile.TemporaryDirectory() as folder:
        source, notes, result = (Path(folder, f"motion.{kind}") for kind in ("glb", "json", "fbx"))
        source.write_bytes(file.to_bytes())
        notes.write_text(json.dumps({records.KEY: own_records | {"clips": clips}}))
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

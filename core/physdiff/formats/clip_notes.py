"""What a file notes of each clip, beside its movement: for a game, and so that it reads back as the same motion."""

import json
import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import clip_names, records
from physdiff.motion import checks, root_motion, scene
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import interpolate_straight

_CLOSED_RADIANS = 0.02  # the most that a joint's first and last rotations differ in a loop
_SAME_TRAVEL_M = 0.01


def of(motion: Motion, root: str, name: str) -> dict[str, Any]:
    """A clip's notes, as JSON data. Its speed is the motion's own, even if the file has it in place."""
    notes = {
        "name": name,
        "fps": motion.fps,
        "frames": motion.frames,
        "root": root,
        "loop": motion.loop,
        "speed": motion.speed,
        "velocity": motion.velocity.tolist(),
        "events": records.events(motion),
        "scene": [asdict(box) for box in motion.scene],
    }
    if root == "in-place":  # what was taken out of each frame: x, y, z, and the turn about Y in radians
        path = root_motion.path(motion, root)
        headings = np.unwrap(2 * np.arctan2(path.rotations[:, 1], path.rotations[:, 3]))
        notes["travel"] = np.column_stack([path.positions, headings]).round(6).tolist()
    return notes


def own_name(name_in_file: str, notes: Any) -> str:
    """A clip's name, without any mark of a loop that PhysDiff added."""
    noted = notes.get("name") if isinstance(notes, dict) else None
    is_ours = isinstance(noted, str) and clip_names.in_file(noted, loop=True) == name_in_file
    return str(noted) if is_ours else name_in_file


def restored(motion: Motion, notes: Any) -> Motion:
    """A motion that was read from a file, with the travel, the scene and the loop that the file notes.

    Another program may have changed the animation and kept the notes, so they count only where they still fit it.
    """
    if not isinstance(notes, dict) or "root" not in notes:
        return motion
    try:
        with records.reading():
            whole = _travelling(motion, notes) if "travel" in notes else motion
            if whole is None:
                return motion
            boxes = scene.from_json(json.dumps(notes["scene"]))
            return replace(whole, scene=boxes, loop=bool(notes["loop"]) and _closes(motion))
    except InvalidInputError:
        warnings.warn("its notes of a loop, a scene and travel are damaged, and are ignored", stacklevel=2)
        return motion


def _travelling(motion: Motion, notes: dict[str, Any]) -> Motion | None:
    """A clip in place, back on the path that was taken out of it. None if it is no longer that clip."""
    travel = checks.finite("travel", notes["travel"], (None, 4))
    seconds = (len(travel) - 1) / checks.fps(notes["fps"])
    if motion.frames != len(travel) and abs(seconds * motion.fps - (motion.frames - 1)) > 1:
        return None
    travel = interpolate_straight(travel, np.linspace(0, len(travel) - 1, motion.frames))
    turns, rotations = quat.about(quat.Y, travel[:, 3]), motion.rotations.copy()
    rotations[:, sk.PELVIS] = quat.multiply(turns, rotations[:, sk.PELVIS])
    root = travel[:, :3] + quat.rotate(turns, motion.root)
    missed = root[-1] - root[0] - seconds * checks.finite("velocity", notes["velocity"], (3,))
    return replace(motion, root=root, rotations=rotations) if np.abs(missed).max() < _SAME_TRAVEL_M else None


def _closes(motion: Motion) -> bool:
    gaps = quat.to_rotvec(quat.relative(motion.rotations[0, 1:], motion.rotations[-1, 1:]))
    return bool(quat.norm(gaps).max() < _CLOSED_RADIANS)

"""What the page shows of a file before any take is made with it."""

from pathlib import PurePosixPath
from typing import Any

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.render.player import playback
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.takes import Takes


def motions(takes: Takes, form: Fields) -> dict[str, Any]:
    """Return the names and lengths of the motions in the form's file, and its reader's warnings."""
    file = takes.uploads.clip_file(form)
    listed = [{"name": name, "seconds": motion.seconds} for name, motion in file.motions.items()]
    return {"motions": listed, "note": "; ".join(file.notes)}


def of_clip(takes: Takes, form: Fields) -> dict[str, Any]:
    """Return the player's data for the form's clip, as it was read."""
    return {"panes": [playback.of(takes.uploads.clip(form), takes.uploads.clip_title(form))]}


def of_character(takes: Takes, form: Fields) -> dict[str, Any]:
    """Return the player's data for the form's character, or the mannequin: doing the take `id`, or else standing."""
    character = takes.uploads.character(form)
    name = PurePosixPath(form.text("character")).name or "Mannequin"
    motion = _standing()
    if take_id := form.text("id"):
        take = takes.folder.take(take_id)
        motion, name = takes.motion(take), f"{take.name}, on {name}"
    return {"panes": [playback.of(character.retarget(motion) if character else motion, name)]}


def _standing() -> Motion:
    """A T-pose with its soles on the floor."""
    pose = Motion(np.zeros((2, 3)), np.tile(quat.IDENTITY, (2, sk.JOINTS, 1)))
    return pose.moved((0, -surface.lowest(*surface.posed(pose))[0], 0))

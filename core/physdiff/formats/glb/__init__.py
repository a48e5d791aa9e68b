"""Binary glTF: the mannequin, or the character that the motion wears. `physdiff.rigs.glb` reads it."""

from typing import Any

from physdiff.formats import records
from physdiff.formats.glb import container, standard
from physdiff.motion.clip import Motion


def write(motion: Motion) -> bytes:
    if motion.source and motion.source.rig.kind == "glb":
        glb = motion.source.rig.pose(motion)
    else:
        glb = standard.from_motion(motion)
    others = glb.scene.get("extras")
    glb.scene["extras"] = (others if isinstance(others, dict) else {}) | {records.KEY: records.with_feet(motion)}
    return glb.to_bytes()


def records_in(data: bytes) -> dict[str, Any]:
    return container.parse(data).scene.get("extras", {}).get(records.KEY, {})

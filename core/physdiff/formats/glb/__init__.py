"""Binary glTF: the mannequin, or the character that the motion wears."""

from typing import Any

from physdiff.formats import records
from physdiff.formats.glb import container, standard
from physdiff.motion.clip import Motion


def write(motion: Motion) -> bytes:
    glb = standard.from_motion(motion)
    glb.scene["extras"] = {records.KEY: records.with_feet(motion)}
    return glb.to_bytes()


def records_in(data: bytes) -> dict[str, Any]:
    return container.parse(data).scene.get("extras", {}).get(records.KEY, {})

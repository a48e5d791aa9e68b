"""Binary glTF: the mannequin, or the character that the motion wears."""

from typing import Any

from physdiff.formats import records
from physdiff.formats.glb import container, standard
from physdiff.formats.glb.puppet import GlbPuppet
from physdiff.motion.clip import Motion


def write(motion: Motion) -> bytes:
    worn = isinstance(motion.source, GlbPuppet) and motion.source.fits(motion)
    glb = motion.source.pose(motion) if worn else standard.from_motion(motion)
    others = glb.scene.get("extras")
    glb.scene["extras"] = (others if isinstance(others, dict) else {}) | {records.KEY: records.with_feet(motion)}
    return glb.to_bytes()


def records_in(data: bytes) -> dict[str, Any]:
    return container.parse(data).scene.get("extras", {}).get(records.KEY, {})

"""BVH: the user's rig that a motion is on, or else a HumanIK one. `physdiff.rigs.bvh` reads it."""

from physdiff.formats import UNITS
from physdiff.formats.bvh import humanik, syntax
from physdiff.motion.clip import Motion


def write(motion: Motion, units: str = "") -> bytes:
    if motion.source and motion.source.rig.kind == "bvh":
        bvh, unit = motion.source.rig.pose(motion)
    else:
        bvh, unit = humanik.from_motion(motion), UNITS["cm"]
    return syntax.unparse(bvh.scaled(unit / UNITS[units]) if units else bvh)

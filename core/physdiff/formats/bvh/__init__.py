"""BVH: the user's rig that a motion is on, or else a HumanIK one. `physdiff.rigs.bvh` reads it."""

from physdiff.formats import UNITS
from physdiff.formats.bvh import humanik, root_bone, syntax
from physdiff.formats.rooting import Placing
from physdiff.motion.clip import Motion


def write(motion: Motion, units: str = "", root: str = "hips") -> bytes:
    if motion.source and motion.source.rig.kind == "bvh":
        bvh, placing = motion.source.rig.pose(motion)
    else:
        bvh, placing = humanik.from_motion(motion), Placing((0,), UNITS["cm"])
    if root != "hips":
        bvh = root_bone.rooted(bvh, placing, motion, root)
    return syntax.unparse(bvh.scaled(placing.unit / UNITS[units]) if units else bvh)

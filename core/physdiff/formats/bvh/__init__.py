"""BVH: any humanoid rig in, and the same rig or a HumanIK one out."""

from physdiff.formats import UNITS, Hints
from physdiff.formats.bvh import humanik, syntax
from physdiff.formats.bvh.puppet import BvhPuppet
from physdiff.formats.bvh.rig import Rig
from physdiff.motion.clip import Motion


def read(data: bytes, hints: Hints) -> list[Motion]:
    return [Rig(syntax.parse(data), hints.names).motion()]


def write(motion: Motion, units: str = "") -> bytes:
    if isinstance(rig := motion.source, Rig | BvhPuppet) and rig.fits(motion):
        bvh, unit = rig.pose(motion), rig.unit
    else:
        bvh, unit = humanik.from_motion(motion), UNITS["cm"]
    return syntax.unparse(bvh.scaled(unit / UNITS[units]) if units else bvh)

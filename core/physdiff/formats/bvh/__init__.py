"""BVH: any humanoid rig in, and the same rig or a HumanIK one out."""

from physdiff.formats import Hints
from physdiff.formats.bvh import humanik, syntax
from physdiff.formats.bvh.rig import Rig
from physdiff.motion.clip import Motion


def read(data: bytes, hints: Hints) -> list[Motion]:
    return [Rig(syntax.parse(data), hints.names).motion()]


def write(motion: Motion) -> bytes:
    own_rig = isinstance(motion.source, Rig) and motion.source.fits(motion)
    return syntax.unparse(motion.source.pose(motion) if own_rig else humanik.from_motion(motion))

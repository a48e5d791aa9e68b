"""An FBX file as motions. It is read as the GLB file that holds the same."""

from physdiff.formats import Hints, fbx
from physdiff.motion.clip import Motion
from physdiff.rigs import glb


def read(data: bytes, hints: Hints) -> list[Motion]:
    return glb.read(fbx.to_glb(data), hints)

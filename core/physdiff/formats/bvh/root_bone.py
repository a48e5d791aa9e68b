"""Root motion in BVH: on the rig's own root, or on one that is added."""

from dataclasses import replace

import numpy as np

from physdiff.formats import rooting
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.motion.clip import Motion

_CHANNELS = ("Xposition", "Yposition", "Zposition", "Yrotation", "Zrotation", "Xrotation")


def rooted(bvh: Bvh, placing: rooting.Placing, motion: Motion, root: str) -> Bvh:
    """The file with `root` "bone" or "in-place"."""
    bone = next(iter(rooting.possible_roots(bvh, placing, motion)), None)
    if bone is None and root == "bone":
        bvh, bone = _under_new_root(bvh), 0
        placing = replace(placing, tops=tuple(top + 1 for top in placing.tops))
    rest = replace(bvh, values=np.zeros_like(bvh.values[:1]))
    tracks = rooting.rooted(bvh, rest, bone, placing, motion, root)
    return bvh.replaced(tracks.rotations, tracks.translations)


def _under_new_root(bvh: Bvh) -> Bvh:
    root = Node(rooting.new_name(node.name for node in bvh.nodes), -1, np.zeros(3), _CHANNELS)
    nodes = [replace(node, parent=node.parent + 1, column=node.column + len(_CHANNELS)) for node in bvh.nodes]
    return replace(bvh, nodes=[root, *nodes], values=np.pad(bvh.values, ((0, 0), (len(_CHANNELS), 0))))

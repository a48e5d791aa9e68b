"""Moves a body's travel from its hips to a root bone, or takes it out, in any file's tree of nodes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from physdiff.formats.hierarchy import Hierarchy, Tracks
from physdiff.motion import quaternion as quat
from physdiff.motion import root_motion
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

_ON_THE_FLOOR_M = 0.02
_BELOW_THE_HIPS = 0.5  # in legs: a bone that is this far from the pelvis at rest is at the feet
_STILL = 1e-6


@dataclass(frozen=True)
class Placing:
    """Where a body is in a file."""

    tops: tuple[int, ...]  # the pelvis, and then each node that the file has apart from it, but that goes with the body
    unit: float = 1.0  # metres in one of the file's
    to_ours: np.ndarray = field(default_factory=lambda: quat.IDENTITY)  # the rotation from the file's world to Y up


def possible_roots(tree: Hierarchy, placing: Placing, motion: Motion) -> list[int]:
    """The nodes from the top of the tree down, while they are at the feet and the whole body hangs from them."""
    lineage = tree.lineage(placing.tops[0])
    positions, _ = tree.at(np.zeros(1)).world(lineage[-1:])
    found = []
    for depth, node in enumerate(lineage[:-1]):
        height = quat.rotate(placing.to_ours, positions[node][0])[1] * placing.unit
        drop = max(np.linalg.norm(tree.nodes[below].offset) for below in lineage[depth + 1 :]) * placing.unit
        is_at_feet = abs(height) < _ON_THE_FLOOR_M or drop > _BELOW_THE_HIPS * sk.leg_length(motion.offsets)
        if not (is_at_feet and all(node in tree.lineage(top) for top in placing.tops)):
            break
        found.append(node)
    return found


def new_name(taken: Iterable[str]) -> str:
    """For a root bone that is added to a rig."""
    return "PhysDiffRoot" if "root" in {name.lower() for name in taken} else "Root"


def rooted(tree: Hierarchy, rest: Hierarchy, bone: int | None, placing: Placing, motion: Motion, root: str) -> Tracks:
    """A tree that is posed as the motion is, with its travel on a root bone or taken out.

    Args:
        rest: the same nodes at rest, where the bone's ancestors are put.
        bone: the root bone. It may be None if `root` is "in-place".
        root: "bone" or "in-place".
    """
    path = root_motion.path(motion, root).in_frame(quat.inverse(placing.to_ours), 1 / placing.unit)
    carried = _carried(tree, bone, placing)
    places, turns = tree.world(carried)
    positions, rotations = {}, {}
    for node in carried:
        world = places[node], turns[node]
        positions[node], rotations[node] = world if root == "bone" else path.seen_from(*world)
    if bone is not None:
        rest_places, rest_turns = rest.world([bone])
        for node in rest.lineage(bone):
            positions[node], rotations[node] = rest_places[node], rest_turns[node]
        if root == "bone":
            positions[bone], rotations[bone] = path.positions, quat.multiply(path.rotations, rest_turns[bone])
    tracks = tree.posed(tree.frames, rotations, positions)
    body = {node for top in carried for node in (top, *tree.descendants(top))}
    return tracks.closed(body) if motion.loop else tracks


def _carried(tree: Hierarchy, bone: int | None, placing: Placing) -> list[int]:
    """The highest nodes below the root bone that travel. One that is still in the world just rides on the root."""
    above = [] if bone is None else tree.lineage(bone)
    beside = [] if bone is None else tree.children[bone]  # props and IK targets, as well as the body
    nodes = [node for node in tree.with_ancestors([*placing.tops, *beside]) if node not in above]
    places, turns = tree.world(nodes)
    moving = {node for node in nodes if max(np.ptp(each[node], axis=0).max() for each in (places, turns)) > _STILL}
    moving |= set(placing.tops)
    return [node for node in nodes if node in moving and moving.isdisjoint(tree.lineage(node)[:-1])]

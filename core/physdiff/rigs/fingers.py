"""How far a rig's hands are closed."""

from collections.abc import Sequence

import numpy as np

from physdiff.formats.bvh.tree import Bvh
from physdiff.motion import quaternion as quat

_FIST_RADIANS = 1.4  # the mean bend of a finger's joints in a fist


def closure(tree: Bvh, wrists: Sequence[int]) -> np.ndarray | None:
    """(frames, 2), from 0 for a flat hand to 1 for a fist. None unless both hands have fingers."""
    hands = [_fingers(tree, wrist) for wrist in wrists]
    if not all(hands):
        return None
    positions, _ = tree.world(finger[-1] for fingers in hands for finger in fingers)
    bends = [np.mean([_mean_bend(finger, positions) for finger in fingers], axis=0) for fingers in hands]
    return np.clip(np.column_stack(bends) / _FIST_RADIANS, 0, 1)


def _fingers(tree: Bvh, wrist: int) -> list[list[int]]:
    """The nodes from the palm to the tip of each finger that has two joints or more. The thumb is left out."""
    parents = {node.parent for node in tree.nodes}
    lineages = [tree.lineage(index) for index in range(wrist + 1, len(tree.nodes)) if index not in parents]
    chains = [lineage[lineage.index(wrist) :] for lineage in lineages if wrist in lineage]
    return [
        chain[-5:]  # without a metacarpal
        for chain in chains
        if len(chain) >= 4 and not any("thumb" in tree.nodes[index].name.lower() for index in chain)
    ]


def _mean_bend(finger: list[int], positions: dict[int, np.ndarray]) -> np.ndarray:
    """(frames,) radians. It is read from positions, which mean the same in any rest pose."""
    bones = quat.unit(np.diff([positions[node] for node in finger], axis=0))
    return np.arccos(np.clip(quat.dot(bones[:-1], bones[1:])[..., 0], -1, 1)).mean(axis=0)

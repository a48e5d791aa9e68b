"""Spreads a wrist's twist along the forearm, as a real arm does. A skin that takes it all at the wrist pinches."""

import re

import numpy as np

from physdiff.formats.hierarchy import ByNode, Hierarchy
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

_TWIST_BONE = re.compile("twist|roll|捩", re.IGNORECASE)
_FOREARM_SHARE = 0.5  # of a forearm without twist bones: its elbow and its wrist then take half each
_LEAST_SHARE = 0.25  # of a twist bone that starts at the elbow
_FULL_TWIST = 2.2  # radians; from here to a half turn, where its direction flips, less and less is shared


def _twist(motion: Motion, wrist: int) -> np.ndarray:
    """(frames,): the radians by which a hand is turned about its forearm."""
    local = motion.rotations[:, wrist]
    local = np.where(local[:, 3:] < 0, -local, local)
    angle = 2 * np.arctan2(local[:, :3] @ quat.unit(motion.offsets[wrist]), local[:, 3])
    return angle * np.clip((np.pi - np.abs(angle)) / (np.pi - _FULL_TWIST), 0, 1)


def twisted(tree: Hierarchy, named: dict[int, int], motion: Motion) -> ByNode:
    """World rotations for the twist bones, or else the forearms, of a rig that is posed as the motion is."""
    result = {}
    for elbow_joint, wrist_joint in zip(sk.ELBOWS, sk.WRISTS, strict=True):
        elbow, wrist = named[elbow_joint], named[wrist_joint]
        if not tree.can_turn(wrist):
            continue
        hand, arm = {wrist, *tree.descendants(wrist)}, tree.lineage(wrist)
        bones = [
            node
            for node in tree.descendants(elbow)
            if node not in hand and tree.can_turn(node) and (node in arm or _TWIST_BONE.search(tree.nodes[node].name))
        ]
        positions, rotations = tree.world([wrist, *bones])
        forearm = positions[wrist] - positions[elbow]
        shares = {}
        for node in bones:
            along = (positions[node] - positions[elbow])[0] @ forearm[0] / (forearm[0] @ forearm[0])
            shares[node] = np.clip(along, _LEAST_SHARE, 1)
        for node, share in (shares or {elbow: _FOREARM_SHARE}).items():
            turn = quat.about(quat.unit(forearm), share * _twist(motion, wrist_joint))
            result[node] = quat.multiply(turn, rotations[node])
    return result

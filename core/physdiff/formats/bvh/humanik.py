"""The BVH that PhysDiff writes by default: Y up, centimetres, T-pose at zero rotation, HumanIK's names."""

import numpy as np

from physdiff.formats.bvh.tree import Bvh, Node, euler_curves
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

NAMES = (
    "Hips", "LeftUpLeg", "RightUpLeg", "Spine", "LeftLeg", "RightLeg", "Spine1", "LeftFoot", "RightFoot", "Spine2",
    "LeftToeBase", "RightToeBase", "Neck", "LeftShoulder", "RightShoulder", "Head", "LeftArm", "RightArm",
    "LeftForeArm", "RightForeArm", "LeftHand", "RightHand",
)  # fmt: skip
MANNEQUIN_NAMES = NAMES + tuple(
    f"{side}Hand{finger}{joint}"
    for side in ("Left", "Right")
    for finger in ("Thumb", "Index", "Middle", "Ring", "Pinky")
    for joint in (1, 2, 3)
)
_TIPS_CM = {sk.HEAD: 18 * quat.Y, 10: 5 * quat.Z, 11: 5 * quat.Z, 20: 10 * quat.X, 21: -10 * quat.X}


def _order(joint: int) -> str:
    """The middle angle is the one that gimbal-locks at 90°, so it goes to the axis that turns least."""
    if joint == sk.PELVIS or joint in sk.ELBOWS:
        return "YXZ" if joint in sk.ELBOWS else "YZX"
    return "ZYX" if joint in sk.SHOULDERS else "XZY"


def from_motion(motion: Motion) -> Bvh:
    nodes: list[Node] = []
    columns = [100 * motion.root]

    def add(joint: int, parent: int) -> None:
        channels = tuple(f"{axis}rotation" for axis in _order(joint))
        if joint == sk.PELVIS:
            nodes.append(Node(NAMES[joint], parent, np.zeros(3), ("Xposition", "Yposition", "Zposition", *channels)))
        else:
            nodes.append(Node(NAMES[joint], parent, 100 * motion.offsets[joint], channels, 3 * len(columns)))
        columns.append(euler_curves(motion.rotations[:, joint], _order(joint)))
        index = len(nodes) - 1
        for child in np.flatnonzero(joint == sk.PARENTS).tolist():
            add(child, index)
        if joint in _TIPS_CM:
            nodes.append(Node("", index, _TIPS_CM[joint] * sk.size(motion.offsets)))

    add(sk.PELVIS, -1)
    return Bvh(nodes, np.hstack(columns), 1 / motion.fps)

"""Other models' joints as our 22. Each layout is told by its number of joints."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk

_SMPL_COUNTS = (22, 24, 45, 52, 55, 127, 144)  # SMPL, SMPL+H and SMPL-X, with or without landmarks: ours come first
# Kimodo's SOMA skeletons: where each of our joints is among theirs.
_SOMA = {
    30: [0, 22, 26, 1, 23, 27, 2, 24, 28, 3, 25, 29, 4, 10, 16, 6, 11, 17, 12, 18, 13, 19],
    77: [0, 67, 72, 1, 68, 73, 2, 69, 74, 3, 70, 75, 4, 11, 39, 6, 12, 40, 13, 41, 14, 42],
}
_LIMBS = sk.HIPS + sk.KNEES + sk.ANKLES + sk.SHOULDERS + sk.ELBOWS + sk.WRISTS
_HUMAN36M_LIMBS = [4, 1, 5, 2, 6, 3, 11, 14, 12, 15, 13, 16]
_COCO_LIMBS = [11, 12, 13, 14, 15, 16, 5, 6, 7, 8, 9, 10]
_HUMAN36M_HEAD, _COCO_EARS = [9, 10], [3, 4]
_PLANTED_M, _LIFTED_M = 0.02, 0.08  # an ankle's height above its lowest, where its foot is flat and where it hangs
_REST = sk.positions(np.zeros(3), np.tile(quat.IDENTITY, (sk.JOINTS, 1)), sk.OFFSETS)

COUNTS = sorted((17, *_SMPL_COUNTS, *_SOMA))


def has_toes(count: int) -> bool:
    return count != 17


def as_ours(joints: np.ndarray) -> np.ndarray:
    """(frames, 22, 3) from (frames, one of COUNTS, 3). Toes that a layout lacks are left at the ankles."""
    count = joints.shape[1]
    if count in _SMPL_COUNTS:
        return joints[:, : sk.JOINTS]
    return joints[:, _SOMA[count]] if count in _SOMA else _from_17(joints)


def _from_17(given: np.ndarray) -> np.ndarray:
    """From Human3.6M's joints or COCO's. The trunk is the default one, stretched between the hips and the shoulders."""

    def distance(a: int, b: int) -> float:
        return float(np.median(quat.norm(given[:, a] - given[:, b])))

    is_coco = distance(1, 2) < distance(11, 12) and distance(2, 3) < distance(11, 13) / 2  # the first five are a face
    joints = np.empty((len(given), sk.JOINTS, 3))
    joints[:, _LIMBS] = given[:, _COCO_LIMBS if is_coco else _HUMAN36M_LIMBS]
    joints[:, sk.FEET] = joints[:, sk.ANKLES]

    hips, shoulders = joints[:, sk.HIPS].mean(axis=1), joints[:, sk.SHOULDERS].mean(axis=1)
    rest_hips, rest_trunk = _REST[sk.HIPS].mean(axis=0), _REST[sk.SHOULDERS].mean(axis=0) - _REST[sk.HIPS].mean(axis=0)
    stretch = quat.norm(shoulders - hips) / np.linalg.norm(rest_trunk)
    lower, upper = (
        quat.align(rest_trunk, shoulders - hips, quat.X, joints[:, left] - joints[:, right])
        for left, right in (sk.HIPS, sk.SHOULDERS)
    )
    for joint in sk.PELVIS, *sk.SPINE, sk.NECK, *sk.COLLARS:
        turn = lower if joint in (sk.PELVIS, sk.SPINE1) else upper
        joints[:, joint] = hips + stretch * quat.rotate(turn, _REST[joint] - rest_hips)
    towards_head = given[:, _COCO_EARS if is_coco else _HUMAN36M_HEAD].mean(axis=1) - joints[:, sk.NECK]
    joints[:, sk.HEAD] = joints[:, sk.NECK] + stretch * np.linalg.norm(sk.OFFSETS[sk.HEAD]) * quat.unit(towards_head)
    return joints


def guessed_toes(joints: np.ndarray) -> np.ndarray:
    """(frames, 2, 3) for joints with Y up that have none. A low foot is flat, and a lifted one square to its shin."""
    size = sk.size(np.median(quat.norm(joints - joints[:, sk.PARENTS]), axis=0))
    shins = quat.unit(joints[:, sk.KNEES] - joints[:, sk.ANKLES])
    heights = joints[:, sk.ANKLES, 1:2] - np.percentile(joints[:, sk.ANKLES, 1], 10)
    planted = np.clip((_LIFTED_M - heights / size) / (_LIFTED_M - _PLANTED_M), 0, 1) * (shins[..., 1:2] > 0.5)
    up = shins + planted * (quat.Y - shins)
    left = joints[:, sk.HIPS[0], None] - joints[:, sk.HIPS[1], None]
    return joints[:, sk.ANKLES] + quat.rotate(quat.align(quat.Y, up, quat.X, left), size * sk.OFFSETS[sk.FEET])

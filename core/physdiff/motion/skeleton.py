"""SMPL's first 22 joints: T-pose at zero rotation, facing +Z, +X to the body's left."""

import numpy as np

from physdiff.motion import quaternion as quat

NAMES = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
JOINTS = len(NAMES)
PARENTS = np.array([-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19])

PELVIS, SPINE1, SPINE2, CHEST, NECK, HEAD = 0, 3, 6, 9, 12, 15
SPINE = [SPINE1, SPINE2, CHEST]
# Pairs are (left, right).
HIPS, KNEES, ANKLES, FEET = [1, 2], [4, 5], [7, 8], [10, 11]
COLLARS, SHOULDERS, ELBOWS, WRISTS = [13, 14], [16, 17], [18, 19], [20, 21]
LEAVES = [HEAD, *WRISTS, *FEET]

# What a denoiser can be given as known, a frame at a time: the path, the lower body and the upper body.
PATH, LOWER, UPPER = range(3)
PARTS = np.where(np.isin(range(JOINTS), [PELVIS, *HIPS, *KNEES, *ANKLES, *FEET]), LOWER, UPPER)

# Knees and elbows bend about these axes, by a positive angle.
KNEE_AXES = np.array([quat.X, quat.X])
ELBOW_AXES = np.array([-quat.Y, quat.Y])
HINGE_RANGE = (-0.15, 2.7)  # radians

MIRRORED = np.array([0, 2, 1, 3, 5, 4, 6, 8, 7, 9, 11, 10, 12, 14, 13, 15, 17, 16, 19, 18, 21, 20])

_LEFT_OFFSETS_MM = {
    1: (69, -91, -6), 3: (0, 109, -27), 4: (36, -379, -7), 6: (0, 135, 1), 7: (-15, -398, -43),
    9: (0, 53, 25), 10: (26, -52, 121), 12: (0, 214, -43), 13: (80, 120, -36), 15: (0, 65, 51),
    16: (93, 31, -9), 18: (257, -13, -24), 20: (252, 8, -3),
}  # fmt: skip
OFFSETS = np.zeros((JOINTS, 3))
for _joint, _offset in _LEFT_OFFSETS_MM.items():
    OFFSETS[MIRRORED[_joint]] = np.multiply(_offset, (-1, 1, 1)) / 1000
    OFFSETS[_joint] = np.divide(_offset, 1000)
OFFSETS.flags.writeable = False

# _CHAIN[j, k] is 1 where k is j or one of its ancestors.
_CHAIN = np.eye(JOINTS)
for _joint in range(1, JOINTS):
    _CHAIN[_joint] += _CHAIN[PARENTS[_joint]]
_DEPTHS = _CHAIN.sum(axis=1)
_GENERATIONS = [np.flatnonzero(depth == _DEPTHS) for depth in range(2, int(_DEPTHS.max()) + 1)]


def world_from_local(local: np.ndarray) -> np.ndarray:
    """World rotations (..., 22, 4) from rotations relative to each parent."""
    world = local.copy()
    for joints in _GENERATIONS:
        world[..., joints, :] = quat.multiply(world[..., PARENTS[joints], :], local[..., joints, :])
    return world


def local_from_world(world: np.ndarray) -> np.ndarray:
    local = world.copy()
    local[..., 1:, :] = quat.relative(world[..., PARENTS[1:], :], world[..., 1:, :])
    return local


def positions(root: np.ndarray, world: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Joint positions (..., 22, 3) from the pelvis's position and the world rotations."""
    bones = quat.rotate(world[..., PARENTS[1:], :], offsets[1:])
    return root[..., None, :] + _CHAIN[:, 1:] @ bones


def length(offsets: np.ndarray, joints: list[int]) -> float:
    """The summed length of the bones that end at `joints`."""
    return float(quat.norm(offsets[joints]).sum())


def leg_length(offsets: np.ndarray) -> float:
    return length(offsets, KNEES + ANKLES) / 2


def size(offsets: np.ndarray) -> float:
    """A body's height relative to the default one, which stands about 1.7 m tall."""
    trunk = [*SPINE, NECK]
    return (leg_length(offsets) + length(offsets, trunk)) / (leg_length(OFFSETS) + length(OFFSETS, trunk))

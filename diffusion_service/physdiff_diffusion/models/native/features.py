"""The denoiser's view of a motion: one row per frame, the same wherever the body stands and faces.

Decoding uses the path, the height and the rotations, so a trip to physics and back needs no IK and loses only
the starting place and heading. The limb columns repeat the pose in the terms that feet and hands are judged in.
"""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import heading

FPS = 20.0

TURN, STEP, HEIGHT = 0, slice(1, 3), 3  # to the next frame: radians about Y, metres in X and Z; metres
PELVIS = slice(4, 10)  # the pelvis's X and Y axes
ROTATIONS = slice(10, 73)  # rotation vectors of joints 1 to 21
LIMBS = slice(73, 85)  # positions of ankles and wrists
ANKLE_STEPS = slice(85, 89)  # in X and Z
COLUMNS = 89

# The part of the body that each column belongs to.
GROUPS = np.full(COLUMNS, sk.LOWER)
GROUPS[:HEIGHT] = sk.PATH
GROUPS[ROTATIONS] = np.repeat(sk.PARTS[1:], 3)
GROUPS[LIMBS][6:] = sk.UPPER


def _steps(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=0)
    return np.concatenate([steps, steps[-1:]])


def encode(motion: Motion) -> np.ndarray:
    """(frames, COLUMNS), from a motion at FPS on the default skeleton."""
    angle = heading(motion)
    to_heading = quat.about(quat.Y, -angle)[:, None]
    pelvis = quat.multiply(to_heading, motion.rotations[:, :1])
    limbs = motion.joints[:, sk.ANKLES + sk.WRISTS] - motion.root[:, None] * (1, 0, 1)
    steps = quat.rotate(to_heading, _steps(motion.joints[:, [sk.PELVIS, *sk.ANKLES]]))[..., [0, 2]]
    parts = (
        _steps(angle),
        steps[:, 0],
        motion.root[:, 1],
        quat.rotate(pelvis, np.array([quat.X, quat.Y])),
        quat.to_rotvec(motion.rotations[:, 1:]),
        quat.rotate(to_heading, limbs),
        steps[:, 1:],
    )
    return np.hstack([part.reshape(motion.frames, -1) for part in parts], dtype=np.float32)


def decode(features: np.ndarray) -> Motion:
    """The motion at FPS, starting over the origin and facing +Z."""
    features = features.astype(np.float64)
    from_heading = quat.about(quat.Y, np.cumsum(features[:, TURN]) - features[:, TURN])
    steps = quat.rotate(from_heading, np.insert(features[:, STEP], 1, 0, axis=1))
    root = np.cumsum(steps, axis=0) - steps
    root[:, 1] = features[:, HEIGHT]
    across, up = np.split(features[:, PELVIS], 2, axis=1)
    pelvis = quat.multiply(from_heading, quat.align(quat.Y, up, quat.X, across))
    joints = quat.from_rotvec(features[:, ROTATIONS].reshape(len(features), -1, 3))
    return Motion(root, np.concatenate([pelvis[:, None], joints], axis=1), FPS)

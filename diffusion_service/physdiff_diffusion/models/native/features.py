"""The denoiser's view of a motion: one row per frame, the same wherever the body stands and faces.

Decoding uses the path, the height and the rotations, so a trip to physics and back needs no IK and loses only
the starting place and heading. The limb columns repeat the pose in the terms that feet and hands are judged in.
"""

import numpy as np

from physdiff.motion import known
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import heading

FPS = 30.0

TURN, STEP, HEIGHT = 0, slice(1, 3), 3  # to the next frame: radians about Y, metres in X and Z; metres
PELVIS = slice(4, 10)  # the pelvis's X and Y axes
ROTATIONS = slice(10, 73)  # rotation vectors of joints 1 to 21
LIMBS = slice(73, 85)  # positions of ankles and wrists
ANKLE_STEPS = slice(85, 89)  # in X and Z
HANDS = slice(89, 91)  # their closure
RISE = 91  # of the floor to the next frame, in metres. HEIGHT is above that floor, and decoding takes it as level.
COLUMNS = 92
RELAXED_HAND = 0.3  # the closure where a motion does not give one

# The part that each column belongs to, as far as known frames go.
PARTS = np.full(COLUMNS, sk.LOWER)
PARTS[TURN], PARTS[STEP], PARTS[HEIGHT], PARTS[RISE] = known.FACING, sk.PATH, known.HEIGHT, known.FLOOR
PARTS[ROTATIONS] = np.repeat(sk.PARTS[1:], 3)
PARTS[LIMBS][6:] = PARTS[HANDS] = sk.UPPER


def frames(seconds: float) -> int:
    return round(seconds * FPS)


def _steps(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=0)
    return np.concatenate([steps, steps[-1:]])


def encode(motion: Motion) -> np.ndarray:
    """(frames, COLUMNS), at the rate of a motion that is on the default skeleton."""
    angle = heading(motion)
    to_heading = quat.about(quat.Y, -angle)[:, None]
    pelvis = quat.multiply(to_heading, motion.rotations[:, :1])
    limbs = motion.joints[:, sk.ANKLES + sk.WRISTS] - motion.root[:, None] * (1, 0, 1)
    steps = quat.rotate(to_heading, _steps(motion.joints[:, [sk.PELVIS, *sk.ANKLES]]))[..., [0, 2]]
    hands = np.full((motion.frames, 2), RELAXED_HAND) if motion.hands is None else motion.hands
    parts = (
        _steps(angle),
        steps[:, 0],
        motion.root[:, 1],
        quat.rotate(pelvis, np.array([quat.X, quat.Y])),
        quat.to_rotvec(motion.rotations[:, 1:]),
        quat.rotate(to_heading, limbs),
        steps[:, 1:],
        hands,
        np.zeros(motion.frames),
    )
    return np.hstack([part.reshape(motion.frames, -1) for part in parts], dtype=np.float32)


def decode(features: np.ndarray, fps: float = FPS) -> Motion:
    """The motion, starting over the origin and facing +Z. Rows may end before HANDS."""
    features = features.astype(np.float64)
    from_heading = quat.about(quat.Y, np.cumsum(features[:, TURN]) - features[:, TURN])
    steps = quat.rotate(from_heading, np.insert(features[:, STEP], 1, 0, axis=1))
    root = np.cumsum(steps, axis=0) - steps
    root[:, 1] = features[:, HEIGHT]
    across, up = np.split(features[:, PELVIS], 2, axis=1)
    pelvis = quat.multiply(from_heading, quat.align(quat.Y, up, quat.X, across))
    joints = quat.from_rotvec(features[:, ROTATIONS].reshape(len(features), -1, 3))
    hands = np.clip(features[:, HANDS], 0, 1) if features.shape[1] > HANDS.start else None
    return Motion(root, np.concatenate([pelvis[:, None], joints], axis=1), fps, hands=hands)

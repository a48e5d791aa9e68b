"""HumanML3D's 263 features a frame, at 20 fps."""

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import checks
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.signal import smooth

COLUMNS = 263
FPS = 20.0

_HEADING_SIGMA_FRAMES = 20
_CONTACT_JOINTS = [7, 10, 8, 11]
_CONTACT_M2 = 0.002  # the squared step of a joint that counts as planted
_CHAIN_STARTS = [*sk.HIPS, sk.SPINE1, *sk.COLLARS]  # these are turned from the heading, not from their parents
_REST = np.tile(-quat.Y, (sk.JOINTS, 1))  # each bone's direction at zero rotation, which is not SMPL's
_REST[[1, 13]], _REST[[2, 14]], _REST[[3, 6, 9, 12]], _REST[[10, 11, 15]] = quat.X, -quat.X, quat.Y, quat.Z


def checked(features: np.ndarray) -> np.ndarray:
    """Features from a file, which must not be normalised."""
    features = checks.finite("features", features, (None, COLUMNS))
    # Each rotation's first column has length 1 until it is normalised.
    if len(features) and abs(np.median(quat.norm(features[:, 67:193].reshape(-1, 21, 6)[..., :3])) - 1) > 0.12:
        raise InvalidInputError("looks like normalised HumanML3D features; multiply by Std.npy and add Mean.npy first")
    return features


def to_joints(features: np.ndarray) -> np.ndarray:
    """Joint positions (frames, 22, 3) from the first 67 columns of features that are not normalised."""
    turns = -2 * features[:, 0]  # the column holds minus half the turn to the next frame
    from_heading = quat.about(quat.Y, np.cumsum(turns) - turns)
    floor = np.zeros((len(features), 3))
    floor[1:] = np.cumsum(quat.rotate(from_heading[1:], np.insert(features[:-1, 1:3], 1, 0, axis=1)), axis=0)
    local = np.concatenate([features[:, 3, None, None] * quat.Y, features[:, 4:67].reshape(-1, 21, 3)], axis=1)
    return floor[:, None] + quat.rotate(from_heading[:, None], local)


def from_joints(joints: np.ndarray) -> np.ndarray:
    """Features (frames - 1, 263) of joint positions at FPS, with every quirk of the data set's own encoder."""
    joints = joints - joints[0, sk.PELVIS] * (1, 0, 1)
    hips, shoulders = (joints[0, right] - joints[0, left] for left, right in (sk.HIPS, sk.SHOULDERS))
    joints = quat.rotate(_to_heading(np.cross(quat.Y, hips + shoulders)), joints)
    # From here on the data set has the hips the wrong way round, so that they count against the shoulders.
    hips, shoulders = (joints[:, right] - joints[:, left] for left, right in (sk.HIPS, sk.SHOULDERS))
    to_heading = _to_heading(smooth(np.cross(quat.Y, quat.unit(shoulders - hips)), _HEADING_SIGMA_FRAMES))[:, None]
    to_heading[0] = quat.IDENTITY

    swings = quat.between(_REST, joints - joints[:, sk.PARENTS])
    bases = swings[:, sk.PARENTS]
    bases[:, _CHAIN_STARTS] = to_heading
    steps = np.diff(joints, axis=0)
    parts = (
        np.arcsin(np.clip(quat.multiply(to_heading[1:], quat.inverse(to_heading[:-1]))[..., 1], -1, 1)),
        quat.rotate(to_heading[1:], steps[:, :1])[..., [0, 2]],
        joints[:-1, sk.PELVIS, 1],
        quat.rotate(to_heading, joints[:, 1:] - joints[:, :1] * (1, 0, 1))[:-1],
        quat.rotate(quat.relative(bases, swings)[:-1, 1:, None], np.array([quat.X, quat.Y])),
        quat.rotate(to_heading[:-1], steps),
        np.square(steps[:, _CONTACT_JOINTS]).sum(axis=-1) < _CONTACT_M2,
    )
    return np.hstack([part.reshape(len(steps), -1) for part in parts], dtype=np.float32)


def _to_heading(forward: np.ndarray) -> np.ndarray:
    """The shortest arc from a level direction to +Z."""
    return quat.about(quat.Y, -np.arctan2(forward[..., 0], forward[..., 2]))

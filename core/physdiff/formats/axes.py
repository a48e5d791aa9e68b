"""Which way is up in a file, and which way is left."""

import warnings

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk

Y_UP_FROM_Z_UP = quat.about(quat.X, -np.pi / 2)
TO_Y_UP = {
    "y": quat.IDENTITY,
    "z": Y_UP_FROM_Z_UP,
    "-y": quat.about(quat.X, np.pi),
    "-z": quat.about(quat.X, np.pi / 2),
    "x": quat.about(quat.Z, np.pi / 2),
    "-x": quat.about(quat.Z, -np.pi / 2),
}

_UPRIGHT_COSINE = 0.8  # between the up axis and the line from the ankles to the head
_FLAT_FOOT_SINE = 0.75  # a foot that points down more steeply is not being stood on
_FLOOR_M = (-0.08, 0.16)  # where the lowest joint of a body on the floor is
_FLOOR_SPREAD_M = 0.12  # and how much that varies, between its quartiles
_TILT = np.radians([5, 20])  # a camera's tilt that is levelled; less may be the body's own lean
_STRAIGHT_LEG = 0.9  # from hip to ankle, as a share of the leg's length
_BACKWARD_FEET, _BACKWARD_KNEES = -0.3, -0.05  # sines, averaged over all frames


def stance(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per axis, over all frames: how nearly the body stands along it, and how far its lowest joint is from zero."""
    along = quat.unit(joints[:, sk.HEAD] - joints[:, sk.ANKLES].mean(axis=1)).mean(axis=0)
    return along, np.abs(joints.min(axis=1)).mean(axis=0)


def is_mirrored(joints: np.ndarray) -> bool:
    """Whether a body's sides are the wrong way round, so that its feet point and its knees bend backwards."""
    left = quat.unit(joints[:, sk.HIPS[0], None] - joints[:, sk.HIPS[1], None])
    thighs = quat.unit(joints[:, sk.KNEES] - joints[:, sk.HIPS])
    shins = quat.unit(joints[:, sk.ANKLES] - joints[:, sk.KNEES])
    feet = joints[:, sk.FEET] - joints[:, sk.ANKLES]
    knees = quat.dot(quat.cross(thighs, shins), left).mean()
    if quat.norm(feet).mean() < 0.05 * quat.norm(joints[:, sk.ANKLES] - joints[:, sk.KNEES]).mean():  # no toes
        return bool(knees < 3 * _BACKWARD_KNEES)
    return bool(quat.dot(quat.cross(quat.unit(feet), shins), left).mean() < _BACKWARD_FEET and knees < -_BACKWARD_KNEES)


def to_y_up(joints: np.ndarray, usual: str, given: str = "") -> np.ndarray:
    """The rotation that stands up joints (frames, 22, 3) in metres.

    Args:
        usual: the up axis of this kind of file. Another is taken, with a warning, only if the movement shows it.
        given: the up axis, if the user has named it.
    """
    if given:
        if given.lower() not in TO_Y_UP:
            raise InvalidInputError(f"{given[:20]!r} is not an axis", "up", choices=TO_Y_UP)
        return TO_Y_UP[given.lower()]
    up = _up_axis(joints, usual)
    turn = TO_Y_UP[up]
    if up != usual:
        warnings.warn(f"the body stands along {up.upper()}, not {usual.upper()}, and is turned upright", stacklevel=2)
    if up == "-y":  # a camera's coordinates
        turn = quat.multiply(_levelling(quat.rotate(turn, joints)), turn)
    return turn


def _up_axis(joints: np.ndarray, usual: str) -> str:
    turned = {axis: quat.rotate(turn, joints) for axis, turn in TO_Y_UP.items()}
    standing = {axis: _standing(each).mean() for axis, each in turned.items()}
    floors = [axis for axis, each in turned.items() if _has_floor(each)]
    best = max(standing, key=lambda axis: standing[axis])
    if standing[best] < 0.5:  # it lies, sits or swims, so only a floor can tell
        on_floor = max(floors, key=lambda axis: standing[axis], default=usual)
        is_clear = usual not in floors and standing[usual] <= standing[on_floor] and len(floors) == 1
        return on_floor if is_clear and (standing[on_floor] > 0.1 or on_floor in ("y", "z")) else usual
    if best == usual or usual not in floors:
        return best
    if best not in floors or standing[usual] > 0.1:
        return usual  # it lies on the floor
    raise InvalidInputError(
        f"its up axis is ambiguous: the body stands with {best.upper()} up, or lies with {usual.upper()} up",
        choices=(best, usual),
        remedy="up",
    )


def _standing(joints: np.ndarray) -> np.ndarray:
    """(frames,): whether the body is along Y, on at least one flat foot."""
    trunk = quat.unit(joints[:, sk.HEAD] - joints[:, sk.ANKLES].mean(axis=1))
    feet = quat.unit(joints[:, sk.FEET] - joints[:, sk.ANKLES])
    return (trunk[:, 1] > _UPRIGHT_COSINE) & (feet[..., 1].max(axis=1) > -_FLAT_FOOT_SINE)


def _has_floor(joints: np.ndarray) -> bool:
    low, middle, high = np.percentile(joints[..., 1].min(axis=1), (25, 50, 75))
    return bool(_FLOOR_M[0] < middle < _FLOOR_M[1] and high - low < _FLOOR_SPREAD_M)


def _levelling(joints: np.ndarray) -> np.ndarray:
    """The rotation that undoes a camera's tilt: on average, a body on straight legs is over its feet."""
    hips, knees, ankles = (joints[:, pair] for pair in (sk.HIPS, sk.KNEES, sk.ANKLES))
    straightness = quat.norm(hips - ankles) / (quat.norm(hips - knees) + quat.norm(knees - ankles))
    erect = joints[_standing(joints) & (straightness.min(axis=(1, 2)) > _STRAIGHT_LEG)]
    if not len(erect):
        return quat.IDENTITY
    support = (2 * erect[:, sk.ANKLES].mean(axis=1) + erect[:, sk.FEET].mean(axis=1)) / 3
    up = quat.unit((erect[:, [sk.PELVIS, *sk.SPINE, sk.NECK]].mean(axis=1) - support).mean(axis=0))
    return quat.between(up, quat.Y) if _TILT[0] < np.arccos(up[1]) < _TILT[1] else quat.IDENTITY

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
_SOME_FRAMES = 0.1  # the share of upright frames that shows an axis to be up
_BALANCED_COSINE = 0.94  # between the up axis and the mean line from the ankles to the pelvis
_FLAT_FOOT_SINE = 0.7  # a foot that points down more steeply is not being stood on
_FLOOR_M = (-0.08, 0.16)  # where the lowest joint of a body on the floor is
_FLOOR_SPREAD_M = 0.12  # and how much higher it is in half of the frames
_LOWEST_PELVIS_M = 0.05  # of a body that lies on the floor
_TOUCHING_M = 0.14  # a joint that is this near the lowest rests on the floor, by way of the flesh under it
_SPREAD_M, _LOW_M = 0.6, 0.45  # a body that lies or crawls covers this length of floor, with its middle no higher
_OVERHANG_M = 0.12  # and its middle no further outside what touches
_COMPASS = quat.rotate(quat.about(quat.Y, np.arange(8) * np.pi / 4), quat.Z)
_HANDS_BELOW_HEAD_M = 0.1  # at least, in a handstand or a headstand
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
    """A floor at 0 that bears the body counts for most, then standing on flat feet, then the convention."""
    turned = {axis: quat.rotate(turn, joints) for axis, turn in TO_Y_UP.items()}
    upright = {axis: _upright(each).mean() for axis, each in turned.items()}
    floors = [axis for axis, each in turned.items() if _has_floor(each)]

    stood_on = [axis for axis in floors if upright[axis] > _SOME_FRAMES]
    lain_on = [axis for axis in floors if axis in ("y", "z") and _is_lain_on(turned[axis])]
    if lain_on and all(upright[axis] < 0.5 for axis in stood_on):
        if usual not in lain_on and upright[usual] > 0.5 and _stands(turned[usual]):
            raise _ambiguous(usual, lain_on[0])
        return usual if usual in lain_on else lain_on[0]
    if usual in stood_on:
        return usual
    if stood_on:
        best = max(stood_on, key=lambda axis: upright[axis])
        if usual in floors and not _stands(turned[best]):
            raise _ambiguous(best, usual)
        return best
    is_upside_down = stance(turned[usual])[0][1] < -0.5
    heights = turned[usual][..., 1]
    is_on_hands = np.median(heights[:, sk.HEAD] - heights[:, sk.WRISTS].max(axis=1)) > _HANDS_BELOW_HEAD_M
    if usual in floors and (is_on_hands or not is_upside_down):
        return usual  # it lies on the floor, or is in a handstand
    if is_upside_down:
        return f"-{usual}"

    best = max(upright, key=lambda axis: upright[axis])
    stands = upright[best] > 0.5 and _stands(turned[best])
    if stands and best == usual:
        return usual
    if _is_lain_on(turned[usual]) and not (stands and _is_level(turned[best])):
        return usual  # on a floor that is not at 0
    if likely := [axis for axis in floors if axis in ("y", "z") and axis != best.lstrip("-")]:
        if stands:
            raise _ambiguous(best, likely[0])
        return likely[0]
    return best if stands else usual  # which leaves a swimmer as it is


def _ambiguous(standing: str, lying: str) -> InvalidInputError:
    return InvalidInputError(
        f"its up axis is ambiguous: the body stands with {standing.upper()} up, or lies with {lying.upper()} up",
        choices=(standing, lying),
        remedy="up",
    )


def _upright(joints: np.ndarray) -> np.ndarray:
    """(frames,): whether the body is along Y."""
    return quat.unit(joints[:, sk.HEAD] - joints[:, sk.ANKLES].mean(axis=1))[:, 1] > _UPRIGHT_COSINE


def _stands(joints: np.ndarray) -> bool:
    """Whether the body is, on the whole, balanced over flat feet with Y up."""
    joints = joints[_upright(joints)]
    lean = quat.unit((joints[:, sk.PELVIS] - joints[:, sk.ANKLES].mean(axis=1)).mean(axis=0))
    flatter_foot = quat.unit(joints[:, sk.FEET] - joints[:, sk.ANKLES])[..., 1].max(axis=1)
    return bool(lean[1] > _BALANCED_COSINE and np.median(flatter_foot) > -_FLAT_FOOT_SINE)


def _has_floor(joints: np.ndarray) -> bool:
    is_at_zero = _FLOOR_M[0] < np.percentile(joints[..., 1].min(axis=1), 10) < _FLOOR_M[1]
    return bool(is_at_zero and _is_level(joints) and np.percentile(joints[:, sk.PELVIS, 1], 10) > _LOWEST_PELVIS_M)


def _is_level(joints: np.ndarray) -> bool:
    """Whether the lowest joint keeps to one height."""
    low, middle = np.percentile(joints[..., 1].min(axis=1), (10, 50))
    return bool(middle - low < _FLOOR_SPREAD_M)


def _is_lain_on(joints: np.ndarray) -> bool:
    """Whether, in most frames, the body is spread low over a floor with Y up, and borne by the joints that touch it."""
    floor, middle = np.percentile(joints[..., 1].min(axis=1), 10), joints.mean(axis=1, keepdims=True)
    is_touching = joints[..., 1, None] < floor + _TOUCHING_M
    reach = np.where(is_touching, (joints - middle) @ _COMPASS.T, -1.0).max(axis=1)
    length = (reach + np.roll(reach, len(_COMPASS) // 2, axis=1)).max(axis=1)
    is_low = np.median(length) > _SPREAD_M and np.median(middle[..., 1]) - floor < _LOW_M
    return bool(is_low and np.median(reach.min(axis=1)) > -_OVERHANG_M)


def _levelling(joints: np.ndarray) -> np.ndarray:
    """The rotation that undoes a camera's tilt: on average, a body on straight legs is over its feet."""
    hips, knees, ankles = (joints[:, pair] for pair in (sk.HIPS, sk.KNEES, sk.ANKLES))
    straightness = quat.norm(hips - ankles) / (quat.norm(hips - knees) + quat.norm(knees - ankles))
    erect = joints[_upright(joints) & (straightness.min(axis=(1, 2)) > _STRAIGHT_LEG)]
    if not len(erect):
        return quat.IDENTITY
    support = (2 * erect[:, sk.ANKLES].mean(axis=1) + erect[:, sk.FEET].mean(axis=1)) / 3
    up = quat.unit((erect[:, [sk.PELVIS, *sk.SPINE, sk.NECK]].mean(axis=1) - support).mean(axis=0))
    return quat.between(up, quat.Y) if _TILT[0] < np.arccos(up[1]) < _TILT[1] else quat.IDENTITY

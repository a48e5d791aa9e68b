"""Closed-form inverse kinematics: joint rotations from joint positions, all frames at once."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.signal import smooth

# The middle of an arm's reach, in the chest's frame. Twist is measured from an untwisted swing away from it,
# which is undefined only in the opposite direction, where no arm can point.
_ARM_CENTRE = np.array([[0.6, -0.5, 0.6], [-0.6, -0.5, 0.6]])
_ARM_CENTRE_ELBOW_AXES = np.array([[-1.0, -0.4, 0.4], [-1.0, 0.4, -0.4]])
_STRAIGHT = 0.15  # the sine of the bend below which a limb's own shape says little about its twist
_GUESS_M = 0.04  # a knee or elbow must stick out this far to count as much as the guessed twist
_HINGE_PASSES = 3  # a limb's bend and its twist depend on each other, so they are refined in turn
_FOLDED_RADIANS = -2  # a hinge angle below this is a full fold that has wrapped round, not a backward bend
_REACH_DAMPING_M = 0.05  # per radian; a straight limb's reach hardly changes with its angle
_MAX_ARM_TWIST, _MAX_LEG_TWIST = 2.6, 1.3  # radians from the natural pose
_TWIST_FADE = 0.3  # of the twist's cosine, over which a bend stops counting as it nears that limit
_NEIGHBOURS_S, _NEIGHBOURS_WEIGHT = 0.15, 0.3  # nearby frames keep a limb from spinning while it is straight
_HALF_RAISED_RADIANS = -0.5  # the middle of a thigh's swing, from which its natural twist is measured
_TOES_WEIGHT = 2  # beside the pelvis's; toes say more about where a knee faces
_UPRIGHT_FROM, _UPRIGHT_FADE = 0.5, 0.3  # cosines of a foot's tilt: it is made flat within 37°, and left past 60°


def aim(world: np.ndarray, offset: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The rotation nearest to `world` that points the bone `offset` along `direction`."""
    return quat.multiply(quat.between(quat.rotate(world, offset), direction), world)


def fit_hinge(
    upper: np.ndarray,
    rest: tuple[np.ndarray, np.ndarray],
    bones: tuple[np.ndarray, np.ndarray],
    axis: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Pose a two-bone limb whose middle joint is a hinge.

    Args:
        upper: a guess at the upper bone's world rotation. It decides the twist while the limb is straight.
        rest: the upper and lower bones at zero rotation.
        bones: the same two, as they should lie in the world.
        axis: the hinge's axis at zero rotation.

    Returns:
        The upper bone's world rotation, and the hinge's angle.
    """
    reach = bones[0] + bones[1]
    guessed_axis = quat.rotate(upper, axis)
    upper = aim(upper, rest[0], bones[0])
    for _ in range(_HINGE_PASSES):
        angle = quat.angle_about(axis, rest[1], quat.rotate(quat.inverse(upper), bones[1]))
        angle = np.clip(np.where(angle < _FOLDED_RADIANS, np.pi, angle), *sk.HINGE_RANGE)
        chord = rest[0] + quat.rotate(quat.about(axis, angle), rest[1])
        upper = aim(upper, chord, reach)
        # Twist about the chord until the middle joint sticks out the way it should.
        along = quat.unit(reach)
        pairs = (
            (quat.rotate(upper, rest[0]), bones[0]),
            (quat.rotate(upper, axis), _GUESS_M**2 * guessed_axis),
        )
        sine = sum(quat.dot(quat.cross(a, b), along) for a, b in pairs)
        cosine = sum(quat.dot(a, b) - quat.dot(a, along) * quat.dot(b, along) for a, b in pairs)
        upper = quat.multiply(quat.from_rotvec(along * np.arctan2(sine, cosine)), upper)
    # One damped Newton step on the limb's reach, for bones whose lengths differ from the rest pose's.
    slope = quat.dot(quat.unit(chord), quat.cross(axis, chord - rest[0]))
    shortfall = quat.norm(reach) - quat.norm(chord)
    correction = shortfall * slope / (slope**2 + _REACH_DAMPING_M**2)
    angle = np.clip(angle + correction[..., 0], *sk.HINGE_RANGE)
    return aim(upper, rest[0] + quat.rotate(quat.about(axis, angle), rest[1]), reach), angle


def _fit_limbs(
    natural: np.ndarray,
    rest: tuple[np.ndarray, np.ndarray],
    points: np.ndarray,
    axis: np.ndarray,
    fps: float,
    max_twist: float,
) -> tuple[np.ndarray, np.ndarray]:
    """World rotations of both bones. A straight limb borrows its twist from nearby frames, then `natural`."""
    bones = points[..., 1, :] - points[..., 0, :], points[..., 2, :] - points[..., 1, :]
    bend = quat.rotate(quat.inverse(natural), quat.cross(quat.unit(bones[0]), quat.unit(bones[1])))
    bow = quat.cross(quat.unit(rest[0]), quat.unit(rest[1]))
    bend -= bow - quat.dot(bow, axis) * axis
    bend *= np.minimum(quat.norm(bend) / (2 * _STRAIGHT), 1) ** 2
    # A bend that would need more twist than the joint has is a limb pressed past straight.
    bend *= np.clip((quat.dot(quat.unit(bend), axis) - np.cos(max_twist)) / _TWIST_FADE, 0, 1)
    likely_axis = bend + _NEIGHBOURS_WEIGHT * smooth(bend, _NEIGHBOURS_S * fps) + _STRAIGHT / 2 * axis
    guess = quat.multiply(natural, quat.align(rest[0], rest[0], axis, likely_axis))
    upper, angle = fit_hinge(guess, rest, bones, axis)
    return upper, quat.multiply(upper, quat.about(axis, angle))


def fit_arms(chest: np.ndarray, points: np.ndarray, offsets: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """World rotations (frames, 2, 4) of upper arms and forearms, from shoulder, elbow, wrist (frames, 2, 3, 3)."""
    rest = offsets[sk.ELBOWS], offsets[sk.WRISTS]
    centre = quat.multiply(chest[:, None], quat.align(rest[0], _ARM_CENTRE, sk.ELBOW_AXES, _ARM_CENTRE_ELBOW_AXES))
    natural = aim(centre, rest[0], points[:, :, 1] - points[:, :, 0])
    return _fit_limbs(natural, rest, points, sk.ELBOW_AXES, fps, _MAX_ARM_TWIST)


def fit_legs(pelvis: np.ndarray, points: np.ndarray, offsets: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """World rotations (frames, 2, 4) of thighs and shins, from hip, knee, ankle, toe (frames, 2, 4, 3)."""
    rest = offsets[sk.KNEES], offsets[sk.ANKLES]
    thigh, shin, foot = np.moveaxis(quat.unit(np.diff(points, axis=2)), 2, 0)
    half_raised = aim(quat.multiply(pelvis[:, None], quat.about(quat.X, _HALF_RAISED_RADIANS)), rest[0], thigh)
    # The knee faces between where the pelvis and the toes do.
    knee_axis = quat.rotate(half_raised, quat.X) + _TOES_WEIGHT * quat.cross(foot, shin)
    natural = quat.align(rest[0], thigh, quat.X, knee_axis)
    return _fit_limbs(natural, rest, points, sk.KNEE_AXES, fps, _MAX_LEG_TWIST)


def fit_feet(shins: np.ndarray, rest: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """World rotations of feet that point `rest` along `direction`.

    Two points leave a foot's roll open. It is flat under an upright shin, and follows the shin otherwise.
    """
    feet = aim(shins, rest, direction)
    upright = np.clip((quat.rotate(feet, quat.Y)[..., 1:2] - _UPRIGHT_FROM) / _UPRIGHT_FADE, 0, 1)
    # The foot's X axis is horizontal when up, seen from the foot, has no X part.
    along = quat.unit(rest)
    up = quat.rotate(quat.inverse(feet), quat.Y)
    roll = np.arctan2(up[..., :1], quat.cross(up, along)[..., :1])
    return quat.multiply(feet, quat.from_rotvec(-along * upright * roll))


def _fit_trunk(joints: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """World rotations of the pelvis and the chest, each from the triangle of its three children."""

    def edges(points: np.ndarray, pair: list[int], above: int, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left, right = pair
        return points[..., left, :] - points[..., right, :], points[..., above, :] - base

    def fit(pair: list[int], above: int, rest_base: np.ndarray, base: np.ndarray) -> np.ndarray:
        """Turn the line across a pair of joints exactly, and the line from a base up to `above` as well as may be."""
        rest_across, rest_up = edges(offsets, pair, above, rest_base)
        across, up = edges(joints, pair, above, base)
        return quat.align(rest_across, across, rest_up, up)

    pelvis = fit(sk.HIPS, sk.SPINE1, offsets[sk.HIPS].mean(axis=0), joints[:, sk.HIPS].mean(axis=1))
    chest = fit(sk.COLLARS, sk.NECK, np.zeros(3), joints[:, sk.CHEST])
    return pelvis, chest


def fit_offsets(joints: np.ndarray, template: np.ndarray = sk.OFFSETS) -> np.ndarray:
    """Offsets (22, 3) with the bone lengths of `joints` (frames, 22, 3) and the directions of `template`."""
    bones = joints - joints[:, np.maximum(sk.PARENTS, 0)]
    offsets = quat.unit(template) * np.median(quat.norm(bones), axis=0)
    # The pelvis and the chest are rigid and have three children each, so their shapes are measured.
    for parent, world in zip((sk.PELVIS, sk.CHEST), _fit_trunk(joints, template), strict=True):
        children = parent == sk.PARENTS
        offsets[children] = np.median(quat.rotate(quat.inverse(world)[:, None], bones[:, children]), axis=0)
    return offsets


def fit_rotations(joints: np.ndarray, offsets: np.ndarray, fps: float) -> np.ndarray:
    """Local rotations (frames, 22, 4) that put the skeleton on `joints` (frames, 22, 3)."""
    bones = joints - joints[:, sk.PARENTS]
    world = np.empty((len(joints), sk.JOINTS, 4))
    pelvis, chest = _fit_trunk(joints, offsets)
    world[:, sk.PELVIS], world[:, sk.CHEST] = pelvis, chest
    for joint, child, share in (sk.SPINE1, sk.SPINE2, 1 / 3), (sk.SPINE2, sk.CHEST, 2 / 3):
        world[:, joint] = aim(quat.slerp(pelvis, chest, share), offsets[child], bones[:, child])
    ends = [sk.HEAD, *sk.SHOULDERS]
    world[:, sk.PARENTS[ends]] = aim(chest[:, None], offsets[ends], bones[:, ends])

    arms = joints[:, np.transpose([sk.SHOULDERS, sk.ELBOWS, sk.WRISTS])]
    legs = joints[:, np.transpose([sk.HIPS, sk.KNEES, sk.ANKLES, sk.FEET])]
    world[:, sk.SHOULDERS], world[:, sk.ELBOWS] = fit_arms(chest, arms, offsets, fps)
    world[:, sk.HIPS], world[:, sk.KNEES] = fit_legs(pelvis, legs, offsets, fps)
    world[:, sk.ANKLES] = fit_feet(world[:, sk.KNEES], offsets[sk.FEET], bones[:, sk.FEET])
    world[:, sk.LEAVES] = world[:, sk.PARENTS[sk.LEAVES]]
    return sk.local_from_world(world)

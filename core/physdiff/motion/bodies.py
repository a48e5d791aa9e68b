"""Bodies of other sizes and proportions, and the same movement on one of them."""

import functools

import numpy as np

from physdiff import limits
from physdiff.motion import ik, scene, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

MIN_HEIGHT_M, MAX_HEIGHT_M = 1.0, 2.4


def height(offsets: np.ndarray) -> float:
    """From the soles to the top of the head, standing."""
    body, ends = surface.posed(Motion(np.zeros((2, 3)), np.tile(quat.IDENTITY, (2, sk.JOINTS, 1)), offsets=offsets))
    return float((ends[0, ..., 1] + body.radii[:, None]).max() - surface.lowest(body, ends)[0])


def of_height(metres: float) -> np.ndarray:
    limits.within("height_m", metres, MIN_HEIGHT_M, MAX_HEIGHT_M)
    return sk.OFFSETS * (metres / height(sk.OFFSETS))


def stride(source: np.ndarray, target: np.ndarray) -> float:
    """How much further the target body goes with the same movement."""
    return sk.leg_length(target) / sk.leg_length(source)


def onto(motion: Motion, offsets: np.ndarray) -> Motion:
    """The movement on another body, from the same place on the floor.

    The trunk, head, hands and feet keep their rotations, and the arms their directions. The balls of the feet keep
    their places, scaled by the length of the legs, so that they neither slide nor leave the floor. So does the scene.
    """
    if np.allclose(motion.offsets, offsets, atol=1e-6):
        return motion
    scale = stride(motion.offsets, offsets)
    shift = (1 - scale) * motion.root[0] * (1, 0, 1)
    boxes = scene.moved(scene.scaled(motion.scene, scale), shift)
    placed = functools.partial(
        Motion, fps=motion.fps, offsets=offsets, hands=motion.hands, scene=boxes, loop=motion.loop
    )
    if np.allclose(scale * motion.offsets, offsets, atol=1e-6):
        return placed(scale * motion.root + shift, motion.rotations)

    world, joints = motion.world_rotations.copy(), scale * motion.joints + shift
    arms = (joints[:, sk.ELBOWS] - joints[:, sk.SHOULDERS], joints[:, sk.WRISTS] - joints[:, sk.ELBOWS])
    lengths = quat.norm(offsets[sk.ELBOWS]), quat.norm(offsets[sk.WRISTS])
    _fit(world, offsets, sk.ELBOWS, sk.WRISTS, sk.ELBOW_AXES, *map(np.multiply, map(quat.unit, arms), lengths))

    pelvis = world[:, sk.PELVIS, None]
    ankles = joints[:, sk.ANKLES] + quat.rotate(world[:, sk.ANKLES], scale * _ball(motion.offsets) - _ball(offsets))
    spread = offsets[sk.HIPS] - offsets[sk.HIPS].mean(axis=0)
    middle = (joints[:, sk.HIPS] + ankles - joints[:, sk.ANKLES]).mean(axis=1, keepdims=True)
    hips = middle + quat.rotate(pelvis, spread)
    knees = joints[:, sk.KNEES] + (hips - joints[:, sk.HIPS] + ankles - joints[:, sk.ANKLES]) / 2
    knees += quat.rotate(pelvis, bow(offsets) - scale * bow(motion.offsets))
    _fit(world, offsets, sk.KNEES, sk.ANKLES, sk.KNEE_AXES, knees - hips, ankles - knees)
    root = middle - quat.rotate(pelvis, offsets[sk.HIPS].mean(axis=0))
    return placed(root[:, 0], sk.local_from_world(world))


def _fit(
    world: np.ndarray, offsets: np.ndarray, hinges: list[int], ends: list[int], axes: np.ndarray, *bones: np.ndarray
) -> None:
    """Turn a pair of limbs so that their two bones lie as given."""
    above, rest = sk.PARENTS[hinges], (offsets[hinges], offsets[ends])
    world[:, above], angles = ik.fit_hinge(world[:, above], rest, (bones[0], bones[1]), axes)
    world[:, hinges] = quat.multiply(world[:, above], quat.about(axes, angles))


def _ball(offsets: np.ndarray) -> np.ndarray:
    """(2, 3): the point of each sole under its foot joint, from the ankle."""
    return offsets[sk.FEET] * quat.Z - np.outer(surface.sole_depth(offsets), quat.Y)


def bow(offsets: np.ndarray) -> np.ndarray:
    """(2, 3): how far each knee lies to the side of its leg's middle, at rest."""
    return (offsets[sk.KNEES] - offsets[sk.ANKLES]) / 2 * quat.X

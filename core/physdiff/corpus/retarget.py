"""Rotations of the default skeleton, from CMU's 20 marker-derived points."""

from dataclasses import dataclass

import numpy as np

from physdiff.motion import bodies, ik, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

PELVIS, THORAX, HEAD, HEAD_TOP = 0, 1, 2, 3
ARMS = np.array([[4, 5, 6, 7], [8, 9, 10, 11]])  # shoulder, elbow, wrist, hand
LEGS = np.array([[12, 13, 14, 15], [16, 17, 18, 19]])  # hip, knee, ankle, toe tip

_REST = sk.positions(np.zeros(3), np.tile(quat.IDENTITY, (sk.JOINTS, 1)), sk.OFFSETS)
# Each spine joint's share of the trunk's (pitch, twist, roll) against the pelvis. The trunk is a chord of
# the spine, so pitch and roll add up to more than one.
_SPINE_SHARES = np.array([[0.65, 0.3, 0.65], [0.45, 0.35, 0.45], [0.3, 0.35, 0.3]])
_ANKLE_RANGE = 1.1  # radians


@dataclass(frozen=True)
class Posture:
    """How one subject's points lie when standing at ease, which is taken to be the skeleton's rest pose."""

    pelvis_pitch: float
    trunk_pitch: float
    bones: np.ndarray  # (4, 3) neck, head and both collars, in the trunk's frame
    foot_pitch: np.ndarray  # (2,) of the line from ankle to toe tip, downwards
    ankle_drop: np.ndarray  # (2,) how far each flat foot's ankle lies above the mean of the two


def _frames(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uncalibrated rotations of pelvis and trunk, and the bones of `Posture.bones` in the world."""
    hips, shoulders = points[:, LEGS[:, 0]], points[:, ARMS[:, 0]]
    pelvis = quat.align(quat.X, hips[:, 0] - hips[:, 1], quat.Y, points[:, PELVIS] - hips.mean(axis=1))
    trunk = quat.align(quat.Y, points[:, THORAX] - hips.mean(axis=1), quat.X, shoulders[:, 0] - shoulders[:, 1])
    return pelvis, trunk, points[:, [HEAD, HEAD_TOP, *ARMS[:, 0]]] - points[:, [THORAX, HEAD, THORAX, THORAX]]


def _pitch(world: np.ndarray) -> np.ndarray:
    """Forward lean."""
    up = quat.rotate(quat.inverse(world), quat.Y)
    return np.arctan2(-up[..., 2], up[..., 1])


def measure_posture(trials: list[tuple[np.ndarray, float]]) -> Posture:
    """From one subject's trials, each (points, fps)."""
    points = np.concatenate([points for points, _ in trials])
    speed = np.concatenate([quat.norm(np.gradient(p, axis=0))[..., 0] * fps for p, fps in trials])
    above = np.concatenate([p[..., 1] - np.percentile(p[:, LEGS[:, 2], 1], 10) for p, _ in trials])
    pelvis, trunk, bones = _frames(points)

    legs = points[:, LEGS[:, 0]] - points[:, LEGS[:, 2]]
    tall = (points[:, HEAD, 1] - points[:, LEGS[:, 2], 1].min(axis=1)) - 0.05 * speed[:, PELVIS]
    upright = (tall >= np.percentile(tall, 60)) & (quat.unit(legs)[..., 1].max(axis=1) > 0.9)

    feet = quat.unit(points[:, LEGS[:, 3]] - points[:, LEGS[:, 2]])
    unrest = speed[:, LEGS[:, 2]] + speed[:, LEGS[:, 3]] + 10 * np.abs(above[:, LEGS[:, 2]])
    flat = unrest <= np.percentile(unrest, 20, axis=0)
    ankles = np.array([np.median(above[flat[:, side], LEGS[side, 2]]) for side in (0, 1)])
    return Posture(
        # Some subjects never stand upright, so the lean that can be put down to their markers is bounded.
        pelvis_pitch=float(np.clip(np.median(_pitch(pelvis[upright])), -0.8, -0.1)),
        trunk_pitch=float(np.clip(np.median(_pitch(trunk[upright])), -0.2, -0.03)),
        bones=np.median(quat.rotate(quat.inverse(trunk[upright, None]), bones[upright]), axis=0),
        foot_pitch=np.array([np.median(-np.arcsin(feet[flat[:, side], side, 1])) for side in (0, 1)]),
        ankle_drop=ankles - ankles.mean(),
    )


def retarget(points: np.ndarray, fps: float, posture: Posture) -> Motion:
    """Arms keep their directions. Ankles keep their places, scaled by leg length, so that feet do not slide."""
    legs = points[:, LEGS]
    scale = sk.leg_length(sk.OFFSETS) / quat.norm(np.diff(legs[:, :, :3], axis=2)).sum(axis=2).mean()
    legs = legs * scale
    world = np.empty((len(points), sk.JOINTS, 4))
    _fit_upper_body(world, points, posture)

    arms = points[:, ARMS]
    _fit_arms(world, arms, fps)
    hands = ik.aim(world[:, sk.ELBOWS], sk.OFFSETS[sk.WRISTS], arms[:, :, 3] - arms[:, :, 2])
    world[:, sk.WRISTS] = quat.slerp(world[:, sk.ELBOWS], hands, 0.5)  # the hand markers are noisy

    root = _fit_legs(world, legs, fps, ankle_drop=posture.ankle_drop)
    pitch = posture.foot_pitch[:, None]
    toe_tips = np.cos(pitch) * surface.foot_directions(sk.OFFSETS) - np.sin(pitch) * quat.Y
    feet = ik.fit_feet(world[:, sk.KNEES], toe_tips, legs[:, :, 3] - legs[:, :, 2])
    # The toe markers go astray when the foot is tucked under the body.
    ankle = quat.to_rotvec(quat.relative(world[:, sk.KNEES], feet))
    ankle *= np.minimum(1, _ANKLE_RANGE / (quat.norm(ankle) + 1e-9))
    world[:, sk.ANKLES] = world[:, sk.FEET] = quat.multiply(world[:, sk.KNEES], quat.from_rotvec(ankle))
    return Motion(root, sk.local_from_world(world), fps)


def _fit_arms(world: np.ndarray, arms: np.ndarray, fps: float) -> None:
    """Fill in the world rotations of upper arms and forearms, from shoulder, elbow and wrist."""
    lengths = quat.norm(sk.OFFSETS[np.transpose([sk.ELBOWS, sk.WRISTS])])
    points = np.cumsum(np.insert(quat.unit(np.diff(arms[:, :, :3], axis=2)) * lengths, 0, 0, axis=2), axis=2)
    world[:, sk.SHOULDERS], world[:, sk.ELBOWS] = ik.fit_arms(world[:, sk.CHEST], points, sk.OFFSETS, fps)


def _fit_legs(world: np.ndarray, legs: np.ndarray, fps: float, ankle_drop: np.ndarray) -> np.ndarray:
    """Fill in the world rotations of thighs and shins, from hip, knee, ankle and toe. Returns the pelvis's position."""
    pelvis = world[:, sk.PELVIS]
    root = legs[:, :, 0].mean(axis=1) - quat.rotate(pelvis, _REST[sk.HIPS].mean(axis=0))
    hips = root[:, None] + quat.rotate(pelvis[:, None], _REST[sk.HIPS])
    knees = legs[:, :, 1] + (hips - legs[:, :, 0]) / 2 + quat.rotate(pelvis[:, None], bodies.bow(sk.OFFSETS))
    points = np.stack([hips, knees, legs[:, :, 2] - np.outer(ankle_drop, quat.Y), legs[:, :, 3]], axis=2)
    world[:, sk.HIPS], world[:, sk.KNEES] = ik.fit_legs(pelvis, points, sk.OFFSETS, fps)
    return root


def _fit_upper_body(world: np.ndarray, points: np.ndarray, posture: Posture) -> None:
    """Fill in the world rotations of the pelvis, spine, neck, head and collars."""
    pelvis, raw_trunk, bones = _frames(points)
    pelvis = quat.multiply(pelvis, quat.about(quat.X, -posture.pelvis_pitch))
    trunk = quat.multiply(raw_trunk, quat.about(quat.X, -posture.trunk_pitch))
    bend = quat.to_rotvec(quat.relative(pelvis, trunk))
    local = np.tile(quat.IDENTITY, (len(points), sk.JOINTS, 1))
    local[:, sk.PELVIS], local[:, sk.SPINE] = pelvis, quat.from_rotvec(bend[:, None] * _SPINE_SHARES)
    world[:] = sk.world_from_local(local)

    # Tip the whole body by what the spine left over, so that the shoulders are where they were seen.
    def chord(joints: np.ndarray) -> np.ndarray:
        return joints[..., sk.COLLARS, :].mean(axis=-2) - joints[..., sk.HIPS, :].mean(axis=-2)

    reached = chord(sk.positions(np.zeros(3), world, sk.OFFSETS))
    world[:] = quat.multiply(quat.between(reached, quat.rotate(trunk, chord(_REST)))[:, None], world)

    at_ease = quat.rotate(quat.about(quat.X, posture.trunk_pitch), posture.bones)
    world[:, [sk.NECK, sk.HEAD, *sk.COLLARS]] = ik.aim(world[:, sk.CHEST, None], at_ease, bones)

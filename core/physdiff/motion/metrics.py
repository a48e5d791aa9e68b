"""The paper's Penetrate, Float and Skate, measured on the body's surface, and other measures of a motion."""

from collections.abc import Sequence

import numpy as np

from physdiff.motion import limbs, scene, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.flight import in_flight
from physdiff.motion.report import Box, PhysicalErrors

TOLERANCE_M = 0.005  # the paper's, for the approximate geometry of a body
SKATE_FPS = 20.0  # Skate is travel per frame, so it is measured at one rate whatever the motion's own
SLIDE_HEIGHT_M = 0.06  # a sole that is lower than this looks as if it were on the ground


def physical_errors(motion: Motion) -> PhysicalErrors:
    """Return the motion's mean Penetrate, Float, Skate and sliding, on its capsule surface and in its scene."""
    height = surface.lowest(*surface.posed(motion), motion.scene)
    return errors_on_surface(motion, height, surface.sole_depth(motion.offsets))


def errors_on_surface(motion: Motion, height: np.ndarray, sole_depth: np.ndarray) -> PhysicalErrors:
    """Return the mean errors of any surface, given its least clearance in each frame and its soles' depths."""
    sampled = motion.resample(SKATE_FPS)
    sole_heights, travel = _feet(sampled, sole_depth, motion.scene)
    errors = *_off_the_ground(height), _skate(sole_heights, travel)
    penetrate, floating, skate = (1000 * float(error.mean()) for error in errors)
    return PhysicalErrors(penetrate, floating, skate, 1000 * _slide_m_s(sampled, sole_heights, travel, motion.scene))


def errors_by_frame(motion: Motion) -> np.ndarray:
    """Return Penetrate, Float and Skate in mm: (frames, 3). A frame's Skate is that of the 1/20 s that it is in."""
    penetration, floating = _off_the_ground(surface.lowest(*surface.posed(motion), motion.scene))
    skate = _skate(*_feet(motion.resample(SKATE_FPS), surface.sole_depth(motion.offsets), motion.scene))
    interval = (np.arange(motion.frames) * SKATE_FPS / motion.fps).astype(int)
    return 1000 * np.stack([penetration, floating, skate.take(interval, mode="clip")], axis=1)


def _off_the_ground(height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Penetrate and Float in each frame, in metres."""
    return np.maximum(-height - TOLERANCE_M, 0), np.maximum(height - TOLERANCE_M, 0)


def _feet(motion: Motion, depth: np.ndarray, boxes: Sequence[Box]) -> tuple[np.ndarray, np.ndarray]:
    """Return two arrays (frames - 1, 4) for the ankle and foot joints, between each frame and the next.

    The first has the greater clearance of the sole under the joint, and the second the joint's horizontal travel.
    """
    joints = motion.joints[:, sk.ANKLES + sk.FEET]
    depths = np.concatenate([depth, depth + motion.offsets[sk.FEET, 1]])
    up = quat.rotate(motion.world_rotations[:, sk.ANKLES + sk.ANKLES], quat.Y)  # a sole turns with its ankle
    heights = scene.clearance(boxes, joints) - depths * up[..., 1]
    travel = np.linalg.norm(np.diff(joints[..., [0, 2]], axis=0), axis=-1)
    return np.maximum(heights[1:], heights[:-1]), travel


def _skate(sole_heights: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """Return the mean travel of the joints whose soles touch the ground or are below it, or zero if none does."""
    planted = sole_heights <= TOLERANCE_M
    return (travel * planted).sum(axis=1) / np.maximum(planted.sum(axis=1), 1)


def _slide_m_s(motion: Motion, sole_heights: np.ndarray, travel: np.ndarray, boxes: Sequence[Box]) -> float:
    """Return the mean speed of the stillest of the low joints, while there is one and the body is not in flight.

    Skate misses a foot that skims just above the ground. This does not, and a true footstep adds nothing to it.
    """
    body, ends = surface.posed(motion)
    flying = in_flight(surface.lowest(body, ends, boxes), surface.centre_of_mass(body, ends)[:, 1], motion.fps)
    low = (sole_heights <= SLIDE_HEIGHT_M) & ~(flying[1:] | flying[:-1])[:, None]
    stillest = np.where(low, travel, np.inf).min(axis=1)[low.any(axis=1)]
    return float(stillest.mean() * motion.fps) if len(stillest) else 0.0


def jerk(motion: Motion) -> float:
    """Return the joints' mean third difference, in m/s³. It depends on the frame rate."""
    if motion.frames <= 3:
        return 0.0
    return float(quat.norm(np.diff(motion.joints, 3, axis=0)).mean() * motion.fps**3)


def limb_overlap_mm(motion: Motion) -> float:
    """Return how deep a forearm, shin or foot is inside another part of the body: each frame's worst, averaged."""
    return 1000 * float(limbs.overlaps(motion).mean())

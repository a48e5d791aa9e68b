"""The paper's Penetrate, Float and Skate, measured on the body's surface."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors

TOLERANCE_M = 0.005  # the paper's, for the approximate geometry of a body
SKATE_FPS = 20.0  # Skate is travel per frame, so it is measured at one rate whatever the motion's own


def physical_errors(motion: Motion) -> PhysicalErrors:
    """Return the motion's mean Penetrate, Float and Skate, on its capsule surface."""
    return errors_on_surface(motion, surface.lowest(*surface.posed(motion)), surface.sole_depth(motion.offsets))


def errors_on_surface(motion: Motion, height: np.ndarray, sole_depth: np.ndarray) -> PhysicalErrors:
    """Return the mean errors of any surface, given its lowest point in each frame and its soles' depths."""
    penetrate, floating, skate = (1000 * float(error.mean()) for error in _errors(motion, height, sole_depth))
    return PhysicalErrors(penetrate, floating, skate)


def errors_by_frame(motion: Motion) -> np.ndarray:
    """Return Penetrate, Float and Skate in mm: (frames, 3). A frame's Skate is that of the 1/20 s that it is in."""
    height = surface.lowest(*surface.posed(motion))
    penetration, floating, skate = _errors(motion, height, surface.sole_depth(motion.offsets))
    interval = (np.arange(motion.frames) * SKATE_FPS / motion.fps).astype(int)
    return 1000 * np.stack([penetration, floating, skate.take(interval, mode="clip")], axis=1)


def _errors(motion: Motion, height: np.ndarray, sole_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return Penetrate and Float in each frame, and Skate between frames at `SKATE_FPS`, in metres."""
    skate = _skate(motion.resample(SKATE_FPS), sole_depth)
    penetration = np.maximum(-height - TOLERANCE_M, 0)
    floating = np.maximum(height - TOLERANCE_M, 0)
    return penetration, floating, skate


def _skate(motion: Motion, depth: np.ndarray) -> np.ndarray:
    """Return the horizontal travel of the ankle and foot joints whose soles touch the floor in two adjacent frames.

    Each frame gives the mean over the joints that touch, or zero. A sole below the floor touches it.
    """
    joints = motion.joints[:, sk.ANKLES + sk.FEET]
    depths = np.concatenate([depth, depth + motion.offsets[sk.FEET, 1]])
    up = quat.rotate(motion.world_rotations[:, sk.ANKLES + sk.ANKLES], quat.Y)  # a sole turns with its ankle
    touching = joints[..., 1] - depths * up[..., 1] <= TOLERANCE_M
    planted = touching[1:] & touching[:-1]
    travel = np.linalg.norm(np.diff(joints[..., [0, 2]], axis=0), axis=-1)
    return (travel * planted).sum(axis=1) / np.maximum(planted.sum(axis=1), 1)


def jerk(motion: Motion) -> float:
    """Return the joints' mean third difference, in m/s³. It depends on the frame rate."""
    if motion.frames <= 3:
        return 0.0
    return float(quat.norm(np.diff(motion.joints, 3, axis=0)).mean() * motion.fps**3)


def limb_overlap_mm(motion: Motion) -> float:
    """Return how deep a forearm, shin or foot is inside another part of the body: each frame's worst, averaged."""
    body, ends = surface.posed(motion)
    limbs = np.isin(body.joints, sk.ELBOWS + sk.KNEES + sk.ANKLES)
    worst = np.zeros(motion.frames)
    for limb in np.flatnonzero(limbs):
        joint = body.joints[limb]
        adjoining = (body.joints == joint) | (body.joints == sk.PARENTS[joint]) | (sk.PARENTS[body.joints] == joint)
        others = ~adjoining
        gaps = _segment_distance(ends[:, limb, None], ends[:, others]) - body.radii[limb] - body.radii[others]
        worst = np.maximum(worst, -gaps.min(axis=1))
    return 1000 * float(worst.mean())


def _segment_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the least distance between line segments, which are given by their ends (..., 2, 3)."""
    u = first[..., 1, :] - first[..., 0, :]
    v = second[..., 1, :] - second[..., 0, :]
    gap = first[..., 0, :] - second[..., 0, :]
    uu, uv, vv = quat.dot(u, u), quat.dot(u, v), quat.dot(v, v)
    ug, vg = quat.dot(u, gap), quat.dot(v, gap)
    # The nearest points are s of the way along u and t along v. Clipping one moves the other, so s is found twice.
    s = np.clip((uv * vg - vv * ug) / (uu * vv - uv**2 + 1e-12), 0, 1)
    t = np.clip((uv * s + vg) / (vv + 1e-12), 0, 1)
    s = np.clip((uv * t - ug) / (uu + 1e-12), 0, 1)
    return quat.norm(gap + s * u - t * v)[..., 0]

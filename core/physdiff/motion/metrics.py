"""The paper's Penetrate, Float and Skate, measured on the body's surface."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors

TOLERANCE_M = 0.005
SKATE_FPS = 20.0


def physical_errors(motion: Motion) -> PhysicalErrors:
    """On the capsule surface."""
    return errors_on_surface(motion, surface.lowest(*surface.posed(motion)), surface.sole_depth(motion.offsets))


def errors_on_surface(motion: Motion, height: np.ndarray, sole_depth: np.ndarray) -> PhysicalErrors:
    """On any surface, given its lowest point in each frame and how far its soles lie below the ankles."""
    penetrate, floating, skate = (1000 * float(error.mean()) for error in _errors(motion, height, sole_depth))
    return PhysicalErrors(penetrate, floating, skate)


def errors_by_frame(motion: Motion) -> np.ndarray:
    """(frames, 3) Penetrate, Float and Skate in mm. A frame's Skate is that of the 1/20 s in which it falls."""
    height = surface.lowest(*surface.posed(motion))
    penetration, floating, skate = _errors(motion, height, surface.sole_depth(motion.offsets))
    interval = (np.arange(motion.frames) * SKATE_FPS / motion.fps).astype(int)
    return 1000 * np.stack([penetration, floating, skate.take(interval, mode="clip")], axis=1)


def _errors(motion: Motion, height: np.ndarray, sole_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In metres: Penetrate and Float in each frame, and Skate between frames at `SKATE_FPS`."""
    skate = _skate(motion.resample(SKATE_FPS), sole_depth)
    return np.maximum(-height - TOLERANCE_M, 0), np.maximum(height - TOLERANCE_M, 0), skate


def _skate(motion: Motion, depth: np.ndarray) -> np.ndarray:
    """Horizontal travel of the ankle and foot joints whose soles touch the floor in two adjacent frames.

    Each frame gives the mean over the joints that touch, or zero. A sole below the floor touches it.
    """
    joints = motion.joints[:, sk.ANKLES + sk.FEET]
    depths = np.concatenate([depth, depth + motion.offsets[sk.FEET, 1]])
    up = quat.rotate(motion.world_rotations[:, sk.ANKLES * 2], quat.Y)
    touching = joints[..., 1] - depths * up[..., 1] <= TOLERANCE_M
    planted = touching[1:] & touching[:-1]
    travel = np.linalg.norm(np.diff(joints[..., [0, 2]], axis=0), axis=-1)
    return (travel * planted).sum(axis=1) / np.maximum(planted.sum(axis=1), 1)


def jerk(motion: Motion) -> float:
    """The joints' mean third difference, in m/s³. It depends on the frame rate."""
    return float(quat.norm(np.diff(motion.joints, 3, axis=0)).mean() * motion.fps**3) if motion.frames > 3 else 0.0


def limb_overlap_mm(motion: Motion) -> float:
    """How deep a forearm, shin or foot is inside another part of the body: each frame's worst, averaged."""
    body, ends = surface.posed(motion)
    limbs = np.isin(body.joints, sk.ELBOWS + sk.KNEES + sk.ANKLES)
    worst = np.zeros(motion.frames)
    for limb in np.flatnonzero(limbs):
        joint = body.joints[limb]
        others = (body.joints != joint) & (body.joints != sk.PARENTS[joint]) & (sk.PARENTS[body.joints] != joint)
        gaps = _segment_distance(ends[:, limb, None], ends[:, others]) - body.radii[limb] - body.radii[others]
        worst = np.maximum(worst, -gaps.min(axis=1))
    return 1000 * float(worst.mean())


def _segment_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between line segments given by their ends (..., 2, 3)."""
    u, v, gap = (
        first[..., 1, :] - first[..., 0, :],
        second[..., 1, :] - second[..., 0, :],
        first[..., 0, :] - second[..., 0, :],
    )
    uu, uv, vv, ug, vg = (quat.dot(a, b) for a, b in ((u, u), (u, v), (v, v), (u, gap), (v, gap)))
    s = np.clip((uv * vg - vv * ug) / (uu * vv - uv**2 + 1e-12), 0, 1)
    t = np.clip((uv * s + vg) / (vv + 1e-12), 0, 1)
    s = np.clip((uv * t - ug) / (uu + 1e-12), 0, 1)
    return quat.norm(gap + s * u - t * v)[..., 0]

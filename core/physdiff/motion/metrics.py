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
    height = surface.lowest(*surface.place(motion))
    return PhysicalErrors(
        penetrate_mm=1000 * float(np.maximum(-height - TOLERANCE_M, 0).mean()),
        float_mm=1000 * float(np.maximum(height - TOLERANCE_M, 0).mean()),
        skate_mm=1000 * _skate(motion.resample(SKATE_FPS)),
    )


def _skate(motion: Motion) -> float:
    """Horizontal travel of the ankle and foot joints whose soles touch the floor in two adjacent frames.

    Each frame gives the mean over the joints that touch, or zero. A sole below the floor touches it.
    """
    joints = motion.joints[:, sk.ANKLES + sk.FEET]
    depth = surface.sole_depth(motion.offsets)
    depths = np.concatenate([depth, depth + motion.offsets[sk.FEET, 1]])
    up = quat.rotate(motion.world_rotations[:, sk.ANKLES * 2], quat.Y)
    touching = joints[..., 1] - depths * up[..., 1] <= TOLERANCE_M
    planted = touching[1:] & touching[:-1]
    travel = np.linalg.norm(np.diff(joints[..., [0, 2]], axis=0), axis=-1)
    return float(((travel * planted).sum(axis=1) / np.maximum(planted.sum(axis=1), 1)).mean())

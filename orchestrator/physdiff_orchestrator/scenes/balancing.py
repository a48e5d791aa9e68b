"""Keeps a drawn sitter in balance. Recorded ones lean on backrests, and push off with their hands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.signal import smooth
from physdiff.motion.sitting import Sitting, lowness, visits
from physdiff_orchestrator.directing import legs

FEET_AHEAD_M = 0.33  # of the hips, at most: near enough to stand up on
_FURTHEST_SHIFT_M = 0.14
_SEATED_M = 0.025  # above its resting height, the pelvis is off the seat
# The centre of mass is at least so far ahead of the hips on the seat, and at most so far behind the ankles off it.
_AHEAD_OF_HIPS_M, _BEHIND_ANKLES_M = 0.14, 0.04
_HANDOVER_S = 0.13  # for which the feet bear the weight before the seat is left, and after it is reached
_LEVER_M = 0.22  # by which a radian of lean moves the centre of mass
_MOST_LEAN_RAD = 0.5
_PASSES = 2


def balanced(motion: Motion, seated: Sequence[Sitting], free: np.ndarray) -> Motion:
    """Return a motion on a level floor, sitting nearer to its feet and leaning forward as far as its weight needs.

    Args:
        free: (frames,) from 0 where it must stay as it is to 1 where it may change.
    """
    for sitting in visits(motion, seated):
        motion = _balanced(motion, sitting, free)
    return motion


def _balanced(motion: Motion, sitting: Sitting, free: np.ndarray) -> Motion:
    size, heights = sk.size(motion.offsets), motion.root[:, 1]
    share = free * lowness(motion, sitting)
    seated = (share > 0) & (heights < np.median(heights[sitting.start : sitting.stop]) + _SEATED_M)
    if not seated.any():
        return motion
    ahead = np.array([np.sin(sitting.heading), 0, np.cos(sitting.heading)])
    ankles = motion.joints[:, sk.ANKLES]
    feet, hips = ankles.mean(axis=1) @ ahead, motion.joints[:, sk.HIPS].mean(axis=1) @ ahead
    shift = share * np.clip((feet - hips)[seated].mean() - size * FEET_AHEAD_M, 0, size * _FURTHEST_SHIFT_M)
    nearer = legs.with_ankles_at(replace(motion, root=motion.root + np.outer(shift, ahead)), ankles)

    on_feet = scipy.ndimage.maximum_filter1d(~seated, 2 * round(_HANDOVER_S * motion.fps) + 1)
    on_seat = np.where(seated, hips + shift + size * _AHEAD_OF_HIPS_M, -np.inf)
    least = np.maximum(on_seat, np.where(on_feet & (share > 0), feet - size * _BEHIND_ANKLES_M, -np.inf))
    leaning, lean = nearer, np.zeros(motion.frames)
    for _ in range(_PASSES):
        behind = np.maximum(least - surface.centre_of_mass(*surface.posed(leaning)) @ ahead, 0)
        lean = np.minimum(lean + smooth(behind, _HANDOVER_S * motion.fps) / (size * _LEVER_M), _MOST_LEAN_RAD)
        leaning = _leaning(nearer, free * lean)
    return leaning


def _leaning(motion: Motion, radians: np.ndarray) -> Motion:
    """Return the motion with all that is above the hips tilted forward about them."""
    rotations, tilt = motion.rotations.copy(), quat.about(quat.X, radians)
    rotations[:, sk.PELVIS] = quat.multiply(rotations[:, sk.PELVIS], tilt)
    rotations[:, sk.HIPS] = quat.relative(tilt[:, None], rotations[:, sk.HIPS])
    hips = motion.offsets[sk.HIPS].mean(axis=0)
    root = motion.joints[:, sk.HIPS].mean(axis=1) - quat.rotate(rotations[:, sk.PELVIS], hips)
    return replace(motion, root=root, rotations=rotations)

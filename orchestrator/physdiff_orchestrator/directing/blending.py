"""Puts the keys' own frames into a motion, with no jump on either side of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.signal import rise, smooth
from physdiff_orchestrator.request.constraints import Key

_BLEND_S = 0.6  # on each side of a key: about one footstep
_JOLT_S = 0.06  # the deviation of a filter that removes a jolt of a frame or two, and leaves the movement


def with_keys(motion: Motion, keys: Sequence[Key]) -> Motion:
    """The motion with the keys' frames exactly. What it was off by there fades out smoothly on both sides."""
    motion = _smoothed_near_poses(motion, keys)
    shifts = np.zeros((motion.frames, 3))
    turns = np.zeros((motion.frames, sk.JOINTS, 3))
    lower_keyed = np.zeros(motion.frames, dtype=bool)
    upper_keyed = np.zeros(motion.frames, dtype=bool)
    for key in keys:
        shifts[key.frames] = key.motion.root[: key.length] - motion.root[key.frames]
        differences = quat.relative(motion.rotations[key.frames], key.motion.rotations[: key.length])
        turns[key.frames] = quat.to_rotvec(differences)
        lower_keyed[key.frames] = True
        upper_keyed[key.frames] = not key.record.lower_body

    blend_frames = round(_BLEND_S * motion.fps)
    for part, keyed in (sk.LOWER, lower_keyed), (sk.UPPER, upper_keyed):
        joints = part == sk.PARTS
        turns[:, joints] = _faded(turns[:, joints], keyed, blend_frames)
    root = motion.root + _faded(shifts, lower_keyed, blend_frames)
    rotations = quat.multiply(motion.rotations, quat.from_rotvec(turns))
    return replace(motion, root=root, rotations=rotations, hands=_hands(motion, keys, blend_frames))


def unkeyed(motion: Motion, keys: Sequence[Key]) -> np.ndarray:
    """(frames,): 0 in the keys' frames, rising smoothly to 1 away from them."""
    free = np.ones(motion.frames, dtype=bool)
    for key in keys:
        free[key.frames] = False
    if not keys:
        return np.ones(motion.frames)
    return rise(scipy.ndimage.distance_transform_edt(free) / (_BLEND_S / 2 * motion.fps))


def _hands(motion: Motion, keys: Sequence[Key], blend_frames: int) -> np.ndarray | None:
    """The motion's own hands, with those of each key that gives the upper body and has any."""
    given = np.zeros((motion.frames, 2))
    keyed = np.zeros(motion.frames, dtype=bool)
    for key in keys:
        if key.motion.hands is not None and not key.record.lower_body:
            given[key.frames] = key.motion.hands[: key.length]
            keyed[key.frames] = True
    if not keyed.any():
        return motion.hands
    if motion.hands is None:  # the model knows nothing of hands, so they go straight from one key's to the next's
        frames = np.arange(motion.frames)
        return np.column_stack([np.interp(frames, frames[keyed], hand[keyed]) for hand in given.T])
    return np.clip(motion.hands + _faded(given - motion.hands, keyed, blend_frames), 0, 1)


def _smoothed_near_poses(motion: Motion, keys: Sequence[Key]) -> Motion:
    """The motion without the jolt with which the denoiser reaches each pose."""
    posed = np.zeros(motion.frames, dtype=bool)
    posed[[key.first for key in keys if key.record.pose]] = True
    if not posed.any():
        return motion
    frames_to_pose = scipy.ndimage.distance_transform_edt(~posed)
    nearness = np.exp(-np.square(frames_to_pose / (_BLEND_S / 2 * motion.fps)))
    sigma = _JOLT_S * motion.fps
    heights = motion.root[:, 1]
    root = motion.root + np.outer(nearness * (smooth(heights, sigma) - heights), quat.Y)
    rotations = quat.continuous(motion.rotations)
    rotations = quat.unit(rotations + nearness[:, None, None] * (smooth(rotations, sigma) - rotations))
    return replace(motion, root=root, rotations=rotations)


def _faded(values: np.ndarray, keyed: np.ndarray, blend_frames: int) -> np.ndarray:
    """The values in the keyed frames, zero far from those, and a spline in between."""
    near_a_key = scipy.ndimage.maximum_filter1d(keyed, 2 * blend_frames + 1)
    knots = np.flatnonzero(keyed | ~near_a_key)
    knot_values = values[knots]
    knot_values[~keyed[knots]] = 0
    if len(knots) == 1:
        return np.broadcast_to(knot_values, values.shape)
    frames = np.clip(np.arange(len(values)), knots[0], knots[-1])
    return scipy.interpolate.CubicSpline(knots, knot_values)(frames)

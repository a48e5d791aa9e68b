"""Cycles that are animated on the spot, as games have them. Their feet slide back as if on a treadmill."""

from dataclasses import replace

import numpy as np

from physdiff.motion import bodies, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion

_LEVEL = np.array([1.0, 0.0, 1.0])
# On a body of size 1.
_PLANTED_M = 0.025  # above the lowest that a sole gets
_SLOWEST_M_S = 0.15
_WIDEST_SWAY_M = 0.5  # of the pelvis, over the whole clip
_MOST_DRIFT = 0.2  # the pelvis's own travel, as a share of the treadmill's
_LEAST_AGREEMENT = 0.75  # a planted foot's mean velocity along the treadmill, over its mean speed


def travel(motion: Motion) -> np.ndarray | None:
    """(frames, 3): the shift that stops the feet of a cycle on the spot from sliding. None for any other motion."""
    size = sk.size(motion.offsets)
    if np.ptp(motion.root * _LEVEL, axis=0).max() > _WIDEST_SWAY_M * size:
        return None
    body, ends = surface.posed(motion)
    soles = ends[:, :4].reshape(motion.frames, 2, 4, 3)  # each foot's corners
    heights = np.maximum(soles[1:, ..., 1], soles[:-1, ..., 1])
    velocities = np.diff(soles, axis=0) * _LEVEL * motion.fps
    # A foot rolls from heel to toe, and only its lowest corner rests on the floor.
    lowest = np.take_along_axis(velocities, heights.argmin(axis=2)[..., None, None], axis=2)[:, :, 0]
    heights = heights.min(axis=2)
    lowest_of_each = np.percentile(heights, 10, axis=0)
    planted = (heights <= heights[:, ::-1] + _PLANTED_M * size / 5) & (heights < lowest_of_each + _PLANTED_M * size)
    on_feet = np.median(surface.sole_heights(body, ends).min(axis=1) - surface.lowest(body, ends)) < 4 * _PLANTED_M
    if not (on_feet and planted.any(axis=0).all()):
        return None

    direction = quat.unit(lowest[planted].mean(axis=0))
    for foot in lowest[planted[:, 0], 0], lowest[planted[:, 1], 1]:
        if (foot @ direction).mean() <= _LEAST_AGREEMENT * quat.norm(foot).mean():
            return None
    left, right = (velocities.mean(axis=2) @ direction).T
    if left @ right >= 0:  # feet that go the same way are jumping or slipping, not stepping
        return None
    speed = np.percentile(
        lowest[planted] @ direction, range(25, 76, 5)
    ).mean()  # without the frames of landing and lifting
    drift = np.linalg.norm((motion.root[-1] - motion.root[0]) * _LEVEL) / motion.seconds
    if speed < _SLOWEST_M_S * size or drift > _MOST_DRIFT * speed:
        return None
    return np.outer(np.arange(motion.frames) / motion.fps, -speed * direction)


def without_travel(simulated: Motion, shift: np.ndarray, offsets: np.ndarray) -> Motion:
    """A simulated cycle back on the spot, with its report. `shift` is what `travel` gave for a body with `offsets`."""
    return replace(simulated, root=simulated.root - bodies.stride(offsets, simulated.offsets) * shift)

"""Where and when each foot stands, at whatever height, and the floor that those stances imply."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.flight import in_flight
from physdiff.motion.signal import runs

HEEL, BALL = 0, 1
LEAST_STEP_M = 0.08  # stances on one floor differ by less, even in generated motion

_STILL_M_S = 0.35  # over the ground, of the heel or the ball
_LEVEL_M_S = 0.15  # up or down; a body that drifts more slowly gains less than a step between two stances
_SHORTEST_STANCE_S = 0.13
_LOWEST_M = 0.04  # a foot this near the body's lowest point may bear its weight
_UNDER_HIP = 0.5  # of the leg's length: how far below its hip a foot is when the leg can push on it
_HANDOVER_S = 0.25  # a body that is on neither foot for longer flies, or floats
_LEAST_FLYING_SHARE = 0.3  # of the time between two stances; the rest is take-off and landing


class Stance(NamedTuple):
    side: int  # 0 is the left foot
    start: int
    stop: int
    height: float


def soles(motion: Motion) -> np.ndarray:
    """Return the points of the soles under the ankles and the foot joints: (frames, left or right, HEEL or BALL, 3)."""
    heels = -np.outer(surface.sole_depth(motion.offsets), quat.Y)
    points = np.stack([heels, heels + motion.offsets[sk.FEET] * (1, 0, 1)], axis=1)
    return motion.joints[:, sk.ANKLES, None] + quat.rotate(motion.world_rotations[:, sk.ANKLES, None], points)


def stances(motion: Motion, points: np.ndarray) -> list[Stance]:
    """Return the stretches in which a foot is still and bears the body, in order. `points` are the motion's `soles`.

    A foot that is held still in the air is never the body's lowest part, and so has no stance.
    """
    heights = np.minimum(points[:, :, HEEL, 1], points[:, :, BALL, 1])
    velocities = np.gradient(points, axis=0) * motion.fps
    still = (np.hypot(velocities[..., 0], velocities[..., 2]) < _STILL_M_S) & (np.abs(velocities[..., 1]) < _LEVEL_M_S)
    still = (still & (points[..., 1] < heights[..., None] + _LOWEST_M)).any(axis=2)
    lowest = np.minimum(heights.min(axis=1), motion.joints[..., 1].min(axis=1))
    under_hip = motion.joints[:, sk.HIPS, 1] - heights > _UNDER_HIP * sk.leg_length(motion.offsets)
    bearing = under_hip & (heights < lowest[:, None] + _LOWEST_M)
    found = [
        Stance(side, start, stop, float(np.sort(heights[start:stop, side])[(stop - start) // 2]))
        for side in (0, 1)
        for start, stop in runs(still[:, side])
        if stop - start >= _SHORTEST_STANCE_S * motion.fps and bearing[start:stop, side].any()
    ]
    return sorted(found, key=lambda stance: stance.start)


def levels(motion: Motion, points: np.ndarray, found: Sequence[Stance]) -> list[list[Stance]]:
    """Return the stances, split wherever the body steps or jumps to another height. Drifting there does not count."""
    heights = np.minimum(points[:, :, HEEL, 1], points[:, :, BALL, 1])
    groups = [[stance] for stance in found[:1]]
    for before, after in pairwise(found):
        left_at = min(before.stop - 1, after.start)
        at_once = heights[after.start, after.side] - heights[left_at, before.side]
        differs = abs(after.height - before.height) >= LEAST_STEP_M and abs(at_once) >= LEAST_STEP_M / 2
        if differs and _steps_or_jumps(motion, before, after):
            groups.append([])
        groups[-1].append(after)
    return groups


def _steps_or_jumps(motion: Motion, before: Stance, after: Stance) -> bool:
    if after.start - before.stop <= _HANDOVER_S * motion.fps and before.side != after.side:
        return True
    if after.start <= before.stop:
        return False
    first = max(before.stop - round(_HANDOVER_S * motion.fps), 0)
    body, ends = surface.posed(motion.cut(first, after.stop))
    ground = np.interp(first + np.arange(len(ends)), (before.stop, after.start), (before.height, after.height))
    flying = in_flight(surface.lowest(body, ends) - ground, surface.centre_of_mass(body, ends)[:, 1], motion.fps)
    return bool(flying[before.stop - first : after.start - first].mean() >= _LEAST_FLYING_SHARE)


def floor_heights(groups: Sequence[Sequence[Stance]], frames: int) -> np.ndarray:
    """Return the floor's height in each frame, given the `levels`. It is the lowest of them, and may drift."""
    lowest = min(stance.height for group in groups for stance in group)
    on_floor = [group for group in groups if min(stance.height for stance in group) < lowest + LEAST_STEP_M]
    knots = sorted(((each.start + each.stop) / 2, each.height) for group in on_floor for each in group)
    return np.interp(np.arange(frames), *np.transpose(knots))

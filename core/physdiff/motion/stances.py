"""Where and when each foot stands, at whatever height, and the floor that those stances imply."""

from collections.abc import Sequence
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
_HANDOVER_S = 0.25  # a body that is on neither foot for longer flies, climbs or floats
_LEAST_EXPLAINED_SHARE = 0.4  # of the time between two stances; the rest is take-off and landing
_FASTEST_RISE_M_S, _FASTEST_M_S = 4.5, 10.0  # a leap of a metre, and a sprint
_RECENT_STANCES = 4  # one foot may shuffle so many times while the other stays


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


def stances(motion: Motion, points: np.ndarray, seated: np.ndarray) -> list[Stance]:
    """Return the stretches in which a foot is still and bears the body, in order. `points` are the motion's `soles`.

    A foot that is held still in the air is never the body's lowest part, and so has no stance. Nor has a foot that
    rests only in the frames that are `seated`.
    """
    heights = np.minimum(points[:, :, HEEL, 1], points[:, :, BALL, 1])
    still = (_is_still(points, motion.fps) & (points[..., 1] < heights[..., None] + _LOWEST_M)).any(axis=2)
    lowest = np.minimum(heights.min(axis=1), motion.joints[..., 1].min(axis=1))
    under_hip = motion.joints[:, sk.HIPS, 1] - heights > _UNDER_HIP * sk.leg_length(motion.offsets)
    bearing = under_hip & (heights < lowest[:, None] + _LOWEST_M) & ~seated[:, None]
    found = [
        Stance(side, start, stop, float(np.sort(heights[start:stop, side])[(stop - start) // 2]))
        for side in (0, 1)
        for start, stop in runs(still[:, side])
        if stop - start >= _SHORTEST_STANCE_S * motion.fps and bearing[start:stop, side].any()
    ]
    return sorted(found, key=lambda stance: stance.start)


def _is_still(points: np.ndarray, fps: float) -> np.ndarray:
    velocities = np.gradient(points, axis=0) * fps
    return (np.hypot(velocities[..., 0], velocities[..., 2]) < _STILL_M_S) & (np.abs(velocities[..., 1]) < _LEVEL_M_S)


def levels(motion: Motion, points: np.ndarray, found: Sequence[Stance]) -> list[list[Stance]]:
    """Return the stances, split wherever the body steps or jumps to another height. Drifting there does not count."""
    groups = [[stance] for stance in found[:1]]
    for after in found[1:]:
        before = max(groups[-1][-_RECENT_STANCES:], key=lambda stance: stance.stop)
        differ = _differ_in_height(motion, points, before, after)
        if differ and not _teleports(motion, before, after) and not _floats(motion, before, after):
            groups.append([])
        groups[-1].append(after)
    return groups


def _differ_in_height(motion: Motion, points: np.ndarray, before: Stance, after: Stance) -> bool:
    """Whether two stances are a step apart: as wholes, at the moment of the change, and at the ankles too.

    The first alone is also true of a body that drifts as it stands, and of a foot that was captured at a wrong angle.
    """
    if abs(after.height - before.height) < LEAST_STEP_M:
        return False
    left_at = min(before.stop - 1, after.start)
    at_once = points[after.start, after.side, :, 1].min() - points[left_at, before.side, :, 1].min()
    ankles = [motion.joints[each.start : each.stop, sk.ANKLES[each.side], 1].min() for each in (before, after)]
    return bool(min(abs(at_once), abs(ankles[1] - ankles[0])) >= LEAST_STEP_M / 2)


def _teleports(motion: Motion, before: Stance, after: Stance) -> bool:
    """Whether the pelvis is quicker between two stances than any leap, as it is after a rest pose or a lost marker."""
    between = motion.root[max(min(before.stop, after.start) - 2, 0) : after.start + 2]
    velocities = np.diff(between, axis=0) * motion.fps
    return bool(velocities[:, 1].max() > _FASTEST_RISE_M_S or quat.norm(velocities).max() > _FASTEST_M_S)


def _floats(motion: Motion, before: Stance, after: Stance) -> bool:
    """Whether the body spends long between two stances neither in flight nor with any joint at rest."""
    if after.start - before.stop <= _HANDOVER_S * motion.fps:
        return False
    first = max(before.stop - round(_HANDOVER_S * motion.fps), 0)
    around = motion.cut(first, after.stop)
    body, ends = surface.posed(around)
    ground = np.interp(first + np.arange(around.frames), (before.stop, after.start), (before.height, after.height))
    flying = in_flight(surface.lowest(body, ends) - ground, surface.centre_of_mass(body, ends)[:, 1], motion.fps)
    explained = flying | _is_still(around.joints, motion.fps).any(axis=1)
    return bool(explained[before.stop - first : after.start - first].mean() < _LEAST_EXPLAINED_SHARE)


def floor_heights(groups: Sequence[Sequence[Stance]], frames: int) -> np.ndarray:
    """Return the floor's height in each frame, given the `levels`. It is the lowest of them, and may drift."""
    lowest = min(stance.height for group in groups for stance in group)
    on_floor = [group for group in groups if min(stance.height for stance in group) < lowest + LEAST_STEP_M]
    knots = sorted(((each.start + each.stop) / 2, each.height) for group in on_floor for each in group)
    return np.interp(np.arange(frames), *np.transpose(knots))

"""When a body sits on something, as against squatting, crouching or sitting on the floor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.signal import rise, runs, smooth

_RAISED_THIGH = 0.82  # the cosine of 35° from hanging, as on a high stool
_UPRIGHT = 0.45  # the cosine of the trunk's greatest lean, either way
_STILL_M_S = 0.2  # of the pelvis over the ground, which rocks as the trunk leans
_LEVEL_M_S = 0.08  # up or down
_SMOOTHING_S = 0.06
_SHORTEST_S = 0.25
_LOWEST_SEAT_M = 0.15  # above the body's lowest point
_BEARING_M = 0.1  # a part this near the lowest point may be on the ground
_BEHIND_M = 0.04  # a centre of mass that is further behind every such part would topple the body
_TOPPLING_S = 0.2  # for so long, and not just while it changes direction
_RISEN_M = 0.15  # between two sittings, or else they are one visit to a seat
_UPRIGHT_SHARE = 0.96  # of the pelvis's height at rest


class Sitting(NamedTuple):
    start: int
    stop: int
    places: np.ndarray  # (frames, 3) the underside of the buttocks
    heading: float  # radians, along the thighs


def sittings(motion: Motion) -> list[Sitting]:
    """Return the stretches in which the pelvis rests off the floor, where the feet alone could not hold it."""
    joints = motion.joints
    thighs = quat.unit(joints[:, sk.KNEES] - joints[:, sk.HIPS])
    trunk = quat.unit(joints[:, sk.NECK] - joints[:, sk.PELVIS])
    posed = (-thighs[..., 1] < _RAISED_THIGH).all(axis=1) & (trunk[:, 1] > 0)
    if posed.sum() < _SHORTEST_S * motion.fps:
        return []
    hips = smooth(joints[:, sk.HIPS].mean(axis=1), _SMOOTHING_S * motion.fps)
    velocity = np.gradient(hips, axis=0) * motion.fps
    still = (np.hypot(velocity[:, 0], velocity[:, 2]) < _STILL_M_S) & (np.abs(velocity[:, 1]) < _LEVEL_M_S)

    found = []
    for start, stop in runs(posed & still):
        if stop - start < max(_SHORTEST_S * motion.fps, 2):
            continue
        body, ends = surface.posed(motion.cut(start, stop))
        places = buttocks(body, ends)
        ahead = quat.unit(thighs[start:stop].sum(axis=1) * (1, 0, 1))
        is_raised = places[:, 1] - surface.lowest(body, ends) > _LOWEST_SEAT_M * sk.size(motion.offsets)
        toppling = is_raised & (trunk[start:stop, 1] > _UPRIGHT) & (_overhang(body, ends, -ahead) > _BEHIND_M)
        if toppling.sum() >= _TOPPLING_S * motion.fps:
            x, _, z = ahead.sum(axis=0)
            found.append(Sitting(start, stop, places, float(np.arctan2(x, z))))
    return found


def visits(motion: Motion, seated: Sequence[Sitting]) -> list[Sitting]:
    """Return the first of the sittings after each time that the body has stood."""
    found: list[Sitting] = []
    for sitting in seated:
        heights = motion.root[found[-1].start : sitting.start, 1] if found else None
        if heights is None or heights.max() > heights[0] + _RISEN_M:
            found.append(sitting)
    return found


def lowness(motion: Motion, sitting: Sitting, level: float = 0.0) -> np.ndarray:
    """Return 1 while the body sits, falling to 0 where it stands on this level before and after, and 0 beyond."""
    heights, upright = motion.root[:, 1] - level, upright_height(motion.offsets)
    low = np.zeros(motion.frames, dtype=bool)
    for start, stop in runs(heights < upright):
        low[start:stop] = start < sitting.stop and stop > sitting.start
    depth = max(upright - np.median(heights[sitting.start : sitting.stop]), 1e-3)
    return low * rise(np.maximum(upright - heights, 0) / depth)


def upright_height(offsets: np.ndarray) -> float:
    """Return the pelvis's height over which a body is no longer getting down or up."""
    at_rest = surface.sole_depth(offsets).mean() - offsets[sk.HIPS + sk.KNEES + sk.ANKLES, 1].sum() / 2
    return _UPRIGHT_SHARE * float(at_rest)


def buttocks(body: surface.Surface, ends: np.ndarray) -> np.ndarray:
    """Return the point under the pelvis (frames, 3) that is as low as it, or as the top of a thigh if that is lower."""
    pelvis, thighs = body.joints == sk.PELVIS, np.isin(body.joints, sk.HIPS)
    places = ends[:, pelvis].mean(axis=(1, 2))
    under_thighs = (ends[:, thighs, 0, 1] - body.radii[thighs]).mean(axis=1)
    places[:, 1] = np.minimum(places[:, 1] - body.radii[pelvis], under_thighs)
    return places


def _overhang(body: surface.Surface, ends: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return how far the centre of mass is past all the parts that are on the ground, along each frame's direction."""
    grounded = ends[..., 1] - body.radii[:, None] < surface.lowest(body, ends)[:, None, None] + _BEARING_M
    along = quat.dot(ends - surface.centre_of_mass(body, ends)[:, None, None], direction[:, None, None])[..., 0]
    return -np.where(grounded, along, -np.inf).max(axis=(1, 2))

"""Puts a draft that was drawn on a level floor onto the boxes: each foot on a tread, and each swing clear of them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.signal import rise, smooth
from physdiff.motion.track import heading
from physdiff_orchestrator.directing import legs
from physdiff_orchestrator.scenes import footsteps, terrain
from physdiff_orchestrator.scenes.footsteps import Feet, Step

_SWING = np.linspace(0, 1, 41)  # the shares of a swing's length at which the ground is looked at
_CLEARANCE_M = 0.04  # of a swinging foot over an edge
_HURDLE_CLEARANCE_M = 0.04  # more, over what it is not to land on
_SWING_SMOOTHING_S = 0.025
_PELVIS_SMOOTHING_S = 0.09
_FOLLOWING_S = 0.2  # over which the pelvis follows the feet to their new places
_UPPER_SHARE = 0.2  # with its feet on two levels, a body is so far from the lower to the upper
_STAIR_M = 0.15  # a swing that rises or falls so much is wholly a stair's
_HEEL_UP_KEPT = 0.6  # on a stair, of a foot's pitch. With its toes up it keeps none, and lands flat.
_LEAN_RAD_PER_M_S, _MOST_LEAN_RAD = 0.6, 0.25  # forward, by the rate of climb
_SLOWING_PER_M, _MAKING_UP_S = 4.0, 2.0  # of a swing over a hurdle, and the time in which that is made up
_NEAR_M = 1.5  # at twice this from any edge, the feet are left as they were drawn
_ON_FEET = 0.3  # of the leg's length: a body whose hips are lower than this above its feet is not walking


def on_treads(
    motion: Motion, draft: Motion, levels: np.ndarray, boxes: Sequence[Box], avoided: Sequence[Box]
) -> tuple[Motion, np.ndarray]:
    """Return the motion on the boxes, and by how much a foot swings over something in each frame.

    Args:
        draft: the same poses on the track that they were drawn for, where it is plain which foot is planted.
        levels: (frames,) of the ground under the motion's track.
        avoided: those of the boxes that are not to be stepped on.
    """
    drawn, own, headings = Feet.of(draft), Feet.of(motion), heading(motion)
    steps = footsteps.steps_of(drawn, motion.fps)
    places, heights = footsteps.footholds(steps, motion, levels, boxes, avoided, headings)
    floor, size = footsteps.floor_of(drawn), sk.size(motion.offsets)
    turns = np.exp(1j * (headings - heading(draft)))

    new_places, shifts = np.zeros((2, motion.frames, 2), dtype=complex)
    ground, lift, steepness, hurdles = np.zeros((4, motion.frames, 2))
    for side in 0, 1:
        own_steps = [n for n, step in enumerate(steps) if step.side == side]
        for n in own_steps:
            stance = slice(steps[n].start, steps[n].stop), side
            new_places[stance], ground[stance], lift[stance] = places[n], heights[n], heights[n]
        for before, after in pairwise(own_steps):
            frames = slice(steps[before].stop - 1, steps[after].start + 1)
            swing, ends = (frames, side), [before, after]
            progress, bow = _progress(drawn.places[swing], drawn.clearances[swing])
            shares, lift[swing] = _arc(progress, places[ends], heights[ends], size * own.facings[swing], boxes)
            new_places[swing] = np.interp(shares, (0, 1), places[ends]) + bow * turns[frames]
            ground[swing] = np.interp(progress, (0, 1), heights[ends])
            steepness[swing] = min(np.ptp(lift[swing]) / _STAIR_M, 1)
            hurdles[swing] = lift[swing].max() - heights[ends].max()
        shifts[:, side] = _shifts([steps[n] for n in own_steps], places[own_steps], own.places[:, side], motion.fps)

    share = _on_feet(motion) * _near_an_edge(motion, boxes)
    steepness = smooth(scipy.ndimage.maximum_filter1d(steepness, round(_FOLLOWING_S * motion.fps) | 1, axis=0), 2)
    climb = _climb(ground, steps, motion.fps)
    shift = share * smooth(shifts.mean(axis=1), _FOLLOWING_S * motion.fps)
    root = motion.root + np.column_stack([shift.imag, climb - share * floor, shift.real])

    sigma = _SWING_SMOOTHING_S * motion.fps
    feet = _flattened(motion.world_rotations[:, sk.ANKLES], steepness)
    soles = smooth(new_places, sigma)
    heights = smooth(lift, sigma) + (1 - steepness) * _swing_clearances(drawn.clearances - floor, steps)
    ankles = np.stack([soles.imag, heights, soles.real], axis=-1) + footsteps.ankles_over_soles(feet, motion.offsets)
    carried = motion.joints[:, sk.ANKLES] + (root - motion.root)[:, None]
    ankles = carried + share[:, None, None] * (ankles - carried)

    rotations = motion.rotations.copy()
    rotations[:, sk.ANKLES] = quat.relative(motion.world_rotations[:, sk.KNEES], feet)
    rate = smooth(np.gradient(climb) * motion.fps, 2 * _FOLLOWING_S * motion.fps)
    lean = quat.about(quat.X, np.clip(_LEAN_RAD_PER_M_S * rate, 0, _MOST_LEAN_RAD))
    rotations[:, sk.SPINE1] = quat.multiply(lean, rotations[:, sk.SPINE1])
    carried_along = _within_reach(replace(motion, root=root, rotations=rotations), ankles)
    return legs.with_ankles_at(carried_along, ankles), hurdles.max(axis=1)


def unhurried(motion: Motion, hurdles_m: np.ndarray) -> Motion:
    """Return the motion, slowed while a foot swings over something. The frames around make up the time."""
    slowness = 1 + _SLOWING_PER_M * np.maximum(hurdles_m - 2 * _CLEARANCE_M, 0)
    if slowness.max() == 1:
        return motion
    slowness = smooth(slowness, _PELVIS_SMOOTHING_S * motion.fps)
    times = np.cumsum(slowness / smooth(slowness, _MAKING_UP_S * motion.fps))
    frames = np.interp(np.linspace(times[0], times[-1], motion.frames), times, np.arange(motion.frames))
    return motion.at(frames, motion.fps)


def _progress(places: np.ndarray, clearances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of a drawn swing that is done in each frame, and how far it bows from the straight way then."""
    distances = np.cumsum([0, *(np.hypot(np.abs(np.diff(places)), np.diff(clearances)) + 1e-6)])
    progress = distances / distances[-1]
    return progress, places - np.interp(progress, (0, 1), places[[0, -1]])


def _arc(
    progress: np.ndarray, places: np.ndarray, heights: np.ndarray, feet: np.ndarray, boxes: Sequence[Box]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, at each progress of a swing, the share of the way from one place to the other, and the sole's height.

    The foot follows a string that is drawn taut over whatever is in between. `feet` are its directions and size.
    """
    way = np.interp(_SWING, (0, 1), places)
    outlines = way[:, None] + np.interp(_SWING, progress, feet)[:, None] * footsteps.OUTLINE_M
    under = terrain.heights(boxes, outlines, heights.max())
    under = np.where(under > heights.max() + terrain.HIGHEST_STEP_M, 0, under).max(axis=1)  # a wall is not stepped over
    needed = np.where(under > heights.min() + terrain.LOWEST_STEP_M / 2, under + _CLEARANCE_M, heights.min())
    needed += _HURDLE_CLEARANCE_M * (under > heights.max() + terrain.LOWEST_STEP_M)
    needed[[0, -1]] = heights
    slopes = scipy.optimize.isotonic_regression(np.diff(needed), increasing=False).x
    string = heights[0] + np.cumsum([0, *slopes])
    lengths = np.cumsum([0, *np.hypot(slopes, abs(places[1] - places[0]) * _SWING[1] + 1e-9)])
    return np.interp(progress * lengths[-1], lengths, _SWING), np.interp(progress * lengths[-1], lengths, string)


def _shifts(steps: Sequence[Step], places: np.ndarray, own_places: np.ndarray, fps: float) -> np.ndarray:
    """Return how far one foot is moved in each frame, leaving out its sliding in a stance that is only a stride's."""
    margin = round(2 * _FOLLOWING_S * fps)
    frames, shifts = [], []
    for step, place in zip(steps, places, strict=True):
        first = step.start + margin if step.start else 0
        last = step.stop - 1 - margin if step.stop < len(own_places) else step.stop - 1
        own = np.arange(min(first, step.middle), max(last, step.middle) + 1)
        frames.append(own)
        shifts.append(place - own_places[own])
    return np.interp(np.arange(len(own_places)), np.concatenate(frames), np.concatenate(shifts))


def _climb(ground: np.ndarray, steps: Sequence[Step], fps: float) -> np.ndarray:
    """Return the height by which the pelvis is lifted. It changes while a foot swings, and stays near the lower one."""
    frames = np.unique([frame for step in steps for frame in (step.start, step.stop - 1)])
    levels = ground[frames].min(axis=1) + _UPPER_SHARE * np.ptp(ground[frames], axis=1)
    return smooth(np.interp(np.arange(len(ground)), frames, levels), _PELVIS_SMOOTHING_S * fps)


def _swing_clearances(clearances: np.ndarray, steps: Sequence[Step]) -> np.ndarray:
    """Return the drawn clearances (frames, 2), with none in a stance. A foot in the air at an end stays there."""
    kept = np.maximum(clearances, 0)
    for step in steps:
        if step.stop - step.start > 1:
            kept[step.start : step.stop, step.side] = 0
    return smooth(kept, 1)


def _flattened(feet: np.ndarray, steepness: np.ndarray) -> np.ndarray:
    """Return the feet's rotations (frames, 2, 4), nearer to flat where they are on stairs."""
    flat = quat.about(quat.Y, np.angle(footsteps.facing(feet)))
    kept = np.where(quat.rotate(feet, quat.Z)[..., 1] < 0, _HEEL_UP_KEPT, 0)
    return quat.slerp(feet, flat, (steepness * (1 - kept))[..., None])


def _on_feet(motion: Motion) -> np.ndarray:
    """Return how surely the body is on its feet in each frame, and not lying, rolling or on its hands."""
    above = motion.joints[:, sk.HIPS, 1].mean(axis=1) - motion.joints[:, sk.ANKLES, 1].min(axis=1)
    return smooth((above > _ON_FEET * sk.leg_length(motion.offsets)).astype(float), _PELVIS_SMOOTHING_S * motion.fps)


def _near_an_edge(motion: Motion, boxes: Sequence[Box]) -> np.ndarray:
    """Return 1 in the frames in which the body is near the edge of a box, falling to 0 on open ground."""
    positions, distances = motion.root @ (1j, 0, 1), np.full(motion.frames, np.inf)
    for box in boxes:
        distances = np.minimum(distances, np.abs(terrain.outside(box, positions)))
    return 1 - rise(np.maximum(distances / _NEAR_M - 1, 0))


def _within_reach(motion: Motion, ankles: np.ndarray) -> Motion:
    """Return the motion with the pelvis lowered, smoothly, wherever a leg is too short for its ankle."""
    to_ankles = ankles - motion.joints[:, sk.HIPS]
    level = np.hypot(to_ankles[..., 0], to_ankles[..., 2])
    deepest = np.sqrt(np.maximum(legs.longest_reach(motion)[..., 0] ** 2 - level**2, level**2))
    excess = np.maximum(-to_ankles[..., 1] - deepest, 0).max(axis=1)
    sigma = _PELVIS_SMOOTHING_S * motion.fps
    lowering = smooth(scipy.ndimage.maximum_filter1d(excess, 2 * round(sigma) + 1), sigma)
    return replace(motion, root=motion.root - np.outer(lowering, quat.Y))

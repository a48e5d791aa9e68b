"""A draft's footsteps, and where among the boxes each of them is to land."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import surface
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.signal import runs, smooth
from physdiff_orchestrator.scenes import terrain

_SWINGING_M_S = 0.3  # by which a foot that swings is faster than the other
_SLIDING_M_S = 0.6  # a foot that is faster than this is not what the other is compared with: both are in the air
_LIFTED_M = 0.06
_SHORTEST_SWING_S, _SHORTEST_STEP_M = 0.1, 0.05
_SPEED_SMOOTHING_S = 0.03
_FLOOR_PERCENTILE = 30  # of the lower sole's height; a draft may float or sink a little

# Where a foot may be moved to, as seen from the body: up to about a step ahead or back, and a little to each side.
_SHIFTS_M = (np.arange(-0.6, 0.61, 0.02)[:, None] + 1j * np.array([-0.1, -0.05, 0, 0.05, 0.1])).ravel()
# Points of a sole, from under the ankle of the default body: those that need ground, and those that need room.
_BEARING_M = np.array([0.05, -0.045, 0.0, 0.1, 0.14])[:, None] + 1j * np.array([0, -0.035, 0.035])
OUTLINE_M = (np.array([-0.1, 0.0, 0.1, 0.205])[:, None] + 1j * np.array([-0.065, 0.065])).ravel()

# Each of these amounts costs 1.
_STRIDE_M = 0.13  # of change in a step's length
_SHIFT_M = 0.5  # of a footstep from where the draft has it
_SIDEWAYS_M = 0.06  # the same, to a side
_STANDING_S = 0.7  # of a stance; one that is longer is that much harder to move
_RISE_M = 0.13  # from one foot to the other, so that stairs are taken one at a time
_OFF_LEVEL_M = 0.25  # between a foot and the ground under the body's track
_OVERHANG = 0.15  # as a share of the sole
_IMPOSSIBLE = 1e4


class Feet(NamedTuple):
    """Both feet as if each were rolled flat about its lowest corner. Arrays are (frames, 2)."""

    places: np.ndarray  # under the ankles, as in a `Track`
    facings: np.ndarray  # complex units
    clearances: np.ndarray

    @classmethod
    def of(cls, motion: Motion) -> "Feet":
        rotations = motion.world_rotations[:, sk.ANKLES]
        soles = motion.joints[:, sk.ANKLES] - ankles_over_soles(rotations, motion.offsets)
        return cls(soles[..., 2] + 1j * soles[..., 0], facing(rotations), soles[..., 1])


class Step(NamedTuple):
    """The frames in which one foot stays in one place."""

    side: int
    start: int
    stop: int

    @property
    def middle(self) -> int:
        return (self.start + self.stop - 1) // 2


def facing(rotations: np.ndarray) -> np.ndarray:
    """Return the way that feet face, as complex units. It is read from their X axes, which pitching leaves alone."""
    across = quat.rotate(rotations, quat.X)
    return np.exp(1j * np.arctan2(-across[..., 2], across[..., 0]))


def ankles_over_soles(rotations: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return where ankles (frames, 2, 3) are from their `Feet`'s places on the ground, for feet that are turned so."""
    body = surface.build(offsets)
    corners = body.ends[: surface.SOLES].reshape(2, 4, 3)
    pivots = np.stack([corners[:, ::2].mean(axis=1), corners[:, 1::2].mean(axis=1)], axis=1)  # heel and toe
    turned = quat.rotate(rotations[:, :, None], pivots)
    flat = quat.rotate(quat.about(quat.Y, np.angle(facing(rotations)))[:, :, None], pivots)
    rolled = np.where(turned[..., 0, 1:2] < turned[..., 1, 1:2], *np.moveaxis(flat - turned, 2, 0))
    rolled[..., 1] = body.radii[0] - quat.rotate(rotations[:, :, None], corners)[..., 1].min(axis=2)
    return rolled


def floor_of(feet: Feet) -> float:
    """Return the height that the draft's feet stand at. Those of a body that lies or sits may be far off it."""
    height = np.percentile(feet.clearances.min(axis=1), _FLOOR_PERCENTILE)
    return float(np.clip(height, -_LIFTED_M / 2, _LIFTED_M / 2))


def steps_of(feet: Feet, fps: float) -> list[Step]:
    """Return the steps in order. Each foot has one at both ends of the clip, if only for a frame."""
    speeds = np.abs(smooth(np.gradient(feet.places, axis=0), _SPEED_SMOOTHING_S * fps)) * fps
    moving = speeds > _SWINGING_M_S + np.minimum(speeds[:, ::-1], _SLIDING_M_S)
    lifted = feet.clearances > floor_of(feet) + _LIFTED_M
    steps = []
    for side in 0, 1:
        swinging = moving[:, side] | lifted[:, side]
        for start, stop in runs(swinging):
            distance = np.abs(np.diff(feet.places[max(start - 1, 0) : stop + 1, side])).sum()
            is_step = stop - start >= _SHORTEST_SWING_S * fps and distance > _SHORTEST_STEP_M
            swinging[start:stop] = is_step or lifted[start:stop, side].any()
        swinging[[0, -1]] = False
        steps += [Step(side, start, stop) for start, stop in runs(~swinging)]
    return sorted(steps, key=lambda step: (step.start, step.stop))


def footholds(
    steps: Sequence[Step],
    motion: Motion,
    levels: np.ndarray,
    boxes: Sequence[Box],
    avoided: Sequence[Box],
    headings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the place and the level of each step, such that whole feet are on treads and strides change least.

    It is the cheapest chain of shifts, by dynamic programming.

    Args:
        levels: (frames,) of the ground under the body's track.
        avoided: those of the boxes that are not to be stepped on.
    """
    feet, size = Feet.of(motion), sk.size(motion.offsets)
    places, heights, choices = [], [], []
    totals, last_shifts, last_heights = np.zeros(1), None, None
    for step in steps:
        frame = step.middle
        shifts = size * _SHIFTS_M * np.exp(1j * headings[frame])
        places.append(feet.places[frame, step.side] + shifts)
        height, costs = _ground(places[-1], size * feet.facings[frame, step.side], levels[frame], boxes, avoided)
        is_end = step.start == 0 or step.stop == motion.frames
        firmness = max((step.stop - step.start) / motion.fps / _STANDING_S, 1) + 4 * is_end
        costs += firmness * ((_SHIFTS_M.real / _SHIFT_M) ** 2 + ((height - levels[frame]) / _OFF_LEVEL_M) ** 2)
        costs += (_SHIFTS_M.imag / _SIDEWAYS_M) ** 2
        if last_shifts is not None and last_heights is not None:
            rises = np.abs(height[:, None] - last_heights)
            changes = (np.abs(shifts[:, None] - last_shifts) / _STRIDE_M) ** 2 + (rises / _RISE_M) ** 2
            options = totals + changes + _IMPOSSIBLE * (rises > terrain.HIGHEST_STEP_M)
            choices.append(options.argmin(axis=1))
            totals = options.min(axis=1)
        totals, last_shifts, last_heights = totals + costs, shifts, height
        heights.append(height)

    chosen = [int(totals.argmin())]
    for choice in reversed(choices):
        chosen.append(choice[chosen[-1]])
    picked = np.arange(len(steps)), chosen[::-1]
    return np.array(places)[picked], np.array(heights)[picked]


def _ground(
    places: np.ndarray, foot: complex, level: float, boxes: Sequence[Box], avoided: Sequence[Box]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the level at each place, and the cost of putting there a foot with this direction and size."""
    soles, outlines = places[:, None] + foot * _BEARING_M.ravel(), places[:, None] + foot * OUTLINE_M
    under = terrain.heights(boxes, soles, level)
    height = under[:, 0]
    around = np.hstack([under, terrain.heights(boxes, outlines, level)])
    blocked = (around > height[:, None] + terrain.LOWEST_STEP_M / 2).any(axis=1)
    blocked |= terrain.heights(avoided, places + foot * _BEARING_M[0, 0], level) > level + terrain.LOWEST_STEP_M
    overhang = (under < height[:, None] - terrain.LOWEST_STEP_M / 2).mean(axis=1)
    return height, _IMPOSSIBLE * blocked + (overhang / _OVERHANG) ** 2

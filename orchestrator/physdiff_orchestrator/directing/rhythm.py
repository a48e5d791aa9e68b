"""Fits a whole number of a motion's strides, hops or waves into a loop."""

import math
from dataclasses import replace

import numpy as np

from physdiff.motion import loops
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.track import heading

_SETTING_OFF_S = 0.5  # at each end of a sample, where it may be starting or stopping
_REPEATS = 0.4  # a pose comes round if it gets this near, as a share of the furthest that it has been
_LESSER_STEP = 0.15  # of the feet's range, by which a step may be shorter than the longest
_STILL_M = 0.05  # limbs that move less have no rhythm


def filling(sample: Motion, frames: int) -> Motion | None:
    """A loop of so many frames, made of the sample's period at the nearest tempo. None if the sample has no rhythm."""
    margin = round(_SETTING_OFF_S * sample.fps)
    steady = sample.cut(margin, sample.frames - margin)
    ends = _one_period(steady)
    if ends is None:
        return None
    first, last = ends
    fitting = (frames - 1) / (last - first)
    laps = min(max(math.floor(fitting), 1), math.ceil(fitting), key=lambda count: abs(math.log(count / fitting)))
    played = loops.repeated(loops.closed(steady.cut(first, last + 1)), laps)
    return replace(played.at(np.linspace(0, played.frames - 1, frames), sample.fps), loop=True)


def _one_period(motion: Motion) -> tuple[int, int] | None:
    """The first and last frame of the cleanest period, at the shortest lag after which the limbs repeat."""
    limbs = motion.joints[:, [*sk.ANKLES, *sk.WRISTS, sk.HEAD]] - motion.root[:, None] * (1, 0, 1)
    poses = quat.rotate(quat.about(quat.Y, -heading(motion))[:, None], limbs).reshape(motion.frames, -1)
    gaps = [np.linalg.norm(poses[lag:] - poses[: motion.frames - lag], axis=1) for lag in range(motion.frames // 2)]
    means = np.array([gap.mean() for gap in gaps])
    for lag in range(math.ceil(loops.SHORTEST_S * motion.fps), len(means) - 1):
        furthest = means[:lag].max()
        if furthest > _STILL_M and means[lag] <= min(means[lag - 1], means[lag + 1], _REPEATS * furthest):
            # Of all the stretches of that length, the one with the most movement for the gap between its ends.
            movement = gaps[lag // 2][: len(gaps[lag])]
            first = int(np.argmax(movement / (gaps[lag] + _STILL_M)))
            return first, first + lag
    return None


def in_step(cycle: Motion) -> Motion:
    """A travelling loop from the first step in which its left foot leads furthest, so that a set blends in step."""
    left, right = cycle.joints[:-1, sk.ANKLES].swapaxes(0, 1)
    leads = (left - right) @ cycle.velocity
    is_peak = (leads >= np.roll(leads, 1)) & (leads >= np.roll(leads, -1))
    first = int(np.argmax(is_peak & (leads >= leads.max() - _LESSER_STEP * np.ptp(leads))))
    return replace(loops.repeated(cycle, 2).cut(first, first + cycle.frames), loop=True)

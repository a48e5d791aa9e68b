"""What a clean-up leaves of the user's performance: all but a stretch of time, or all but the legs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physdiff.motion import loops
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.report import TimeRange
from physdiff.motion.signal import rise, runs

_CONTEXT_S = 1.5  # longer than any flight, which shows only beside the frames on the ground
_BLEND_S = 0.4  # at each end of a cleaned range, inside it; at most a third of the range


class Keeping(NamedTuple):
    within_m: float = math.inf  # of the input, for every joint
    range: TimeRange | None = None  # the only stretch to clean; of a loop, the stretch to take the cycle from
    legs_only: bool = False


def frames_to_simulate(motion: Motion, between: TimeRange) -> tuple[int, int]:
    """Return the start and stop of a range's frames, with the rest of any flight that it cuts through."""
    start, stop = loops.frames_between(motion, between)
    context = math.ceil(_CONTEXT_S * motion.fps)
    first = max(start - context, 0)
    for take_off, landing in runs(implied_floor(motion.cut(first, stop + context)).flight):
        if first + take_off < stop and first + landing > start:
            start, stop = min(start, first + take_off - 1), max(stop, first + landing + 1)
    return max(start, 0), min(stop, motion.frames)


def shares(motion: Motion, between: TimeRange) -> np.ndarray:
    """Return the simulation's share of each frame. It is 0 outside the range, and fades unless the clip ends there."""
    start, stop = loops.frames_between(motion, between)
    frames = np.arange(start, stop)
    since = frames - start + 1 if start > 0 else math.inf
    until = stop - frames if stop < motion.frames else math.inf
    result = np.zeros(motion.frames)
    result[start:stop] = rise(np.minimum(since, until) / min(_BLEND_S * motion.fps, len(frames) / 3))
    return result


def spliced(motion: Motion, simulated: Motion, start: int, share: np.ndarray) -> Motion:
    """Return the motion with each frame's share of a simulation that starts at frame `start`."""
    frames = np.flatnonzero(share)
    part = share[frames, None]
    root, rotations = motion.root.copy(), motion.rotations.copy()
    root[frames] += part * (simulated.root[frames - start] - root[frames])
    rotations[frames] = quat.slerp(rotations[frames], simulated.rotations[frames - start], part[..., None])
    return Motion(root, rotations, motion.fps, motion.offsets, hands=motion.hands, scene=motion.scene)


def with_upper_body(simulated: Motion, motion: Motion) -> Motion:
    """Return the simulated pelvis and legs, under the motion's own rotations of everything else."""
    is_upper = sk.PARTS == sk.UPPER
    return replace(simulated, rotations=np.where(is_upper[:, None], motion.rotations, simulated.rotations))

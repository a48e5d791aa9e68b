"""Retimes a motion so that its own reach, punch or kick comes when a target is due, and is not made twice."""

from collections.abc import Sequence

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Target
from physdiff.motion.signal import smooth
from physdiff_orchestrator.directing import reaching
from physdiff_orchestrator.request.constraints import Constraints

_CLEAR_M = 0.2  # by which a limb goes out and comes back; an arm swings less in a walk
_LIVELY_M_S = 0.3  # joints that are this fast on average are not waiting
_LIVELY_SHARE = 0.1  # of a change of tempo, which falls mostly on the waiting
_MOST_CHANGE = 3.0  # the logarithm of that change, so that a lively stretch changes by at most 35%
_SMOOTHING_S = 0.15


def on_time(motion: Motion, constraints: Constraints) -> Motion:
    """The motion, with the same length, and with each of its `moments` at its target's frame."""
    found = moments(motion, constraints)
    if not found:
        return motion
    waiting, own_frames, frames = _waiting(motion), [0], [0.0]
    for frame, moment in found.items():
        lengths = _stretched(waiting[own_frames[-1] : moment], frame - frames[-1])
        frames += list(frames[-1] + np.cumsum(lengths))
        own_frames += range(own_frames[-1] + 1, moment + 1)
    if rest := len(waiting) - own_frames[-1]:
        lengths = _stretched(waiting[-rest:], max(motion.frames - 1 - frames[-1], 1))
        frames += list(frames[-1] + np.cumsum(lengths))
    return motion.at(np.interp(np.arange(motion.frames), frames, np.arange(len(frames))), motion.fps)


def moments(motion: Motion, constraints: Constraints) -> dict[int, int]:
    """For the frames of those targets that the motion has a reach of its own for, in order, that reach's frame."""
    if constraints.keys or constraints.states_travel or constraints.end_seconds:
        return {}  # other times are fixed
    waiting, found = _waiting(motion), {}
    frame_before = moment_before = 0
    for target in sorted(constraints.targets, key=lambda each: each.at_seconds):
        frame = constraints.target_frame(target, motion.frames)
        for moment in sorted(_reaches(motion, target), key=lambda each: abs(each - frame)):
            lead_up = waiting[moment_before:moment]
            least, most = (np.exp(change * lead_up).sum() for change in (-_MOST_CHANGE, _MOST_CHANGE))
            if least < frame - frame_before < most:
                found[frame] = moment
                frame_before, moment_before = frame, moment
                break
    return found


def _reaches(motion: Motion, target: Target) -> Sequence[int]:
    """The frames at which a target's limb is furthest out."""
    if target.part == "gaze" or reaching.is_footstep(motion, target):
        return []
    hip = motion.joints[:, sk.HIPS[reaching.side_of(target)]]
    end = motion.joints[:, reaching.JOINTS[target.part]]
    out = end[:, 1] if target.part.endswith("foot") else quat.norm(end - hip)[:, 0]
    peaks, _ = scipy.signal.find_peaks(out, prominence=_CLEAR_M * sk.size(motion.offsets))
    return peaks.tolist()


def _waiting(motion: Motion) -> np.ndarray:
    """(frames - 1,): from 1 where the body is still, down to `_LIVELY_SHARE`."""
    speeds = quat.norm(np.diff(motion.joints, axis=0)).mean(axis=(1, 2)) * motion.fps
    stillness = np.exp(-np.square(smooth(speeds, _SMOOTHING_S * motion.fps) / _LIVELY_M_S))
    return _LIVELY_SHARE + (1 - _LIVELY_SHARE) * stillness


def _stretched(waiting: np.ndarray, frames: float) -> np.ndarray:
    """How many frames each of these intervals is to take, for a total as near to `frames` as is allowed."""
    changes = np.linspace(-_MOST_CHANGE, _MOST_CHANGE, 121)
    totals = [np.exp(change * waiting).sum() for change in changes]
    return np.exp(np.interp(frames, totals, changes) * waiting)

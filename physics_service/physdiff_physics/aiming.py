"""Other states for a body to aim at than its reference's, so that it ends nearer to the reference."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion.signal import rise, smooth
from physdiff_physics.body import CONTROL_HZ
from physdiff_physics.reference import (
    BALL_ROTATIONS,
    BALL_SPINS,
    HINGE_ANGLES,
    HINGE_SPEEDS,
    ROOT_POSITION,
    ROOT_VELOCITY,
)

_LARGEST_GAP_M = 0.1  # a larger one is a fall, which says little of where to aim
_LARGEST_TURN = 0.6  # radians
# These are in frames.
_LEAD, _JOINT_LEAD = 3, 1  # the body takes this long to answer
_SMOOTHING, _JOINT_SMOOTHING = 3.0, 1.0
_FADE = 8.0


def corrected(states: np.ndarray, gaps: np.ndarray, gain: float) -> np.ndarray:
    """Return the states moved by a share of the gaps (frames, 3) that the last try left, which may have ended early.

    This is iterative learning control: a jump that fell short is aimed further.
    """
    gaps = np.nan_to_num(gaps)
    capped = gaps * _LARGEST_GAP_M / np.maximum(quat.norm(gaps), _LARGEST_GAP_M)
    shift = _ahead(gain * capped, len(states), _LEAD, _SMOOTHING)
    result = states.copy()
    result[:, ROOT_POSITION] += shift
    result[:, ROOT_VELOCITY] += np.gradient(shift, axis=0) * CONTROL_HZ
    return result


def posed(states: np.ndarray, wanted: np.ndarray, reached: np.ndarray, gain: float) -> np.ndarray:
    """Return what `corrected` does, but for the joints: each is turned by a share of the angle that it fell short."""
    wanted, reached = wanted[: len(reached)], np.where(np.isfinite(reached), reached, wanted[: len(reached)])
    turns = quat.to_rotvec(quat.relative(reached[:, BALL_ROTATIONS], wanted[:, BALL_ROTATIONS]))
    bends = wanted[:, HINGE_ANGLES] - reached[:, HINGE_ANGLES]
    turns, bends = (
        _ahead(gain * each.clip(-_LARGEST_TURN, _LARGEST_TURN), len(states), _JOINT_LEAD, _JOINT_SMOOTHING)
        for each in (turns, bends)
    )
    result = states.copy()
    result[:, BALL_ROTATIONS] = quat.multiply(states[:, BALL_ROTATIONS], quat.from_rotvec(turns))
    result[:, BALL_SPINS] += np.gradient(turns, axis=0) * CONTROL_HZ
    result[:, HINGE_ANGLES] += bends
    result[:, HINGE_SPEEDS] += np.gradient(bends, axis=0) * CONTROL_HZ
    return result


def _ahead(changes: np.ndarray, frames: int, lead: int, sigma_frames: float) -> np.ndarray:
    """Return the changes made earlier and smooth, and followed by zeros up to so many frames."""
    result = np.zeros((frames, *changes.shape[1:]))
    result[: len(changes[lead:])] = changes[lead:]
    return smooth(result, sigma_frames)


def eased(states: np.ndarray, sigma_frames: float, starts_clip: bool, ends_clip: bool) -> np.ndarray:
    """Return the states smoothed in time, as no body follows a twitch. That fades out towards the rest of the clip."""
    frames = np.arange(len(states))
    share = rise(np.minimum(np.where(starts_clip, _FADE, frames), np.where(ends_clip, _FADE, frames[::-1])) / _FADE)
    result = states.copy()
    result[:, BALL_ROTATIONS] = quat.continuous(result[:, BALL_ROTATIONS])
    result += share[:, None] * (smooth(result, sigma_frames) - result)
    result[:, BALL_ROTATIONS] = quat.unit(result[:, BALL_ROTATIONS])
    return result

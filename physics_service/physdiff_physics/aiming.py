"""Other states for a body to aim at than its reference's, so that it ends nearer to the reference."""

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion.signal import rise, smooth
from physdiff_physics.body import CONTROL_HZ
from physdiff_physics.reference import BALL_ROTATIONS, ROOT_POSITION, ROOT_VELOCITY

_LARGEST_GAP_M = 0.1  # a larger one is a fall, which says little of where to aim
# These are in frames.
_LEAD = 3  # the body takes this long to answer
_SMOOTHING = 3.0
_FADE = 8.0


def corrected(states: np.ndarray, gaps: np.ndarray, gain: float) -> np.ndarray:
    """Return the states moved by a share of the gaps (frames, 3) that the last try left, which may have ended early.

    This is iterative learning control: a jump that fell short is aimed further.
    """
    gaps = np.nan_to_num(gaps[_LEAD:])
    shift = np.zeros((len(states), 3))
    shift[: len(gaps)] = gain * gaps * _LARGEST_GAP_M / np.maximum(quat.norm(gaps), _LARGEST_GAP_M)
    shift = smooth(shift, _SMOOTHING)
    result = states.copy()
    result[:, ROOT_POSITION] += shift
    result[:, ROOT_VELOCITY] += np.gradient(shift, axis=0) * CONTROL_HZ
    return result


def eased(states: np.ndarray, sigma_frames: float, starts_clip: bool, ends_clip: bool) -> np.ndarray:
    """Return the states smoothed in time, as no body follows a twitch. That fades out towards the rest of the clip."""
    frames = np.arange(len(states))
    share = rise(np.minimum(np.where(starts_clip, _FADE, frames), np.where(ends_clip, _FADE, frames[::-1])) / _FADE)
    result = states.copy()
    result[:, BALL_ROTATIONS] = quat.continuous(result[:, BALL_ROTATIONS])
    result += share[:, None] * (smooth(result, sigma_frames) - result)
    result[:, BALL_ROTATIONS] = quat.unit(result[:, BALL_ROTATIONS])
    return result

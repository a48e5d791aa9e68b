"""Values and rotations at other frames than they were given at. Time is the first axis."""

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion.signal import interpolate


def are_whole(at: np.ndarray, frames: int) -> bool:
    """Whether these frame numbers all name frames that exist, so that nothing needs interpolating."""
    return bool((at == np.round(at)).all() and at.max() < frames)


def values_at(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The values at fractional frame numbers. A single frame holds for all time."""
    if len(values) == 1:
        return np.repeat(values, len(at), axis=0)
    return values[at.astype(int)] if are_whole(at, len(values)) else interpolate(values, at)


def rotations_at(rotations: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Quaternions at fractional frame numbers."""
    return quat.unit(values_at(quat.continuous(rotations), at))


def filled(values: np.ndarray, good: np.ndarray, carry_on: bool = False) -> np.ndarray:
    """A value for every frame, from those of the frames where `good` is true.

    Before the first of them and after the last, the value is held, or with `carry_on` keeps changing as it did there.
    """
    known, frames = np.flatnonzero(good), np.arange(len(good))
    curve = scipy.interpolate.PchipInterpolator(known, values)
    nearest = np.clip(frames, known[0], known[-1])
    if not carry_on:
        return curve(nearest)
    return 2 * curve(nearest) - curve(np.clip(2 * nearest - frames, known[0], known[-1]))

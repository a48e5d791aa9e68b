"""Values and rotations at other frames than they were given at. Time is the first axis."""

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion.signal import interpolate

_SEAM_FRAMES = 6  # past these, a spline has all but forgotten how it ends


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


def cycle_at(root: np.ndarray, rotations: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A loop's root and rotations at fractional frame numbers, as smooth across its seam as anywhere else."""
    margin = min(_SEAM_FRAMES, len(root) - 1)

    def carried(frames: slice, source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
        """Some frames, moved and turned so that frame `source` would land on `target`."""
        turns = quat.multiply(rotations[target], quat.inverse(rotations[source]))
        moved = root[target] + quat.rotate(turns[0], root[frames] - root[source])
        return moved, quat.multiply(turns, rotations[frames])

    before, after = carried(slice(-1 - margin, -1), -1, 0), carried(slice(1, 1 + margin), 0, -1)
    longer_root, longer_rotations = map(np.concatenate, zip(before, (root, rotations), after, strict=True))
    return values_at(longer_root, at + margin), rotations_at(longer_rotations, at + margin)


def closed(values: np.ndarray) -> np.ndarray:
    """A loop's values, with any gap between its ends spread over it, so that the last is exactly the first."""
    spread = values - np.multiply.outer(np.linspace(0, 1, len(values)), values[-1] - values[0])
    return np.concatenate([spread[:-1], spread[:1]])


def closed_rotations(rotations: np.ndarray) -> np.ndarray:
    """Likewise for quaternions."""
    gap = quat.to_rotvec(quat.relative(rotations[-1], rotations[0]))
    spread = quat.multiply(rotations, quat.from_rotvec(np.multiply.outer(np.linspace(0, 1, len(rotations)), gap)))
    return quat.continuous(np.concatenate([spread[:-1], spread[:1]]))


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

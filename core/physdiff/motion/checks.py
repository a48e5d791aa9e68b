"""What makes arrays a valid motion. Each check returns a read-only float64 copy or names the field."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton

MIN_FPS, MAX_FPS = 1.0, 480.0
MAX_DISTANCE_M = 1e4


def frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def numbers(name: str, value: ArrayLike) -> np.ndarray:
    """Any shape, and NaN too."""
    try:
        given = np.asarray(value)
        if given.dtype.kind in "cmMV":  # NumPy would make numbers of them
            raise TypeError(given.dtype)
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return np.array(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInputError(f"{name}: must be an array of numbers") from None


def finite(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> np.ndarray:
    """None in `shape` stands for any number of frames."""
    array = numbers(name, value)
    if array.ndim != len(shape) or any(want not in (None, n) for want, n in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("frames" if n is None else str(n) for n in shape)
        raise InvalidInputError(f"{name}: must have shape ({wanted}), not {array.shape}")
    if not np.isfinite(array).all():
        raise InvalidInputError(f"{name}: NaN or infinity at index {np.argwhere(~np.isfinite(array))[0].tolist()}")
    return array


def positions(name: str, value: ArrayLike, shape: tuple[int | None, ...]) -> np.ndarray:
    array = finite(name, value, shape)
    if len(array) < 2:
        raise InvalidInputError(f"{name}: needs at least 2 frames, not {len(array)}")
    if np.abs(array).max() > MAX_DISTANCE_M:
        raise InvalidInputError(f"{name}: must be in metres, within {MAX_DISTANCE_M:g} of the origin")
    return frozen(array)


def rotations(name: str, value: ArrayLike, frames: int) -> np.ndarray:
    array = finite(name, value, (frames, skeleton.JOINTS, 4))
    error = np.abs(quat.norm(array)[..., 0] - 1)
    if error.max() > 0.01:
        frame, joint = np.argwhere(error > 0.01)[0]
        raise InvalidInputError(f"{name}: {skeleton.NAMES[joint]} is not a unit quaternion in frame {frame}")
    # Rotations that are already normalised keep their bits, so that a stored motion reads back exactly.
    return frozen(array if error.max() < 1e-12 else quat.unit(array))


def offsets(name: str, value: ArrayLike) -> np.ndarray:
    return _human_offsets(name, finite(name, value, (skeleton.JOINTS, 3)).tobytes())


@lru_cache(maxsize=64)  # each copy of a motion brings the same bones
def _human_offsets(name: str, stored: bytes) -> np.ndarray:
    array = np.frombuffer(stored).reshape(-1, 3)
    size = skeleton.size(array)
    if not 0.4 <= size <= 1.6:
        raise InvalidInputError(
            f"{name}: the body is about {1.7 * size:.3g} m tall; it must be 0.7 to 2.7 m (are the units metres?)"
        )
    ratios = quat.norm(array[1:])[:, 0] / quat.norm(skeleton.OFFSETS[1:])[:, 0] / size
    for joint, ratio in enumerate(ratios, start=1):
        limb = joint in skeleton.KNEES + skeleton.ANKLES + skeleton.ELBOWS + skeleton.WRISTS
        if not (0.3 <= ratio <= 1.7 if limb else 0.05 <= ratio <= 5):
            raise InvalidInputError(
                f"{name}: the bone that ends at {skeleton.NAMES[joint]} is {ratio:.2g} times its usual length "
                "(are the joints in SMPL's order?)"
            )
    if np.hypot(*array[skeleton.FEET][:, [0, 2]].T).min() < 0.01:
        raise InvalidInputError(f"{name}: each foot joint must lie ahead of its ankle, not straight below it")
    return frozen(array)


def fps(value: float) -> float:
    limits.within("fps", value, MIN_FPS, MAX_FPS)
    return float(value)


def tidy_fps(value: float) -> float:
    """A rate from a frame time that was written to a few digits: 0.033333 means 30 fps, and 0.033367 does not."""
    return float(round(value)) if abs(fps(value) / round(value) - 1) < 5e-4 else value

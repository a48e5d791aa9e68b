"""Arrays of joint positions, from any model: as they are saved, and put right where the movement shows them wrong."""

import warnings

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, axes, frame_rate, humanml3d
from physdiff.motion import checks, glitches, ik, layouts, retiming
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion


def read(array: np.ndarray, stated_fps: float | None, hints: Hints) -> list[Motion]:
    """One motion or a stack of them, as joints or as HumanML3D's features."""
    if array.size and array.ndim in (2, 3) and array.shape[-1] == humanml3d.COLUMNS:
        tables = map(humanml3d.checked, array.reshape(-1, *array.shape[-2:]))
        return [Motion.from_joints(humanml3d.to_joints(each), hints.fps or humanml3d.FPS) for each in tables]
    if not array.size or array.ndim not in (2, 3, 4) or array.shape[-1] != 3 or array.shape[-2] not in layouts.COUNTS:
        raise InvalidInputError(
            f"has shape {array.shape}; joints are (frames, 22, 3), or {', '.join(map(str, layouts.COUNTS))} of them, "
            "and HumanML3D features are (frames, 263)"
        )
    fps = frame_rate(stated_fps, hints)
    stack = array.reshape(-1, *array.shape[-3:]) if array.ndim > 2 else array[None, None]
    return [_motion(each, fps, hints.up) for each in stack]


def without_gaps(name: str, frames: np.ndarray, fps: float) -> np.ndarray:
    """At least two finite frames: a single pose is held, and a few frames with NaN are bridged."""
    frames = checks.numbers(name, frames)
    good = np.isfinite(frames.reshape(len(frames), -1)).all(axis=1)
    if not good.all():
        glitches.accept_gaps(good, fps)
        frames = retiming.filled(frames[good], good)
    return np.repeat(frames, 2, axis=0) if len(frames) == 1 else frames


def _motion(given: np.ndarray, fps: float, up: str) -> Motion:
    joints = checks.positions("joints", layouts.as_ours(without_gaps("joints", given, fps)), (None, sk.JOINTS, 3))
    has_toes = layouts.has_toes(given.shape[1])
    if has_toes:
        checks.offsets("joints", ik.fit_offsets(joints))  # wrong units would mislead what follows
    joints = quat.rotate(axes.to_y_up(joints, "y", up), joints)
    if axes.is_mirrored(joints):
        warnings.warn("the joints are a mirror image, as a Kinect's are, and are reflected back across X", stacklevel=2)
        joints[..., 0] *= -1
    if not has_toes:
        joints[:, sk.FEET] = layouts.guessed_toes(joints)
    return Motion.from_joints(joints, fps)

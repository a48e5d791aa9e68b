""".npy: MDM's results, HumanML3D features, or bare joint positions."""

from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, humanml3d, records
from physdiff.formats.arrays import read_npy, write_npy
from physdiff.formats.axes import stance
from physdiff.motion import checks, skeleton
from physdiff.motion.clip import Motion

_JOINT_COUNTS = (skeleton.JOINTS, 24)  # SMPL's last two are the hands


def write(motion: Motion) -> bytes:
    """As MDM's results.npy, whose scripts assume 20 fps."""
    motion = records.at_rate(motion, humanml3d.FPS)
    prompts = [each.prompt or each.action for each in motion.recipe.segments] if motion.recipe else []
    results = {
        "motion": motion.joints.transpose(1, 2, 0)[None].astype(np.float32),
        "text": ["; ".join(prompts)],
        "lengths": np.array([motion.frames]),
        "num_samples": 1,
        "num_repetitions": 1,
    }
    return write_npy(results | records.as_arrays(motion))


def records_in(data: bytes) -> dict[str, Any]:
    return records.in_arrays(contents) if isinstance(contents := read_npy(data), dict) else {}


def read(data: bytes, hints: Hints) -> list[Motion]:
    contents = read_npy(data)
    return _from_results(contents, hints.fps) if isinstance(contents, dict) else from_array(contents, hints.fps)


def joint_positions(array: np.ndarray) -> np.ndarray:
    return checks.positions("joints", array, (None, skeleton.JOINTS, 3))


def from_array(array: np.ndarray, fps: float | None) -> list[Motion]:
    """One motion, or a stack of them."""
    if array.size and array.ndim in (2, 3) and array.shape[-1] == humanml3d.COLUMNS:
        tables = map(humanml3d.checked, array.reshape(-1, *array.shape[-2:]))
        return [Motion.from_joints(humanml3d.to_joints(each), humanml3d.FPS if fps is None else fps) for each in tables]
    if not array.size or array.ndim not in (3, 4) or array.shape[-1] != 3 or array.shape[-2] not in _JOINT_COUNTS:
        raise InvalidInputError(
            f"has shape {array.shape}; joints are (frames, 22, 3), and HumanML3D features are (frames, 263)"
        )
    if fps is None:
        raise InvalidInputError("a bare array of joints has no frame rate; give one with --fps, or fps= in Python")
    stack = [joint_positions(each[:, : skeleton.JOINTS]) for each in array.reshape(-1, *array.shape[-3:])]
    if any(map(_stands_on_z, stack)):
        raise InvalidInputError("seems to have Z up; joints need Y up, which joints[..., [0, 2, 1]] * (1, 1, -1) gives")
    return [Motion.from_joints(each, fps) for each in stack]


def _stands_on_z(joints: np.ndarray) -> bool:
    """The body is along Z with its feet near z = 0, and is not just lying on the floor at y = 0."""
    (_, _, along), (_, lowest_y, lowest_z) = stance(joints)
    return bool(along > 0.7 and lowest_z < 0.3 and lowest_y > 0.08)


def _from_results(results: dict[str, Any], fps: float | None) -> list[Motion]:
    """MDM's results.npy. Frames past each length are padding."""
    joints = results.get("motion")
    if (
        not isinstance(joints, np.ndarray)
        or not joints.size
        or joints.ndim != 4
        or joints.shape[1] not in _JOINT_COUNTS
        or joints.shape[2] != 3
    ):
        raise InvalidInputError(
            f"motion: must have shape (motions, 22, 3, frames), not {getattr(joints, 'shape', 'be missing')}"
        )
    count, frames = len(joints), joints.shape[3]
    lengths = checks.finite("lengths", results.get("lengths", [frames] * count), (count,))
    if lengths.min() < 2:
        raise InvalidInputError("lengths: each must be at least 2")
    rate = humanml3d.FPS if fps is None else fps
    return [
        from_array(each.transpose(2, 0, 1)[: int(length)], rate)[0]
        for each, length in zip(joints, lengths, strict=True)
    ]

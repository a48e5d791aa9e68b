""".npy: MDM's results and their like, or a bare array."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, humanml3d, joints, records, smpl
from physdiff.formats.arrays import first_of, read_npy, stated_rate, write_npy
from physdiff.motion import checks, layouts
from physdiff.motion.clip import Motion

_JOINT_KEYS = ("joints", "posed_joints", "positions", "keypoints3d")
_KIMODO_FPS = 30.0  # its files, with "posed_joints", do not say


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
    return read_named(contents, hints) if isinstance(contents, dict) else joints.read(contents, None, hints)


def read_named(arrays: Mapping[str, Any], hints: Hints) -> list[Motion]:
    """The motions in another program's arrays, which are told apart by their keys."""
    if smpl.holds_parameters(arrays):
        return [smpl.read_on_default_body(arrays, hints)]
    if "thetas" in arrays:
        return [smpl.read_mdm_fit(arrays, hints.fps or humanml3d.FPS, hints)]
    if name := first_of(arrays, _JOINT_KEYS):
        usual = (hints.fps or _KIMODO_FPS) if name == "posed_joints" else None
        return joints.read(checks.numbers(name, arrays[name]), stated_rate(arrays) or usual, hints)
    if "motion" in arrays:
        return _from_results(arrays, hints)
    keys = ", ".join(map(str, arrays))[:200] or "nothing"
    raise InvalidInputError(f"has neither 'joints' nor SMPL's 'poses' or 'body_pose', only {keys}")


def _from_results(results: Mapping[str, Any], hints: Hints) -> list[Motion]:
    """MDM's results.npy, or CondMDI's, which has an axis of repetitions first. Frames past each length are padding."""
    stack = checks.numbers("motion", results["motion"])
    if not stack.size or stack.ndim not in (4, 5) or stack.shape[-3] not in layouts.COUNTS or stack.shape[-2] != 3:
        raise InvalidInputError(f"motion: must have shape (motions, 22, 3, frames), not {stack.shape}")
    stack = stack.reshape(-1, *stack.shape[-3:]).transpose(0, 3, 1, 2)
    count, frames = stack.shape[:2]
    lengths = checks.numbers("lengths", results.get("lengths", [frames] * count))
    lengths = checks.finite("lengths", lengths.ravel(), (count,))
    if lengths.min() < 2:
        raise InvalidInputError("lengths: each must be at least 2")
    fps = stated_rate(results) or hints.fps or humanml3d.FPS
    return [joints.read(each[: int(length)], fps, hints)[0] for each, length in zip(stack, lengths, strict=True)]

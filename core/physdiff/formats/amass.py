"""AMASS .npz: SMPL rotations as axis-angle, Z up."""

import io
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats import records
from physdiff.formats.arrays import Archive
from physdiff.formats.axes import Y_UP_FROM_Z_UP
from physdiff.motion import bodies, checks, skeleton
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion

_NEUTRAL_PELVIS = np.array([-0.002, -0.223, 0.028])  # in SMPL's rest pose; `trans` leaves it out
_MIN_FPS = 30.0  # Blender's SMPL add-ons refuse less
_POSE_COLUMNS = 165  # SMPL-X's 55 joints, which every one of those add-ons takes


@dataclass(frozen=True)
class Shape:
    """The SMPL body that a motion was read on, which it is written back on."""

    betas: np.ndarray
    gender: np.ndarray | str
    offsets: np.ndarray
    rest_pelvis: np.ndarray


_NEUTRAL = Shape(np.zeros(16), "neutral", skeleton.OFFSETS, _NEUTRAL_PELVIS)


def write(motion: Motion) -> bytes:
    """The file holds no bones, so a motion on any other body is first put on the one that its betas stand for."""
    shape = motion.source if isinstance(motion.source, Shape) else _NEUTRAL
    motion = records.at_rate(motion, max(motion.fps, _MIN_FPS))
    fitted, to_z_up = bodies.onto(motion, shape.offsets), quat.inverse(Y_UP_FROM_Z_UP)
    rotations = np.concatenate([quat.multiply(to_z_up, fitted.rotations[:, :1]), fitted.rotations[:, 1:]], axis=1)
    poses = quat.to_rotvec(rotations).reshape(motion.frames, -1)
    extras = records.as_arrays(motion)
    if "ground_forces" in extras:
        extras["ground_forces"] = quat.rotate(to_z_up, extras["ground_forces"])
    np.savez(
        file := io.BytesIO(),
        poses=np.pad(poses, ((0, 0), (0, _POSE_COLUMNS - poses.shape[1]))),
        trans=quat.rotate(to_z_up, fitted.root) - shape.rest_pelvis,
        betas=shape.betas,
        gender=shape.gender,
        mocap_frame_rate=motion.fps,
        mocap_framerate=motion.fps,
        **extras,
    )
    return file.getvalue()


def records_in(data: bytes) -> dict[str, Any]:
    return records.in_arrays(Archive(data))


def read(archive: Archive, offsets: np.ndarray, rest_pelvis: np.ndarray) -> Motion:
    """On the body that the file's betas give, whose bones and pelvis these are."""
    gender = archive["gender"] if "gender" in archive else _NEUTRAL.gender  # noqa: SIM401
    return replace(_read(archive, offsets, rest_pelvis), source=Shape(archive["betas"], gender, offsets, rest_pelvis))


def _read(archive: Archive, offsets: np.ndarray, rest_pelvis: np.ndarray) -> Motion:
    rates = [name for name in ("mocap_frame_rate", "mocap_framerate") if name in archive]
    if not rates:
        raise InvalidInputError("has no 'mocap_frame_rate'")
    trans, poses = checks.positions("trans", archive["trans"], (None, 3)), archive["poses"]
    if poses.ndim not in (2, 3) or len(poses) != len(trans) or poses[0].size < 3 * skeleton.JOINTS:
        raise InvalidInputError(
            f"poses: must have {len(trans)} rows, like trans, of 66 columns or more, not {poses.shape}"
        )
    body = poses.reshape(len(poses), -1)[:, : 3 * skeleton.JOINTS].reshape(-1, skeleton.JOINTS, 3)
    rotations = quat.from_rotvec(checks.finite("poses", body, body.shape))
    rotations[:, 0] = quat.multiply(Y_UP_FROM_Z_UP, rotations[:, 0])
    return Motion(quat.rotate(Y_UP_FROM_Z_UP, trans + rest_pelvis), rotations, archive.number(rates[0]), offsets)


def read_on_default_body(archive: Archive) -> Motion:
    motion = _read(archive, skeleton.OFFSETS, _NEUTRAL_PELVIS)
    if "betas" in archive and np.count_nonzero(archive["betas"]):
        warnings.warn(
            "betas are unused without an SMPL model (--smpl); the motion plays on the default body",
            stacklevel=2,
        )
    return motion

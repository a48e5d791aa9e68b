"""AMASS .npz: SMPL rotations as axis-angle, Z up."""

import warnings

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.formats.arrays import Archive
from physdiff.formats.axes import Y_UP_FROM_Z_UP
from physdiff.motion import checks, skeleton
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion

_NEUTRAL_PELVIS = np.array([-0.002, -0.223, 0.028])  # in SMPL's rest pose; `trans` leaves it out


def read(archive: Archive, offsets: np.ndarray, rest_pelvis: np.ndarray) -> Motion:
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
    motion = read(archive, skeleton.OFFSETS, _NEUTRAL_PELVIS)
    if "betas" in archive and archive["betas"].any():
        warnings.warn(
            "betas are unused without an SMPL model (--smpl); the motion plays on the default body",
            stacklevel=2,
        )
    return motion

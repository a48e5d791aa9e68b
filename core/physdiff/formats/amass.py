"""AMASS .npz: SMPL rotations as axis-angle, Z up. `physdiff.formats.smpl` reads it."""

import io

import numpy as np

from physdiff.formats import records
from physdiff.formats.axes import Y_UP_FROM_Z_UP
from physdiff.formats.smpl import Shape
from physdiff.motion import bodies
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion

_MIN_FPS = 30.0  # Blender's SMPL add-ons refuse less


def write(motion: Motion) -> bytes:
    """The file holds no bones, so a motion on any other body is first put on the one that its betas stand for.

    It has SMPL-X's 55 joints, which all of Blender's SMPL add-ons take, and names the model that its betas are for.
    """
    shape = motion.source.rig if motion.source and isinstance(motion.source.rig, Shape) else Shape()
    motion = records.at_rate(motion, max(motion.fps, _MIN_FPS))
    fitted, to_z_up = bodies.onto(motion, shape.offsets), quat.inverse(Y_UP_FROM_Z_UP)
    rotations = np.concatenate([quat.multiply(to_z_up, fitted.rotations[:, :1]), fitted.rotations[:, 1:]], axis=1)
    poses = np.concatenate([quat.to_rotvec(rotations), shape.pose(motion)], axis=1)
    extras = records.as_arrays(motion)
    if "ground_forces" in extras:
        extras["ground_forces"] = quat.rotate(to_z_up, extras["ground_forces"])
    if shape.family:
        extras["surface_model_type"] = "".join(filter(str.isalpha, shape.family.lower()))
    np.savez(
        file := io.BytesIO(),
        poses=poses.reshape(motion.frames, -1),
        trans=quat.rotate(to_z_up, fitted.root) - shape.rest_pelvis,
        betas=shape.betas,
        gender=shape.gender,
        mocap_frame_rate=motion.fps,
        mocap_framerate=motion.fps,
        **extras,
    )
    return file.getvalue()

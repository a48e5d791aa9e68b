"""SMPL parameters, under the keys that AMASS and other data sets and models give them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.errors import InvalidInputError
from physdiff.formats import Hints, axes, frame_rate, joints
from physdiff.formats.arrays import first_of, stated_rate
from physdiff.motion import checks, skeleton
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff.motion.source import Source

FAMILIES = {24: "SMPL", 52: "SMPL+H", 55: "SMPL-X"}  # by their numbers of joints

_WHOLE_POSE = ("poses", "pose", "fullpose", "smpl_poses")
_BODY_POSE = ("pose_body", "body_pose")
_ORIENTATION = ("root_orient", "global_orient", "Rh")
_TRANSLATION = ("trans", "transl", "translation", "root_trans", "smpl_trans", "Th")
_HANDS = ("pose_hand", "left_hand_pose", "right_hand_pose")
_AMASS_KEYS = ("mocap_frame_rate", "mocap_framerate")  # a file with one of these has Z up, as a rule
_MODEL_KEYS = ("surface_model_type", "model", "model_type")
_MODEL_NAMES = {"smplx": "SMPL-X", "smplh": "SMPL+H", "smpl": "SMPL"}
_HAND_JOINTS = 30


@dataclass(frozen=True, eq=False)
class Shape:
    """The SMPL body that a motion was read on, which it is written back on. By default, the neutral one."""

    betas: np.ndarray = field(default_factory=lambda: np.zeros(16))
    gender: str = "neutral"
    offsets: np.ndarray = field(default_factory=lambda: skeleton.OFFSETS)
    rest_pelvis: np.ndarray = field(default_factory=lambda: np.array([-0.002, -0.223, 0.028]))  # `trans` leaves it out
    family: str = ""  # the model that the betas are for
    others: np.ndarray | None = None  # (frames, joints, 3) the recorded axis-angles past our 22: the face and the hands

    kind = "amass"

    def pose(self, motion: Motion) -> np.ndarray:
        """(frames, 33, 3): the axis-angles of SMPL-X's jaw, eyes and hands that go with a motion."""
        result = np.zeros((motion.frames, 3 + _HAND_JOINTS, 3))
        frames = motion.source.frames_of(motion.frames) if motion.source else None
        if motion.source and frames is not None and self.others is not None and self.others.shape[1] >= _HAND_JOINTS:
            recorded = self.others[np.round(frames).astype(int), : result.shape[1]]
            result[:, -recorded.shape[1] :] = recorded
            if motion.source.is_mirrored:
                result = result[:, np.r_[0, 2, 1, 18:33, 3:18]] * (1, -1, -1)
        return result


def holds_parameters(arrays: Mapping[str, Any]) -> bool:
    return any(name in arrays for name in (*_WHOLE_POSE, *_BODY_POSE))


def betas(arrays: Mapping[str, Any]) -> np.ndarray:
    """The body's shape. Where each frame has its own, their mean."""
    given = checks.numbers("betas", arrays.get("betas", ()))
    values = given.reshape(-1, given.shape[-1]).mean(axis=0) if given.ndim and given.size else given.ravel()
    return checks.finite("betas", values, (None,))


def gender(arrays: Mapping[str, Any]) -> str:
    return _text(arrays["gender"]) if "gender" in arrays else "neutral"


def family(arrays: Mapping[str, Any]) -> str:
    """The model that the parameters are for: as the file says, or else by its number of joints. Empty if unknown."""
    stated = "".join(filter(str.isalpha, "".join(_text(arrays[key]) for key in _MODEL_KEYS if key in arrays)))
    named = next((name for start, name in _MODEL_NAMES.items() if stated.startswith(start)), "")
    return named or FAMILIES.get(_axis_angles(arrays).shape[1], "")


def _text(value: Any) -> str:
    """Files that passed through Python 2 and back hold the text "b'male'"."""
    text = "".join(map(str, np.ravel(value)[:1]))
    return text.lower().removeprefix("b'").removesuffix("'")


def read_on_default_body(arrays: Mapping[str, Any], hints: Hints) -> Motion:
    motion = read(arrays, Shape(), hints)
    if betas(arrays).any():
        warnings.warn("betas are unused without an SMPL model; the motion plays on the default body", stacklevel=2)
    return motion


def read(arrays: Mapping[str, Any], shape: Shape, hints: Hints) -> Motion:
    fps = frame_rate(stated_rate(arrays), hints)
    poses, name = _axis_angles(arrays), first_of(arrays, _TRANSLATION)
    if not name:
        raise InvalidInputError(f"has SMPL poses but no translation, under any of {', '.join(_TRANSLATION)}")
    trans = checks.numbers(name, arrays[name])
    if trans.size != 3 * len(poses) or trans.shape[-1] != 3:
        raise InvalidInputError(f"{name}: must have shape ({len(poses)}, 3), a row for each pose, not {trans.shape}")
    others = np.nan_to_num(poses[:, skeleton.JOINTS :], posinf=0, neginf=0)
    rotations = quat.from_rotvec(poses[:, : skeleton.JOINTS])
    good = np.isfinite(rotations).all(axis=(1, 2))
    if not good.all():
        rotations[good] = quat.continuous(rotations[good])
    table = joints.without_gaps("poses", np.hstack([trans.reshape(-1, 3), rotations.reshape(len(poses), -1)]), fps)
    root, rotations = table[:, :3] + shape.rest_pelvis, quat.unit(table[:, 3:].reshape(len(table), -1, 4))
    source = Source(replace(shape, others=others), frames=np.minimum(np.arange(len(root)), len(poses) - 1.0))
    usual = "z" if first_of(arrays, _AMASS_KEYS) else "y"
    return _upright(Motion(root, rotations, fps, shape.offsets, source=source), usual, hints)


def read_mdm_fit(arrays: Mapping[str, Any], fps: float, hints: Hints) -> Motion:
    """MDM's smpl_params.npy: the first two rows of each rotation's matrix, and the pelvis's position."""
    thetas = checks.finite("thetas", arrays["thetas"], (24, 6, None))
    root = checks.finite("root_translation", arrays.get("root_translation", ()), (3, thetas.shape[2])).T
    rows = thetas[: skeleton.JOINTS].transpose(2, 0, 1)
    rotations = quat.align(rows[..., :3], quat.X, rows[..., 3:], quat.Y)
    return _upright(Motion(root, rotations, fps), "y", hints)


def _upright(motion: Motion, usual: str, hints: Hints) -> Motion:
    turn = axes.to_y_up(motion.joints, usual, hints.up)
    rotations = motion.rotations.copy()
    rotations[:, skeleton.PELVIS] = quat.multiply(turn, rotations[:, skeleton.PELVIS])
    return replace(motion, root=quat.rotate(turn, motion.root), rotations=rotations)


def _axis_angles(arrays: Mapping[str, Any]) -> np.ndarray:
    """(frames, at least 22, 3), from one array of all the joints or from an array for each part."""
    orientation = first_of(arrays, _ORIENTATION)
    if whole := first_of(arrays, _WHOLE_POSE):
        poses = _part(arrays, whole)
        if orientation and not poses[:, 0].any():  # EasyMocap keeps the root's rotation apart
            poses = _joined([_part(arrays, orientation), poses[:, 1:]])
    elif orientation:
        poses = _joined([_part(arrays, orientation), _part(arrays, first_of(arrays, _BODY_POSE))])
        hands = [
            _part(arrays, name) for name in _HANDS if name in arrays and np.shape(arrays[name])[-1:] in ((45,), (90,))
        ]
        if poses.shape[1] == skeleton.JOINTS and sum(each.shape[1] for each in hands) == _HAND_JOINTS:
            face = np.zeros((len(poses), 3 if first_of(arrays, ("pose_jaw", "jaw_pose")) else 0, 3))
            poses = _joined([poses, face, *hands])
    else:
        raise InvalidInputError(f"has an SMPL body pose but no orientation, under any of {', '.join(_ORIENTATION)}")
    if poses.shape[1] < skeleton.JOINTS:
        raise InvalidInputError(f"poses: must have 66 columns or more, not {3 * poses.shape[1]}")
    return poses


def _part(arrays: Mapping[str, Any], name: str) -> np.ndarray:
    """(frames, joints, 3) axis-angles, from axis-angles or matrices."""
    values = checks.numbers(name, arrays[name])
    if values.ndim < 2 or not values.size or values[0].size % 3:
        raise InvalidInputError(f"{name}: must have a row of axis-angles for each frame, not shape {values.shape}")
    if values.shape[-2:] == (3, 3) and values.ndim > 2:
        if not (np.abs(np.linalg.det(values) - 1) < 0.1).all():
            raise InvalidInputError(f"{name}: its matrices are not all rotations")
        return Rotation.from_matrix(values.reshape(-1, 3, 3)).as_rotvec().reshape(len(values), -1, 3)
    return values.reshape(len(values), -1, 3)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len({len(part) for part in parts}) > 1:
        raise InvalidInputError(f"the parts of its pose have {' and '.join(str(len(part)) for part in parts)} frames")
    return np.concatenate(parts, axis=1)

"""HumanAct12 (Guo et al., 2020), and the way from its camera and its actors' bodies to ours and back.

The way back knows only the data set's mean body: nothing of a clip's label, actor or place.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from physdiff.motion import ik
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.signal import smooth
from physdiff.motion.track import heading

FPS, FRAMES = 20.0, 60
ACTIONS = (  # in the order of the labels; they are the model's captions too
    "warm up", "walk", "run", "jump", "drink", "lift dumbbell",
    "sit", "eat", "turn steering wheel", "phone", "boxing", "throw",
)  # fmt: skip
PARENTS = np.array([sk.PELVIS, *sk.PARENTS[1:], *sk.WRISTS])  # SMPL's last two joints are the hands

# A half turn puts Y up. The floor's normal is that of a plane through the lower foot in the walks.
LEVEL_FROM_CAMERA = quat.multiply(quat.between(np.array([-0.01, 1, 0.143]), quat.Y), quat.about(quat.X, np.pi))
_LONGEST_STEP_M = 0.15  # a longer one in a frame is a gap in the recording
_JITTER_FRAMES = 1.0


@dataclass(frozen=True)
class Clip:
    name: str
    label: int
    joints: np.ndarray  # (frames, 24, 3) in the camera's frame; a short clip is padded with its last frame


def load(folder: Path) -> list[Clip]:
    joints = np.load(folder / "joints.npz")["delta_mm"].cumsum(-1).transpose(2, 0, 1) / 1000
    with (folder / "clips.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    clips = []
    for row in rows:
        start, frames = int(row["start"]), int(row["frames"])
        padded = np.minimum(np.arange(max(frames, FRAMES)), frames - 1)
        clips.append(Clip(row["clip"], int(row["label"]), joints[start + padded]))
    return clips


def to_motion(joints: np.ndarray) -> Motion:
    """The default body's version of (frames, 24, 3) in the camera's frame, on a level floor.

    The denoiser starts every motion facing +Z, and the recogniser depends on how the actor faces the camera. So the
    head's rotation, which moves none of the joints and is not simulated, holds that direction.
    """
    joints = quat.rotate(LEVEL_FROM_CAMERA, joints)
    actor = Motion.from_joints(joints[:, : sk.JOINTS], FPS)
    world = actor.world_rotations.copy()
    hands = joints[:, sk.JOINTS :] - joints[:, sk.WRISTS]
    world[:, sk.WRISTS] = ik.aim(world[:, sk.WRISTS], sk.OFFSETS[sk.WRISTS], hands)
    world[:, sk.ANKLES] = world[:, sk.FEET] = _flattened(world[:, sk.ANKLES])
    rotations = quat.unit(smooth(quat.continuous(sk.local_from_world(world)), _JITTER_FRAMES))
    root = smooth(_without_gaps(actor.root), _JITTER_FRAMES) * sk.leg_length(sk.OFFSETS) / sk.leg_length(actor.offsets)

    level = Motion(root, rotations, FPS)
    rotations[:, sk.HEAD] = quat.from_rotvec(0.5 * quat.rotate(quat.about(quat.Y, heading(level)), quat.Z))
    return Motion(root - np.median(implied_floor(level).height) * quat.Y, rotations, FPS)


def _flattened(feet: np.ndarray) -> np.ndarray:
    """World rotations (frames, 2, 4), pitched to be flat when standing. The data's toes point about 15° down."""
    pitch = np.arcsin(quat.rotate(feet, quat.Z)[..., 1])
    return quat.multiply(feet, quat.about(quat.X, np.percentile(pitch, 60, axis=0)))


def _without_gaps(root: np.ndarray) -> np.ndarray:
    steps = np.diff(root, axis=0, prepend=root[:1])
    usual = scipy.ndimage.median_filter(steps, size=(5, 1), mode="mirror")
    gaps = np.where(quat.norm(steps - usual) > _LONGEST_STEP_M, steps - usual, 0) * (1, 0, 1)
    return root - gaps.cumsum(axis=0)


def mean_body(recorded: Sequence[np.ndarray], motions: Sequence[Motion]) -> np.ndarray:
    """The offsets (24, 3) with which the motions' rotations come nearest to the bones that they were made from."""
    joints = quat.rotate(LEVEL_FROM_CAMERA, np.concatenate(recorded))
    world = np.concatenate([motion.world_rotations for motion in motions])
    return quat.rotate(quat.inverse(world[:, PARENTS]), joints - joints[:, PARENTS]).mean(axis=0)


def to_camera(motion: Motion, body: np.ndarray) -> np.ndarray:
    """(frames, 24, 3) in the camera's frame: the motion played on `body`, and turned as its head says."""
    root = motion.root * sk.leg_length(body) / sk.leg_length(motion.offsets)
    joints = sk.positions(root, motion.world_rotations, body[: sk.JOINTS])
    hands = joints[:, sk.WRISTS] + quat.rotate(motion.world_rotations[:, sk.WRISTS], body[sk.JOINTS :])
    x, _, z = quat.to_rotvec(motion.rotations[0, sk.HEAD])
    turn = quat.about(quat.Y, np.arctan2(x, z) - heading(motion)[0])
    return quat.rotate(quat.relative(LEVEL_FROM_CAMERA, turn), np.concatenate([joints, hands], axis=1))


def write_table(clips: Sequence[Clip], motions: Sequence[Motion], folder: Path) -> Path:
    """The files and the table that `physdiff train denoiser --captions` takes."""
    for clip, motion in zip(clips, motions, strict=True):
        motion.save(folder / f"{clip.name}.npz")
    with (path := folder / "captions.csv").open("w", newline="") as table:
        rows = [(f"{clip.name}.npz", ACTIONS[clip.label], ACTIONS[clip.label]) for clip in clips]
        csv.writer(table).writerows([("file", "action", "caption"), *rows])
    return path

"""MDM's two views of a motion. Both hold more than a `Motion` does, so the trip there and back is lossy."""

from dataclasses import dataclass

import numpy as np

from physdiff.formats import humanml3d
from physdiff.motion import ik
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor

_ROWS = 25  # of six numbers: SMPL's 24 rotations, then the translation
# Nothing holds an estimate's bones to human lengths. These bounds do, and HumanML3D's own body is well within them.
_SHORTEST_BONES, _LONGEST_BONES = 0.75 * quat.norm(sk.OFFSETS), 2 * quat.norm(sk.OFFSETS)
_LONGEST_BONES[sk.KNEES + sk.ANKLES + sk.ELBOWS + sk.WRISTS] *= 1.25 / 2


@dataclass
class HumanMl3d:
    """A text model's. Only positions are decoded, and IK gives the rotations and the bones."""

    mean: np.ndarray
    deviation: np.ndarray
    columns, fps, max_frames, single_window, lossy = humanml3d.COLUMNS, humanml3d.FPS, 196, False, True
    # The path and height; the joints' positions, rotations and velocities; and the feet's contacts.
    parts = np.concatenate(
        [[sk.PATH] * 3, [sk.LOWER], sk.PARTS[1:].repeat(3), sk.PARTS[1:].repeat(6), sk.PARTS.repeat(3), [sk.LOWER] * 4]
    )

    def decode(self, x: np.ndarray) -> Motion:
        joints = humanml3d.to_joints(x * self.deviation + self.mean)
        offsets = ik.fit_offsets(joints)
        offsets = quat.unit(offsets) * np.clip(quat.norm(offsets), _SHORTEST_BONES, _LONGEST_BONES)
        return Motion(joints[:, sk.PELVIS], ik.fit_rotations(joints, offsets, self.fps), self.fps, offsets)

    def encode(self, motion: Motion, frames: int) -> np.ndarray:
        """The last row's velocities need one more pose, which is extrapolated."""
        return (humanml3d.from_joints(motion.resample(self.fps, frames + 1).joints) - self.mean) / self.deviation


class Rotations:
    """An action model's, in a camera's frame: each rotation's first two matrix rows, and the path from frame 0.

    They say nothing of the floor or the body, so the default body plays them, and is stood on the floor.
    """

    columns, fps, single_window, lossy, parts = 6 * _ROWS, 20.0, True, True, None

    def __init__(self, up: tuple[float, float, float], max_frames: int) -> None:
        """`up` is as the camera sees it. A body that faces the camera faces +Z in the world."""
        self._to_world = quat.align(np.array(up), quat.Y, quat.X, quat.X)
        self.max_frames = max_frames

    def decode(self, x: np.ndarray) -> Motion:
        rows = x.astype(np.float64).reshape(len(x), _ROWS, 2, 3)
        # A matrix's rows are where its inverse sends the axes.
        rotations = quat.inverse(quat.align(quat.X, rows[:, : sk.JOINTS, 0], quat.Y, rows[:, : sk.JOINTS, 1]))
        rotations[:, sk.PELVIS] = quat.multiply(self._to_world, rotations[:, sk.PELVIS])
        motion = Motion(quat.rotate(self._to_world, rows[:, -1, 0] - rows[0, -1, 0]), rotations, self.fps)
        return motion.moved(-np.median(implied_floor(motion).height) * quat.Y)

    def encode(self, motion: Motion, frames: int) -> np.ndarray:
        motion = motion.resample(self.fps, frames)
        rotations = np.tile(quat.IDENTITY, (frames, _ROWS, 1))
        rotations[:, : sk.JOINTS] = motion.rotations
        rotations[:, sk.PELVIS] = quat.relative(self._to_world, motion.rotations[:, sk.PELVIS])
        rows = quat.rotate(quat.inverse(rotations)[:, :, None], np.array([quat.X, quat.Y]))
        rows[:, -1, 0], rows[:, -1, 1] = quat.rotate(quat.inverse(self._to_world), motion.root - motion.root[0]), 0
        return rows.reshape(frames, -1)

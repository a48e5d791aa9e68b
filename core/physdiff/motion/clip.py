"""The `Motion` type."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import checks, ik, skeleton
from physdiff.motion import quaternion as quat
from physdiff.motion.report import Recipe, Report
from physdiff.motion.signal import interpolate, interpolate_straight

_TOUCHING_N, _MAX_FORCE_N = 10.0, 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """One body's movement, in metres, with Y up and the floor at 0. Its arrays are read-only."""

    root: np.ndarray  # (frames, 3) the pelvis's position
    rotations: np.ndarray  # (frames, 22, 4) quaternions (x, y, z, w), each relative to its parent
    fps: float = 30.0
    offsets: np.ndarray = field(default_factory=lambda: skeleton.OFFSETS)  # (22, 3) from each parent
    report: Report | None = None
    recipe: Recipe | None = None
    source: Any = None  # the BVH rig that it was read from, or the character that it wears; `save` writes it on that
    ground_forces: np.ndarray | None = None  # (frames, 2, 3) newtons on the left and right foot, if it was simulated
    hands: np.ndarray | None = None  # (frames, 2) the left and the right hand's closure: 0 is flat, and 1 a fist

    def __post_init__(self) -> None:
        root = checks.positions("root", self.root, (None, 3))
        checked = {
            "root": root,
            "rotations": checks.rotations("rotations", self.rotations, len(root)),
            "offsets": checks.offsets("offsets", self.offsets),
            "fps": checks.fps(self.fps),
        }
        if self.ground_forces is not None:
            forces = checks.finite("ground_forces", self.ground_forces, (len(root), 2, 3))
            limits.within("ground_forces", np.abs(forces).max(), 0, _MAX_FORCE_N)
            checked["ground_forces"] = checks.frozen(forces)
        if self.hands is not None:
            hands = checks.finite("hands", self.hands, (len(root), 2))
            for extreme in hands.min(), hands.max():
                limits.within("hands", extreme, 0, 1)
            checked["hands"] = checks.frozen(hands)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_joints(cls, joints: ArrayLike, fps: float) -> Motion:
        """Fit rotations and bone lengths to joint positions (frames, 22, 3)."""
        joints = checks.positions("joints", joints, (None, skeleton.JOINTS, 3))
        offsets = checks.offsets("joints", ik.fit_offsets(joints))
        return cls(joints[:, 0], ik.fit_rotations(joints, offsets, checks.fps(fps)), fps, offsets)

    @staticmethod
    def load_all(
        path: str | os.PathLike[str], *, fps: float | None = None, names: Mapping[str, str] | None = None
    ) -> list[Motion]:
        """Read every motion in a file; its extension picks the format.

        Args:
            fps: the frame rate, for files that do not state one.
            names: our joint names to a BVH rig's, for joints that are not recognised.
        """
        from physdiff import formats

        return formats.load_all(path, formats.Hints(fps, names or {}))

    @staticmethod
    def load(
        path: str | os.PathLike[str], *, fps: float | None = None, names: Mapping[str, str] | None = None
    ) -> Motion:
        """As `load_all`, for a file that holds one motion."""
        motions = Motion.load_all(path, fps=fps, names=names)
        if len(motions) > 1:
            raise InvalidInputError(f"{path}: holds {len(motions)} motions; read it with Motion.load_all")
        return motions[0]

    def save(self, path: str | os.PathLike[str], *, units: str = "") -> None:
        """Write a file, whole or not at all; its extension picks the format.

        Args:
            units: of a BVH file: "cm", "m", "mm" or "in". By default its rig's own, or centimetres.
        """
        from physdiff import formats

        formats.save(self, path, units)

    @property
    def frames(self) -> int:
        return len(self.root)

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    @cached_property
    def world_rotations(self) -> np.ndarray:
        """(frames, 22, 4) quaternions, from each joint's frame to the world's."""
        return checks.frozen(skeleton.world_from_local(self.rotations))

    @cached_property
    def joints(self) -> np.ndarray:
        """(frames, 22, 3) joint positions."""
        return checks.frozen(skeleton.positions(self.root, self.world_rotations, self.offsets))

    @cached_property
    def contacts(self) -> np.ndarray:
        """(frames, 2) whether the left and the right foot are on the floor: by force if simulated, else by height."""
        from physdiff.motion import metrics, surface

        if self.ground_forces is not None:
            return checks.frozen(self.ground_forces[..., 1] > _TOUCHING_N)
        return checks.frozen(surface.sole_heights(*surface.posed(self)) <= metrics.TOLERANCE_M)

    def resample(self, fps: float, frames: int | None = None) -> Motion:
        """The same movement at another rate. By default, with as many frames as fit in its span."""
        if frames is None:
            frames = max(2, int((self.frames - 1) / self.fps * fps + 1e-6) + 1)
        if fps == self.fps and frames == self.frames:
            return self
        at = np.arange(frames) * (self.fps / fps)
        rotations = quat.unit(interpolate(quat.continuous(self.rotations), at))
        hands = None if self.hands is None else interpolate_straight(self.hands, at)
        return Motion(interpolate(self.root, at), rotations, fps, self.offsets, hands=hands)

    def cut(self, start: int, stop: int) -> Motion:
        """Frames start to stop, without the last."""
        hands = None if self.hands is None else self.hands[start:stop]
        return Motion(self.root[start:stop], self.rotations[start:stop], self.fps, self.offsets, hands=hands)

    def moved(self, shift: ArrayLike) -> Motion:
        """The motion translated by (3,) or (frames, 3) metres."""
        return replace(self, root=self.root + shift, report=None, recipe=None, ground_forces=None)

    def mirrored(self) -> Motion:
        """Left and right swapped, across the plane x = 0."""
        rotations = self.rotations[:, skeleton.MIRRORED] * (1, -1, -1, 1)
        offsets = self.offsets[skeleton.MIRRORED] * (-1, 1, 1)
        hands = None if self.hands is None else self.hands[:, ::-1]
        return Motion(self.root * (-1, 1, 1), rotations, self.fps, offsets, hands=hands)

    def __repr__(self) -> str:
        status = f", {self.report.status}" if self.report else ""
        return f"<Motion: {self.frames} frames at {self.fps:g} fps{status}>"

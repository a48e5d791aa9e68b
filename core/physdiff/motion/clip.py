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
from physdiff.motion import checks, footfalls, ik, retiming, scene, skeleton, storage
from physdiff.motion.report import Box, Recipe, Report
from physdiff.motion.signal import interpolate_straight
from physdiff.motion.source import Source

_TOUCHING_N = 10.0  # the least force on a foot that counts as contact
_MAX_FORCE_N = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Motion:
    """One body's movement, in metres, with Y up and the floor at 0. Its arrays are read-only."""

    root: np.ndarray  # (frames, 3) the pelvis's position
    rotations: np.ndarray  # (frames, 22, 4) quaternions (x, y, z, w), each relative to its parent
    fps: float = 30.0
    offsets: np.ndarray = field(default_factory=lambda: skeleton.OFFSETS)  # (22, 3) from each parent
    report: Report | None = None
    recipe: Recipe | None = None
    source: Source | None = None  # the rig that it was read from, or the character that it wears, which `save` keeps
    ground_forces: np.ndarray | None = None  # (frames, 2, 3) newtons on the left and right foot, if it was simulated
    hands: np.ndarray | None = None  # (frames, 2) the left and the right hand's closure: 0 is flat, and 1 a fist
    scene: tuple[Box, ...] = ()  # what it rests on, besides the floor
    loop: bool = False  # its last frame is its first, moved on

    def __post_init__(self) -> None:
        root = checks.positions("root", self.root, (None, 3))
        checked = {
            "root": root,
            "rotations": checks.rotations("rotations", self.rotations, len(root)),
            "offsets": checks.offsets("offsets", self.offsets),
            "fps": checks.fps(self.fps),
            "scene": scene.checked("scene", self.scene),
            "loop": bool(self.loop),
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
        path: str | os.PathLike[str],
        *,
        fps: float | None = None,
        names: Mapping[str, str] | None = None,
        animation: str = "",
        up: str = "",
    ) -> list[Motion]:
        """Read every motion in a file: each sample, animation and person. Its extension picks the format.

        Args:
            fps: the frame rate, for files that state none or a wrong one.
            names: our joint names to a rig's, for joints that are not recognised.
            animation: the name of the only animation to read, of a GLB or FBX file.
            up: the up axis of an array of joints or SMPL parameters, such as "z" or "-y". By default it is worked out.
        """
        return storage.provider().load_all(path, storage.Hints(fps, names or {}, animation, up))

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        fps: float | None = None,
        names: Mapping[str, str] | None = None,
        animation: str = "",
        up: str = "",
    ) -> Motion:
        """Read the one motion in a file. The options are those of `load_all`."""
        motions = Motion.load_all(path, fps=fps, names=names, animation=animation, up=up)
        if len(motions) == 1:
            return motions[0]
        animations = dict.fromkeys(each.source.name for each in motions if each.source)
        if len(animations) > 1:
            raise InvalidInputError(f"{path}: holds {len(motions)} motions", choices=animations, remedy="animation")
        raise InvalidInputError(f"{path}: holds {len(motions)} motions; read it with Motion.load_all")

    def save(self, path: str | os.PathLike[str], *, units: str = "", root: str = "hips") -> None:
        """Write a file, whole or not at all; its extension picks the format.

        Args:
            units: of a BVH file: "cm", "m", "mm" or "in". By default its rig's own, or centimetres.
            root: where a BVH, GLB, FBX or USD file has the travel: on the "hips", on a root "bone", or nowhere,
                which is "in-place".
        """
        storage.provider().save(self, path, units, root)

    @property
    def frames(self) -> int:
        return len(self.root)

    @property
    def seconds(self) -> float:
        return self.frames / self.fps

    @property
    def velocity(self) -> np.ndarray:
        """(3,) the pelvis's mean velocity in m/s, from the first frame to the last."""
        return (self.root[-1] - self.root[0]) * self.fps / (self.frames - 1)

    @property
    def speed(self) -> float:
        """In m/s over the floor, on the straight line from the first frame to the last."""
        return float(np.hypot(*self.velocity[::2]))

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
        return checks.frozen(surface.sole_heights(*surface.posed(self), self.scene) <= metrics.TOLERANCE_M)

    @cached_property
    def contact_events(self) -> tuple[footfalls.ContactEvent, ...]:
        """When each foot lands and lifts, in order of time. Bounces and scuffs are left out."""
        from physdiff.motion import planted

        touching = planted.feet(self) if self.ground_forces is None else self.contacts
        return footfalls.events(touching, self.fps, self.loop)

    def resample(self, fps: float, frames: int | None = None) -> Motion:
        """The same movement at another rate. By default, with as many frames as fit in its span.

        A loop is stretched to the nearest whole number of frames, so that it still closes.
        """
        span = (self.frames - 1) / self.fps * fps  # in new frames
        if frames is None:
            frames = max(2, (round(span) if self.loop else int(span + 1e-6)) + 1)
        if fps == self.fps and frames == self.frames:
            return self
        if self.loop and abs(frames - 1 - span) < 1:
            return self.at(np.linspace(0, self.frames - 1, frames), fps)
        return self.at(np.arange(frames) * (self.fps / fps), fps)

    def at(self, frames: np.ndarray, fps: float) -> Motion:
        """The motion made of these fractional frames of this one, played at `fps`. Only all of a loop is a loop."""
        if self.loop:
            root, rotations = retiming.cycle_at(self.root, self.rotations, frames)
        else:
            root, rotations = retiming.values_at(self.root, frames), retiming.rotations_at(self.rotations, frames)
        hands = None if self.hands is None else interpolate_straight(self.hands, frames)
        source = self.source.at(frames) if self.source else None
        loop = self.loop and {frames[0], frames[-1]} == {0, self.frames - 1}
        return self._changed(root=root, rotations=rotations, fps=fps, source=source, hands=hands, loop=loop)

    def cut(self, start: int, stop: int) -> Motion:
        """Frames start to stop, without the last. Part of a loop is no loop."""
        kept = np.arange(self.frames)[start:stop]
        return self._changed(
            root=self.root[kept],
            rotations=self.rotations[kept],
            source=self.source.at(kept) if self.source else None,
            hands=None if self.hands is None else self.hands[kept],
            loop=self.loop and len(kept) == self.frames,
        )

    def moved(self, shift: ArrayLike) -> Motion:
        """The motion and its scene translated by (3,) metres. With (frames, 3), the scene stays where it is."""
        boxes = scene.moved(self.scene, shift) if np.ndim(shift) < 2 else self.scene
        return self._changed(root=self.root + shift, scene=boxes)

    def mirrored(self) -> Motion:
        """Left and right swapped, across the plane x = 0."""
        return self._changed(
            root=self.root * (-1, 1, 1),
            rotations=self.rotations[:, skeleton.MIRRORED] * (1, -1, -1, 1),
            offsets=self.offsets[skeleton.MIRRORED] * (-1, 1, 1),
            source=self.source.mirrored() if self.source else None,
            hands=None if self.hands is None else self.hands[:, ::-1],
            scene=scene.mirrored(self.scene),
        )

    def _changed(self, **fields: Any) -> Motion:
        """A copy with other fields, and without the report, recipe and forces, which were of the movement as it was."""
        return replace(self, report=None, recipe=None, ground_forces=None, **fields)

    def __repr__(self) -> str:
        status = f", {self.report.status}" if self.report else ""
        return f"<Motion: {self.frames} frames at {self.fps:g} fps{status}>"

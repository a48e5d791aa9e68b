"""A user's humanoid, to simulate a motion at its proportions and save it on its own skeleton."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.formats import fbx
from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.motion.source import Source
from physdiff.rigs.bvh import BvhPuppet
from physdiff.rigs.glb import GlbFile
from physdiff.rigs.puppet import Puppet


@dataclass(frozen=True, eq=False)
class Character:
    kind: str  # the format that holds it: "bvh", or "glb" for all that have meshes
    _puppet: Puppet = field(repr=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str], names: Mapping[str, str] | None = None) -> Self:
        """From a .bvh, .glb, .vrm or .fbx file. `names` maps our joint names to any that are not recognised."""
        with formats.blaming(path):
            return cls.from_bytes(formats.read_bytes(Path(path)), formats.extension(path), names)

    @classmethod
    def from_bytes(cls, data: bytes, kind: str, names: Mapping[str, str] | None = None) -> Self:
        if kind not in formats.RIGS:
            raise InvalidInputError(f"cannot read a rig from {kind[:20]!r}; the formats are {', '.join(formats.RIGS)}")
        data = formats.not_empty(data)
        with np.errstate(all="ignore"):  # absurd numbers are refused for what they add up to
            if kind == "bvh":
                return cls("bvh", BvhPuppet(data, names or {}))
            return cls("glb", GlbFile(fbx.to_glb(data) if kind == "fbx" else data, names or {}).puppet())

    @property
    def offsets(self) -> np.ndarray:
        """(22, 3) its bones in our T-pose, with the simulated soles at the depth of its own."""
        return self._puppet.binding.offsets

    def frame_bytes(self, kind: str) -> int:
        """What each frame adds to a file on this character. Other formats are made from the GLB, and none from BVH."""
        return self._puppet.frame_bytes if self.kind in ("glb", kind) else 0

    def dress(self, motion: Motion, original: Motion | None = None) -> Motion:
        """A motion that was made with `offsets`, which `save` then writes on this character.

        Args:
            original: the motion that it was made from, frame for frame. The character's fingers move as its did.
        """
        if not self._puppet.binding.fits(motion):
            raise InvalidInputError(
                "motion: has other bones than the rig, whose feet would slide; project it with the rig"
            )
        source = (original or motion).source
        return replace(motion, source=replace(source, rig=self._puppet) if source else Source(self._puppet))

    def retarget(self, motion: Motion) -> Motion:
        """Any motion on this character, fingers included, without simulating it. Its own clips stay as they are."""
        if self._puppet.is_rig_of(motion):
            return motion
        return self.dress(bodies.onto(motion, self.offsets), motion)

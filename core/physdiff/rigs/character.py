"""A user's humanoid, to simulate a motion at its proportions and save it on its own skeleton."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.formats.bvh.puppet import BvhPuppet
from physdiff.formats.glb.puppet import GlbPuppet
from physdiff.motion.clip import Motion

_PUPPETS: dict[str, type[BvhPuppet | GlbPuppet]] = {"bvh": BvhPuppet, "glb": GlbPuppet}


@dataclass(frozen=True, eq=False)
class Character:
    kind: str
    _puppet: BvhPuppet | GlbPuppet = field(repr=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str], names: Mapping[str, str] | None = None) -> Self:
        """From a .bvh or .glb file. `names` maps our joint names to its own, for joints that are not recognised."""
        with formats.blaming(path):
            return cls.from_bytes(formats.read_bytes(Path(path)), formats.extension(path), names)

    @classmethod
    def from_bytes(cls, data: bytes, kind: str, names: Mapping[str, str] | None = None) -> Self:
        if kind not in _PUPPETS:
            raise InvalidInputError(f"cannot read a rig from {kind[:20]!r}; the formats are {', '.join(_PUPPETS)}")
        with np.errstate(all="ignore"):  # absurd numbers are refused for what they add up to
            return cls(kind, _PUPPETS[kind](formats.not_empty(data), names or {}))

    @property
    def offsets(self) -> np.ndarray:
        """(22, 3) its bones in our T-pose, with the simulated soles at the depth of its own."""
        return self._puppet.binding.offsets

    def frame_bytes(self, kind: str) -> int:
        """What each frame adds to a file on this character. Other formats are made from the GLB, and none from BVH."""
        return self._puppet.frame_bytes if self.kind in ("glb", kind) else 0

    def dress(self, motion: Motion) -> Motion:
        """A motion that was made with `offsets`, which `save` then writes on this character."""
        if not self._puppet.binding.fits(motion):
            raise InvalidInputError(
                "motion: has other bones than the rig, whose feet would slide; project it with the rig"
            )
        return replace(motion, source=self._puppet)

"""What a motion remembers of the user's files, so that saving it loses nothing that our skeleton cannot hold."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np


class Rig(Protocol):
    """A user's skeleton or body, which takes a motion and gives the contents of a file."""

    @property
    def kind(self) -> str:
        """The format of that file."""

    def pose(self, motion: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Source:
    rig: Rig  # what the motion is saved on, in the rig's own format
    recording: Any = None  # the animation that it was read from, with its fingers, face and props
    frames: np.ndarray | None = None  # where each of the motion's frames lies in the recording
    is_mirrored: bool = False  # whether the motion is the recording's mirror image
    name: str = ""  # the recording's, if its file gives one

    def at(self, frames: np.ndarray) -> Self:
        """The source of a motion that is made of these fractional frames of this one's."""
        if self.frames is None:
            return self
        return replace(self, frames=np.interp(frames, np.arange(len(self.frames)), self.frames))

    def mirrored(self) -> Self:
        return replace(self, is_mirrored=not self.is_mirrored)

    def frames_of(self, count: int) -> np.ndarray | None:
        """Where a motion of `count` frames lies in the recording, or None if it no longer follows one."""
        return self.frames if self.frames is not None and len(self.frames) == count else None

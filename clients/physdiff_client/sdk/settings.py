"""What a user can ask of a generated motion."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from physdiff.motion.clip import Motion
from physdiff.motion.report import Segment

if TYPE_CHECKING:
    from physdiff.rigs.character import Character

    Rig = Character | str | os.PathLike[str] | None
else:
    Rig = object  # so that the readers of rigs load only when one is used

Timeline = Sequence[tuple[str, float] | Segment]  # of (description, seconds)
Prompt = str | Timeline
Arguments = dict[str, Any]  # of `generate`, by name: the prompt, action, seed and settings


@dataclass(frozen=True)
class Key:
    """A clip, or one of its poses, that a generated motion is to contain."""

    motion: Motion
    at: float = 0.0  # seconds into the result
    pose: float | None = None  # use only the pose at this second of `motion`
    lower_body: bool = False  # keep the path, the pelvis and the legs, and generate the rest
    movable: bool = False  # let it stand and face wherever the motion before it leads


class Settings(TypedDict, total=False):
    """None, or leaving one out, means the default. Those that are text, numbers or switches are shot list columns."""

    seconds: float | None  # 5
    preset: str | None  # "quality", or "fast" for fewer steps and projections
    schedule: str | None  # "end:4"
    steps: int | None  # 50
    guidance: float | None  # 2.5
    eta: float | None  # 0
    fps: float | None  # 30
    unconditional: bool | None  # True, in place of a prompt, for any motion that the model knows
    insist: bool | None  # True tries a prompt that would be refused as far from what the model knows
    height: float | None  # of the body, in metres
    rig: Rig  # a character to simulate, and to save on
    offsets: np.ndarray | None  # (22, 3) the body's bones
    start: tuple[float, float] | None  # x and z, in metres
    heading: float | None  # at the start, in degrees: 0 faces +Z, and 90 faces +X
    path: Sequence[Sequence[float]] | np.ndarray | None  # waypoints: (x, z) or (x, z, seconds)
    keys: Sequence[Key] | None  # in order of time

"""What a user can ask of a generated motion, and of a clean-up."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, Segment, Target, Waypoint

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
    preset: str | None  # "fast", "balanced" or "quality", which set the next two
    schedule: str | None  # such as "end:4"
    steps: int | None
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
    path: Sequence[Waypoint | Sequence[float | None]] | np.ndarray | None  # or (x, z), (x, z, seconds) and so on
    keys: Sequence[Key] | None  # in order of time
    targets: Sequence[Target] | None  # for the hands, the feet and the gaze
    scene: Sequence[Box] | None  # by default any that the motion rests on are found; [] is a bare floor
    loop: bool | None  # True makes a seamless cycle
    speed: float | None  # of travel, in m/s
    direction: float | None  # of travel, in degrees: 0 is ahead, 90 is to the body's left and 180 is backwards


class Cleaning(TypedDict, total=False):
    """The options of `project`, besides the body. None, or leaving one out, means the default."""

    scene: Sequence[Box] | None  # by default the motion's own, or any that it rests on; [] is a bare floor
    within: float | None  # metres: give more help wherever a joint would end further than this from the input
    between: tuple[float, float] | None  # clean only these seconds or, with `loop`, take the cycle from them
    legs_only: bool | None  # True keeps the rotations of everything above the pelvis
    loop: bool | None  # True makes a seamless cycle of the motion

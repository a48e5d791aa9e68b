"""Example clips of moves that are too rare to be learnt well. Denoising starts from one, in place of pure noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, get_args

import numpy as np

from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff_diffusion.data import fitting
from physdiff_diffusion.models.native import features

_UPPER_ROTATIONS = np.r_[features.ROTATIONS][features.PARTS[features.ROTATIONS] == sk.UPPER]
_GAINS = (-0.08, 0.12)
_CARRIAGE_RADIANS = 0.025  # of each joint; more would part hands that should meet


@dataclass(frozen=True, eq=False)
class Example:
    name: str  # of its file
    move: str  # a name in the repertoire
    play: fitting.Play
    side: str  # "left", "right", or empty
    handed: bool  # it is mirrored only if the other side is asked for
    rows: np.ndarray  # its features, not normalised

    @property
    def seconds(self) -> float:
        return len(self.rows) / features.FPS

    def motion(self, frames: int, side: str, times: int, rng: Random) -> Motion:
        """So many frames at the features' rate. `rng` varies the style, the timing, and a side that is left open."""
        mirror = self._is_mirrored(side, rng)
        motion = features.decode(fitting.fitted(_restyled(self.rows, rng), self.play, frames, rng, times))
        return motion.mirrored() if mirror else motion

    def cycle(self, frames: int, margin: int, side: str, times: int, rng: Random) -> Motion:
        """Like `motion`, a cycle of so many frames. It goes on repeating for `margin` frames on each side."""
        mirror = self._is_mirrored(side, rng)
        rows = fitting.looped(_restyled(self.rows, rng), self.play, frames, rng, times)
        motion = features.decode(rows.take(np.arange(-margin, frames + margin), axis=0, mode="wrap"))
        return motion.mirrored() if mirror else motion

    def _is_mirrored(self, side: str, rng: Random) -> bool:
        return side != (self.side or "right") if side else not self.handed and rng.random() < 0.5


def _restyled(rows: np.ndarray, rng: Random) -> np.ndarray:
    """With the upper body moving a little more or less, and carried a little differently."""
    styled = rows.astype(np.float32)
    upper = styled[:, _UPPER_ROTATIONS]
    carriage = [rng.gauss(0, _CARRIAGE_RADIANS) for _ in _UPPER_ROTATIONS]
    styled[:, _UPPER_ROTATIONS] += rng.uniform(*_GAINS) * (upper - upper.mean(axis=0)) + carriage
    return styled


def packed(examples: Sequence[Example]) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """For a weights file: all their rows, and a record of each."""
    records = [
        {"name": e.name, "move": e.move, "play": e.play, "side": e.side, "handed": e.handed, "frames": len(e.rows)}
        for e in examples
    ]
    return np.concatenate([np.empty((0, features.COLUMNS)), *(example.rows for example in examples)]), records


def unpacked(rows: np.ndarray, records: Sequence[Mapping[str, Any]]) -> list[Example]:
    examples, start = [], 0
    for record in records:
        own = rows[start : (start := start + record["frames"])]
        if (
            own.shape != (record["frames"], features.COLUMNS)
            or len(own) < 2
            or record["play"] not in get_args(fitting.Play)
        ):
            raise ValueError(f"the example {record['name']} is not whole")
        examples.append(
            Example(str(record["name"]), str(record["move"]), record["play"], record["side"], record["handed"], own)
        )
    return examples


def replaced(old: Sequence[Example], new: Sequence[Example], moves: set[str]) -> list[Example]:
    """The new ones, and those of the old that are of none of these moves."""
    return [*(example for example in old if example.move not in moves), *new]

"""A short clip's features, made to last a given time."""

import math
from random import Random
from typing import Literal

import numpy as np

from physdiff.motion.signal import smooth
from physdiff_diffusion.data import loops, splicing
from physdiff_diffusion.models.native import features

# "steady" can be cut anywhere. "cycle" is one repetition of something steady. "once" is a whole move that can be
# done again, and "final" one that ends in another posture.
Play = Literal["steady", "cycle", "once", "final"]

_SHORTEST_MOVE = features.frames(0.8)  # keyed moves can be quicker than any body
FASTEST_TEMPO = 1.5
_LONGEST_WAIT = features.frames(0.7)  # before a move


def fitted(rows: np.ndarray, play: Play, frames: int, rng: Random, times: int = 0) -> np.ndarray:
    """So many rows. `times` is how often a move or a cycle is done; by default, once or all the time.

    A negative number asks for as many as fit.
    """
    times = max(frames // len(rows), 2) if times < 0 else times
    if play == "steady" and len(rows) >= frames:
        return rows[rng.randint(0, len(rows) - frames) :][:frames]
    if play == "steady" or (play == "cycle" and not times):
        cycle = cycle_of(rows)
        start = rng.randrange(len(cycle)) if play == "steady" else 0
        return cycle[(start + np.arange(frames)) % len(cycle)]
    tempo = min(len(rows) / _SHORTEST_MOVE, 1) * rng.uniform(0.88, 1.05)
    if times > 1 and play in ("once", "cycle"):
        rows = np.tile(cycle_of(rows), (times, 1))
    return _performed(rows, frames, tempo, rng)


def cycle_of(rows: np.ndarray) -> np.ndarray:
    """Rows that can be repeated without a jump. Unless they end as they began, the end fades into the start."""
    pose_gap = np.abs(rows[0] - rows[-1])[features.ROTATIONS].max()
    if pose_gap < 0.2 or len(rows) < 3 * splicing.OVERLAP:
        return loops.closed(rows)
    middle = len(rows) // 2
    return np.roll(splicing.joined(rows[middle:], rows[:middle]), middle - splicing.OVERLAP, axis=0)


def _performed(rows: np.ndarray, frames: int, tempo: float, rng: Random) -> np.ndarray:
    """The move, with its first and last poses held. One that is too long is hurried, and then cut to its liveliest."""
    tempo = min(max(tempo, len(rows) / frames), FASTEST_TEMPO)
    last = len(rows) - 1
    if (needed := math.ceil(tempo * frames)) < last:
        first = float(liveliest(rows, needed))
    else:
        first = -tempo * rng.uniform(0.3, 1) * min(max(frames - last / tempo, 0) / 2, _LONGEST_WAIT)
    return splicing.retimed(rows, smooth(np.clip(first + tempo * np.arange(frames), 0, last), 1.5))


def liveliest(rows: np.ndarray, frames: int) -> int:
    """The start of the stretch of so many frames in which the limbs move most."""
    travel = np.square(np.diff(rows[:, features.LIMBS], axis=0, prepend=rows[:1, features.LIMBS])).sum(axis=1)
    return int(np.convolve(travel, np.hanning(min(frames, len(rows))), "valid").argmax())

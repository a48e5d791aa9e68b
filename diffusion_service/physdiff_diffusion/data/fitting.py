"""A short clip's features, made to last a given time."""

import math
from random import Random
from typing import Literal

import numpy as np
import scipy

from physdiff.motion.signal import smooth
from physdiff.motion.track import wrapped
from physdiff_diffusion.data import loops, splicing
from physdiff_diffusion.models.native import features

# "steady" can be cut anywhere. "cycle" is one repetition of something steady. "once" is a whole move that can be
# done again, and "final" one that ends in another posture.
Play = Literal["steady", "cycle", "once", "final"]

_SHORTEST_MOVE = features.frames(0.8)  # keyed moves can be quicker than any body
FASTEST_TEMPO = 1.5
_LONGEST_WAIT = features.frames(0.7)  # before a move

_OTHER_POSTURE_M = 0.2  # between the pelvis's heights at the two ends of a move
_SEAM_FRAMES = 2  # the deviation of the filter that rounds off a cycle's seam
# What `_best_cycle` weighs. Each is a distance between poses, in metres.
_VELOCITY_S = 0.1  # a difference in velocity counts as the distance that it makes in this time
_UNSEEN_M = 0.05  # ends this near are as good as equal, so that the cycle with more movement in it wins
_TEMPO_M = 0.6  # times the square of the logarithm of the change of tempo
_TURN_M = 0.15  # for each radian that the cycle turns by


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


def looped(rows: np.ndarray, play: Play, frames: int, rng: Random, times: int = 0) -> np.ndarray:
    """So many rows, which can be repeated without a jump or a turn: a whole number of cycles, or of the whole move."""
    if play == "final" and abs(rows[-1, features.HEIGHT] - rows[0, features.HEIGHT]) > _OTHER_POSTURE_M:
        there_and_back = (len(rows) - 1) * np.sin(np.linspace(0, np.pi, frames + 1)) ** 2
        return _closed(splicing.retimed(rows, there_and_back))
    if play == "once" and (times > 1 or (times >= 0 and len(rows) <= FASTEST_TEMPO * frames)):
        return _closed(fitted(rows, play, frames + 1, rng, times))
    if play == "cycle" or times < 0:
        cycle, laps = cycle_of(rows), times if times > 0 else max(round(frames / len(rows)), 1)
    else:
        first, last, laps = _best_cycle(rows, frames)
        cycle = _closed(rows[first : last + 1])
    at = len(cycle) * np.linspace(1, laps + 1, frames + 1)
    return splicing.retimed(np.tile(cycle, (laps + 2, 1)), at)[:-1]


def _best_cycle(rows: np.ndarray, frames: int) -> tuple[int, int, int]:
    """The first and last rows of the stretch that best fills so many frames, and the number of laps that it takes.

    It has the most movement for what is wrong with it: the gap between its ends, its change of tempo, and its turn.
    """
    limbs = np.hstack([rows[:, features.LIMBS], rows[:, [features.HEIGHT]]])
    poses = np.hstack([limbs, _VELOCITY_S * features.FPS * np.gradient(limbs, axis=0)])
    distances = scipy.spatial.distance.cdist(poses, poses)
    furthest = np.maximum.accumulate(np.triu(distances), axis=1)  # from the first row, on the way to the last
    firsts, lasts = np.triu_indices(len(rows), max(min(len(rows) // 2, frames // 2, _SHORTEST_MOVE), 1))
    laps = np.maximum(np.round(frames / (lasts - firsts)), 1)
    tempos = laps * (lasts - firsts) / frames
    headings = np.cumsum(rows[:, features.TURN])
    turns = np.abs(wrapped(headings[lasts] - headings[firsts]))
    faults = distances[firsts, lasts] + _TEMPO_M * np.log(tempos) ** 2 + _TURN_M * turns
    best = np.argmax((furthest[firsts, lasts] + _UNSEEN_M) / (faults + _UNSEEN_M) * (tempos <= FASTEST_TEMPO))
    return int(firsts[best]), int(lasts[best]), int(laps[best])


def _closed(rows: np.ndarray) -> np.ndarray:
    """A cycle with no kink and no veer, of rows whose last stands for the first again and is dropped."""
    cycle = loops.closed(rows)
    from_seam = np.minimum(np.arange(len(cycle)), np.arange(len(cycle), 0, -1))
    nearness = np.exp(-np.square(from_seam / (2 * _SEAM_FRAMES)))[:, None]
    cycle += nearness * (scipy.ndimage.gaussian_filter1d(cycle, _SEAM_FRAMES, axis=0, mode="wrap") - cycle)
    cycle[:, features.TURN] -= wrapped(cycle[:, features.TURN].sum()) / len(cycle)
    return cycle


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

"""Cycles, to repeat short motion to full length. A recorded run ends after two seconds, and a prompt does not."""

from collections.abc import Iterator

import numpy as np
import scipy

from physdiff.motion import skeleton as sk
from physdiff_diffusion.data.dataset import MAX_FRAMES
from physdiff_diffusion.models.native import features

_SEAM = 0.085  # the most that a loop's ends may differ: root mean square of the rotations, in radians


def of_whole(rows: np.ndarray) -> Iterator[np.ndarray]:
    """One cycle of a short clip, if it ends as it began."""
    if 0.6 * features.FPS < len(rows) < 0.7 * MAX_FRAMES:
        firsts, from_end = np.indices((len(rows) // 6,) * 2).reshape(2, -1)
        yield from _best(rows, firsts, len(rows) - 1 - from_end, 1.5 * _SEAM)


def of_steady(rows: np.ndarray, shortest_s: float, slack: float = 1.0) -> Iterator[np.ndarray]:
    """The best cycle in these rows, if they have one."""
    shortest = round(features.FPS * shortest_s)
    if shortest + 2 < len(rows) < MAX_FRAMES:
        firsts, lasts = np.triu_indices(len(rows), shortest)
        yield from _best(rows, firsts, lasts, slack * _SEAM)


def _best(rows: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, seam: float) -> Iterator[np.ndarray]:
    poses = rows[:, features.ROTATIONS] * np.where(features.PARTS[features.ROTATIONS] == sk.LOWER, 1.3, 0.7)
    poses = np.hstack(
        [poses, 0.2 * features.FPS * np.gradient(poses, axis=0), 1.25 * features.FPS * rows[:, : features.HEIGHT]]
    )
    gaps = scipy.spatial.distance.cdist(poses, poses)[firsts, lasts] / np.sqrt(poses.shape[1])
    pair = np.argmin(gaps / np.sqrt(lasts - firsts))
    if gaps[pair] < seam:
        yield closed(rows[firsts[pair] : lasts[pair] + 1])


def closed(cycle: np.ndarray) -> np.ndarray:
    """A cycle of rows whose last is nearly the first again. The difference is spread over it."""
    cycle = (cycle + np.linspace(-0.5, 0.5, len(cycle))[:, None] * (cycle[0] - cycle[-1]))[:-1]
    if abs(drift := cycle[:, features.TURN].mean()) * features.FPS < 0.25:
        cycle[:, features.TURN] -= drift  # a slight veer would add up to a bend
    return cycle.astype(np.float32)

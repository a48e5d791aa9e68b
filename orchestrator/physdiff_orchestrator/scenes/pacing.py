"""When a body is where on its way, and the longer level way that the denoiser is told of in place of stairs.

A tread is half as long as a step on the level, but takes as long. So the denoiser draws ordinary steps on a track that
is stretched wherever there are risers, and they are shortened when they are put on the treads.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy

from physdiff.motion.signal import rise, runs, smooth, taper
from physdiff.motion.track import Track, distances_along, wrapped
from physdiff_orchestrator.directing.steering import EASE_S, TURN_RAD_S
from physdiff_orchestrator.scenes import terrain

_STEP_M = 0.58  # of the default body at 1 m/s; it grows with the root of the pace
_SPREAD_M = 0.22  # the deviation over which a riser slows the body
_HIGH_RISER_M = 0.25  # a higher one takes more than a step's time
_MOVING_M_S = 0.1
_FASTEST_M_S = 1.7  # to which stretching may take a track that was slower
_WALKED_TURN_RAD = 0.8  # a body that must turn further to set off does the rest on the spot
_TURN_SMOOTHING_S = 0.15


def stretched_distances(positions: np.ndarray, levels: np.ndarray, pace_m_s: float, size: float) -> np.ndarray:
    """Return the distance to each position on the level way."""
    distances = distances_along(positions)
    rises = np.abs(np.diff(levels))
    risers = np.flatnonzero(rises > terrain.LOWEST_STEP_M)
    if not len(risers):
        return distances
    step_m = _STEP_M * math.sqrt(pace_m_s * size)
    gaps = np.diff(distances[risers], prepend=-np.inf, append=np.inf)
    treads = np.minimum(np.minimum(gaps[:-1], gaps[1:]), 0.75 * step_m)
    extras = step_m * np.maximum(rises[risers] / _HIGH_RISER_M, 1) - treads
    added = scipy.special.ndtr((distances[:, None] - distances[risers]) / _SPREAD_M) @ extras
    return distances + added - added[0]


def seconds_to_walk(line: np.ndarray, metres: float, heading: float, pace_m_s: float) -> float:
    """Return the time to go so far, from rest with this heading to rest, on a way that begins as the line does."""
    return _seconds_on_the_spot(line, heading) + metres / pace_m_s + EASE_S


def walked(line: np.ndarray, heading: float, frames: int, fps: float) -> Track:
    """Return a track along the line at an even pace, from rest with this heading to rest."""
    distances = distances_along(line)
    waiting = min(round(_seconds_on_the_spot(line, heading) * fps), frames // 2)
    speeds = np.pad(taper(max(frames - waiting - 1, 1), EASE_S * fps), (waiting + 1, 0))
    progress = (distances[-1] * np.cumsum(speeds) / speeds.sum())[-frames:]
    directions = np.interp(progress, distances, np.unwrap(np.angle(np.gradient(line))))
    directions = smooth(directions, _TURN_SMOOTHING_S * fps)
    turn = float(wrapped(directions[0] - heading))
    still_to_turn = turn * (1 - rise(np.linspace(0, frames, frames) / min(waiting + EASE_S * fps, frames)))
    return Track(np.interp(progress, distances, line), directions - directions[0] + heading + turn - still_to_turn)


def turned(begin: Track, end: Track, frames: int, fps: float) -> Track:
    """Return a track that turns on the spot, the short way round, while it shifts to `end`. It then rests."""
    turn = float(wrapped(end.headings - begin.headings))
    share = rise(np.linspace(frames, 0, frames)[::-1] / min(seconds_to_turn(turn) * fps, frames))
    return Track(begin.positions + share * (end.positions - begin.positions), begin.headings + share * turn)


def seconds_to_turn(radians: float) -> float:
    return EASE_S + abs(radians) / TURN_RAD_S


def slowed(track: Track, levels: np.ndarray, fixed: Sequence[int], fps: float, size: float) -> tuple[Track, Track]:
    """Return the track, slowed on steps and quicker between them, and the stretched one to tell the denoiser.

    The body is where it was in the `fixed` frames, and whenever it stands.
    """
    frames = np.arange(len(levels), dtype=float)
    old_frames, stretches = frames.copy(), np.ones(len(frames) - 1)
    for start, stop in runs(np.abs(np.diff(track.positions)) * fps > _MOVING_M_S):
        for first, last in pairwise(sorted({start, stop, *(frame for frame in fixed if start < frame < stop)})):
            span = slice(first, last + 1)
            distances = distances_along(track.positions[span])
            seconds = (last - first) / fps
            level_way = distances
            for _ in range(2):  # the pace on the level way and the length of its steps depend on each other
                pace = level_way[-1] / max(seconds - EASE_S, seconds / 2)
                level_way = stretched_distances(track.positions[span], levels[span], pace, size)
            room = max(_FASTEST_M_S * seconds - distances[-1], distances[-1] / 2)
            level_way = distances + (level_way - distances) * room / max(level_way[-1] - distances[-1], room)
            reached = distances * level_way[-1] / distances[-1]
            old_frames[span] = np.interp(reached, level_way, frames[span])
            stretches[first:last] = np.diff(reached) / np.diff(np.interp(reached, level_way, distances))
    real = Track(*(np.interp(old_frames, frames, values) for values in track))
    return real, real._replace(positions=np.cumsum([real.positions[0], *(np.diff(real.positions) * stretches)]))


def _seconds_on_the_spot(line: np.ndarray, heading: float) -> float:
    return max(abs(float(wrapped(np.angle(line[1] - line[0]) - heading))) - _WALKED_TURN_RAD, 0) / TURN_RAD_S

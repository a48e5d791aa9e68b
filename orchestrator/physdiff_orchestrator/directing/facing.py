"""Turns a body on its track, so that it faces stated ways at certain frames."""

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from physdiff.motion.signal import rise, runs
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.directing.steering import EASE_S, STANDING_M_S, SWAY_S, TURN_RAD_S, course

_PASSING_M = 0.15  # a track that comes within this of its nearest to a place is passing it


def faced(track: Track, fps: float, headings: Mapping[int, float], kept: list[tuple[int, int]]) -> Track:
    """The track with these headings at these frames. From the first to the last of a `kept` pair, it does not turn.

    It turns just before each, and stays turned while it stands there. Then it turns back to its own heading.
    """
    facing = course(track.headings, SWAY_S * fps)
    standing = np.abs(np.gradient(course(track.positions, SWAY_S * fps))) * fps < STANDING_M_S
    turns = np.full(len(facing), np.nan)
    for first, last in kept:
        turns[first : last + 1] = headings[first] - facing[first : last + 1]
    stays = runs(standing)
    for frame, following in zip_longest(sorted(headings), sorted(headings)[1:]):
        if np.isnan(turns[frame]) or standing[frame]:
            stop = next((stop for first, stop in stays if first - EASE_S * fps <= frame < stop), frame + 1)
            if following is not None and following < stop:
                stop = max(frame + 1, following - _turning_frames(headings[following] - headings[frame], fps))
            turns[frame:stop] = headings[frame] - track.headings[frame]
    for first, stop in runs(np.isnan(turns)):
        turns[first:stop] = _between(turns, facing, first, stop, fps)
    return track._replace(headings=track.headings + np.unwrap(turns))


def _turning_frames(turn: float, fps: float) -> int:
    return round(max(abs(float(wrapped(np.array(turn)))) / TURN_RAD_S, EASE_S) * fps)


def _between(turns: np.ndarray, facing: np.ndarray, first: int, stop: int, fps: float) -> np.ndarray:
    """The turns for frames that have none: back to 0 and on to the next if there is time, or else straight to it."""
    before = float(wrapped(turns[first - 1])) if first > 0 else 0.0
    after = float(wrapped(turns[stop])) if stop < len(turns) else 0.0
    since, until = np.arange(stop - first) + 1, np.arange(stop - first, 0, -1)
    leaving, arriving = _turning_frames(before, fps), _turning_frames(after, fps)
    if first == 0 or stop == len(turns) or leaving + arriving <= stop - first:
        return before * (1 - rise(since / leaving)) + after * (1 - rise(until / arriving))
    heading = facing[first - 1] + before
    return heading + wrapped(facing[stop] + after - heading) * rise(since / (stop - first + 1)) - facing[first:stop]


def frame_at(positions: np.ndarray, place: complex) -> int:
    """The frame at which a track is nearest to a place, the first time that it passes it."""
    distances = np.abs(positions - place)
    first, stop = runs(distances <= distances.min() + _PASSING_M)[0]
    return first + int(distances[first:stop].argmin())

"""Bends a motion's track to meet waypoints and fixed ends, and keeps its rhythm: the pace, the pauses and the sway.

A track's course is where it goes, without the sway of each footstep.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from physdiff.motion.signal import rise, smooth, taper
from physdiff.motion.track import CURVE_STEP_M, Track, curve, wrapped

_SWAY_S = 0.45  # what is quicker than this belongs to the footsteps, and not to the course
_CREEP_M_S = 0.05  # a body that stands is taken to move so fast, the way that it faces
_EASE_S = 0.7  # a change of pace or heading comes in over about one footstep
_LEAST_PACE = 0.1  # of its own, to which a body is slowed at one moment before it is slowed everywhere
_PACE_SMOOTHING_S = 0.1  # rounds off the change of pace at a timed waypoint, and misses it by little
_TURN_SMOOTHING_S = 0.15  # spreads a corner over about one footstep
_TURN_RAD_S = 2.0  # an unhurried turn on the spot
_WALK_M_S = 1.4
_SIDEWAYS_M_S2 = 2.0  # in a bend, which takes a lean of 12 degrees

# What `towards` weighs against each other. Sliding at _SLIDE_M_S costs 1, and so does each amount times its cost.
_SLIDE_M_S = 0.1
_ARC_COST = 1.5  # of a radian of bending to one side, which looks the most natural
_S_BEND_COST = 3.0  # of a radian of bending to one side and then the other
_STRETCH_COST = 3.0  # of the logarithm of the change of pace


class Knot(NamedTuple):
    """A position on a curve, and the frame at which to be there if that is fixed."""

    position: complex
    frame: int | None = None


def along(track: Track, fps: float, knots: Sequence[Knot]) -> Track:
    """The track laid on the curve through the knots. The first is at frame 0, and the last at the last frame."""
    course = _course(track.positions, _SWAY_S * fps)
    velocity = np.gradient(course) + _CREEP_M_S / fps * np.exp(1j * track.headings)
    line, indices = curve([knot.position for knot in knots])
    distances = np.cumsum(np.abs(np.diff(line, prepend=line[0])))
    timed = [(knot.frame, distances[n]) for n, knot in zip(indices, knots, strict=True) if knot.frame is not None]
    progress = np.full(len(course), timed[-1][1])
    for (first, origin), (last, goal) in pairwise(timed):
        steps = _fitted(np.abs(velocity[first:last]), goal - origin, fps)
        progress[first:last] = origin + np.cumsum(steps) - steps
    laid = _course(np.interp(progress, distances, line), _PACE_SMOOTHING_S * fps)

    # The body keeps its angle to the way that it goes, so one that walks backwards still does.
    tangents = np.interp(progress, distances, np.gradient(line)) if len(line) > 1 else velocity
    sigma = _TURN_SMOOTHING_S * fps
    turns = np.unwrap(np.angle(smooth(smooth(tangents, sigma) * np.conj(velocity), sigma)))
    return Track(laid + (track.positions - course) * np.exp(1j * turns), track.headings + turns)


def towards(track: Track, fps: float, end: Track) -> Track:
    """The least bending and stretching that takes the track from its own start to `end`."""
    steps = np.diff(track.positions)
    ease = taper(len(steps), _EASE_S * fps)
    at_frames = np.linspace(0, 1, len(steps) + 1)
    at_steps = (np.arange(len(steps)) + 0.5) / len(steps)
    turn_to_end = wrapped(end.headings - track.headings[-1]) * rise(at_frames)
    # An arc and an S-bend, which both leave the headings at the ends as they are.
    bends = np.sin(np.pi * np.outer((1, 2), at_frames)) * np.sin(np.pi * np.append(0, at_steps)) ** 0.5

    def bent(amounts: np.ndarray) -> Track:
        """The track with these amounts of arc, S-bend and stretch."""
        turns = turn_to_end + amounts[:2] @ bends
        bent_steps = steps * np.exp(1j * turns[:-1] + amounts[2] * ease)
        return Track(track.positions[0] + np.cumsum([0, *bent_steps]), track.headings + turns)

    def costs(amounts: np.ndarray) -> list[float]:
        slide = (bent(amounts).positions[-1] - end.positions) / (_SLIDE_M_S * len(steps) / fps)
        return [slide.real, slide.imag, *(amounts * (_ARC_COST, _S_BEND_COST, _STRETCH_COST))]

    best = bent(scipy.optimize.least_squares(costs, np.zeros(3)).x)
    # The rest of the way is slid, mostly while the body is moving.
    miss = end.positions - best.positions[-1]
    shares = np.cumsum([0, *(ease * (np.abs(steps) + _CREEP_M_S / fps))])
    return best._replace(positions=best.positions + miss * shares / shares[-1])


def pinned(track: Track, fps: float, begin: Track, end: Track | None) -> Track:
    """The track with its ends exactly there. What they were off by fades out, at a rate that a body can turn at."""
    track = _starting_at(track, fps, begin)
    if end is None:
        return track
    backwards = slice(None, None, -1)
    return _starting_at(track.at(backwards), fps, end).at(backwards)


def _starting_at(track: Track, fps: float, begin: Track) -> Track:
    frames = len(track.positions)
    shift = begin.positions - track.positions[0]
    turn = wrapped(begin.headings - track.headings[0])
    fade_s = _EASE_S + float(abs(turn)) / _TURN_RAD_S
    fade = 1 - rise(np.arange(frames) / min(fade_s * fps, frames - 1))
    return Track(track.positions + shift * fade, track.headings + turn * fade)


def length(track: Track, fps: float) -> float:
    """The length of the track's course, in metres."""
    return float(np.abs(np.diff(_course(track.positions, _SWAY_S * fps))).sum())


def top_speed(positions: Sequence[complex]) -> float:
    """The m/s at which a body can take the tightest bend of the curve through these. Any bend can be walked."""
    line, _ = curve(positions)
    chords = np.diff(line[:: round(1 / CURVE_STEP_M)])  # a metre each
    curvature = np.abs(wrapped(np.diff(np.angle(chords)))).max(initial=1e-6)
    return max(_WALK_M_S, float(np.sqrt(_SIDEWAYS_M_S2 / curvature)))


def _course(positions: np.ndarray, sigma_frames: float) -> np.ndarray:
    """The positions smoothed, with both ends where they were. Adding back the smoothed rest keeps the bends uncut."""
    pad = round(8 * sigma_frames) + 1  # as far as two passes of the filter reach
    padded = np.pad(positions, pad, "reflect", reflect_type="odd")
    once = smooth(padded, sigma_frames)
    return (once + smooth(padded - once, sigma_frames))[pad:-pad]


def _fitted(steps: np.ndarray, distance: float, fps: float) -> np.ndarray:
    """Steps that add up to the distance, changed most where they are long and far from the ends."""
    shares = steps * taper(len(steps), _EASE_S * fps)
    fitted = np.maximum(steps + (distance - steps.sum()) * shares / shares.sum(), _LEAST_PACE * steps)
    return fitted * distance / fitted.sum()

"""Bends a motion's track to meet a plan or fixed ends, and keeps its rhythm: the pace, the pauses and the sway.

A track's course is where it goes, without the sway of each footstep.
"""

import numpy as np
import scipy

from physdiff.motion.signal import rise, smooth, taper
from physdiff.motion.track import Track, wrapped

SWAY_S = 0.45  # what is quicker than this belongs to the footsteps, and not to the course
CREEP_M_S = 0.05  # a body that stands is taken to move so fast, the way that it faces
STANDING_M_S = 0.25  # the pelvis moves about as fast in a body that sways, bends or turns on the spot
EASE_S = 0.7  # a change of pace or heading comes in over about one footstep
TURN_RAD_S = 2.0  # an unhurried turn on the spot

# What `towards` weighs against each other. Sliding at _SLIDE_M_S costs 1, and so does each amount times its cost.
_SLIDE_M_S = 0.1
_ARC_COST = 1.5  # of a radian of bending to one side, which looks the most natural
_S_BEND_COST = 3.0  # of a radian of bending to one side and then the other
_STRETCH_COST = 3.0  # of the logarithm of the change of pace


def following(track: Track, fps: float, planned: Track) -> Track:
    """The track with its slow drift from a planned one taken out. Its own footsteps and sway stay."""
    turns = course(np.unwrap(planned.headings - track.headings), SWAY_S * fps)
    turned = np.cumsum([0, *(np.diff(track.positions) * np.exp(1j * turns[:-1]))])
    return Track(turned + course(planned.positions - turned, SWAY_S * fps), track.headings + turns)


def towards(track: Track, fps: float, end: Track) -> Track:
    """The least bending and stretching that takes the track from its own start to `end`."""
    steps = np.diff(track.positions)
    ease = taper(len(steps), EASE_S * fps)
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
    shares = np.cumsum([0, *(ease * (np.abs(steps) + CREEP_M_S / fps))])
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
    fade_s = EASE_S + float(abs(turn)) / TURN_RAD_S
    fade = 1 - rise(np.arange(frames) / min(fade_s * fps, max(frames - 1, 1)))
    return Track(track.positions + shift * fade, track.headings + turn * fade)


def length(track: Track, fps: float) -> float:
    """The length of the track's course, in metres."""
    return float(np.abs(np.diff(course(track.positions, SWAY_S * fps))).sum())


def course(values: np.ndarray, sigma_frames: float) -> np.ndarray:
    """The values smoothed, with both ends where they were. Adding back the smoothed rest keeps the bends uncut."""
    pad = round(8 * sigma_frames) + 1  # as far as two passes of the filter reach
    padded = np.pad(values, pad, "reflect", reflect_type="odd")
    once = smooth(padded, sigma_frames)
    return (once + smooth(padded - once, sigma_frames))[pad:-pad]

"""Bends a motion's track to meet waypoints and fixed ends, and keeps its rhythm: the pace, the pauses and the sway."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy

from physdiff.motion.signal import rise, smooth, taper
from physdiff.motion.track import CURVE_STEP_M, Track, curve, wrapped

_SWAY_S = 0.45  # what is quicker than this belongs to the steps, and not to the course
_CREEP_M_S = 0.05  # a body that stands is taken to move so fast, the way that it faces
_EASE_S = 0.7
_TURN_RAD_S = 2.0
_WALK_M_S, _SIDEWAYS_M_S2 = 1.4, 2.0

Stop = tuple[complex, int | None]  # a place, and the frame at which to be there


def along(track: Track, fps: float, stops: Sequence[Stop]) -> Track:
    """The track laid on the curve through the stops. The first is at frame 0, and the last at the last frame."""
    course = _course(track.places, _SWAY_S * fps)
    velocity = np.gradient(course) + _CREEP_M_S / fps * np.exp(1j * track.headings)
    line, knots = curve([place for place, _ in stops])
    distances = np.cumsum(np.abs(np.diff(line, prepend=line[0])))
    timed = [(frame, distances[knot]) for knot, (_, frame) in zip(knots, stops, strict=True) if frame is not None]
    progress = np.full(len(course), timed[-1][1])
    for (first, origin), (last, goal) in pairwise(timed):
        steps = _fitted(np.abs(velocity[first:last]), goal - origin, fps)
        progress[first:last] = origin + np.cumsum(steps) - steps
    laid = _course(np.interp(progress, distances, line), 0.1 * fps)

    # The body keeps its angle to the way that it goes, so one that walks backwards still does.
    tangents = np.interp(progress, distances, np.gradient(line)) if len(line) > 1 else velocity
    turns = np.unwrap(np.angle(smooth(smooth(tangents, 0.15 * fps) * np.conj(velocity), 0.15 * fps)))
    return Track(laid + (track.places - course) * np.exp(1j * turns), track.headings + turns)


def towards(track: Track, fps: float, end: Track) -> Track:
    """The least bending and stretching that takes the track from its own start to `end`."""
    steps = np.diff(track.places)
    u = (np.arange(len(steps)) + 0.5) / len(steps)
    turn, ease = wrapped(end.headings - track.headings[-1]), taper(len(steps), _EASE_S * fps)
    bends = np.sin(np.pi * np.outer((1, 2), np.linspace(0, 1, len(steps) + 1))) * np.sin(np.pi * np.append(0, u)) ** 0.5

    def bent(amounts: np.ndarray) -> Track:
        turns = turn * rise(np.linspace(0, 1, len(steps) + 1)) + amounts[:2] @ bends
        moved = steps * np.exp(1j * turns[:-1] + amounts[2] * ease)
        return Track(track.places[0] + np.cumsum([0, *moved]), track.headings + turns)

    def costs(amounts: np.ndarray) -> list[float]:
        miss = (bent(amounts).places[-1] - end.places) / (0.1 * len(steps) / fps)  # sliding at 0.1 m/s costs 1
        return [miss.real, miss.imag, *(amounts * (1.5, 3, 3))]

    best = bent(scipy.optimize.least_squares(costs, np.zeros(3)).x)
    shares = np.cumsum([0, *(ease * (np.abs(steps) + _CREEP_M_S / fps))])
    return best._replace(places=best.places + (end.places - best.places[-1]) * shares / shares[-1])


def pinned(track: Track, fps: float, begin: Track, end: Track | None) -> Track:
    """The track with its ends exactly there. What they were off by fades out, at a rate that a body can turn at."""
    places, headings = track.places.copy(), track.headings.copy()
    for pin, order in (begin, slice(None)), (end, slice(None, None, -1)):
        if pin is not None:
            turn = wrapped(pin.headings - headings[order][0])
            frames = min((_EASE_S + float(abs(turn)) / _TURN_RAD_S) * fps, len(places) - 1)
            fade = 1 - rise(np.arange(len(places)) / frames)
            places[order] += (pin.places - places[order][0]) * fade
            headings[order] += turn * fade
    return Track(places, headings)


def length(track: Track, fps: float) -> float:
    """Of the course, without the sway."""
    return float(np.abs(np.diff(_course(track.places, _SWAY_S * fps))).sum())


def top_speed(places: Sequence[complex]) -> float:
    """In m/s, at which a body can take the tightest bend of the curve through these. Any bend can be walked."""
    line, _ = curve(places)
    metres = line[:: round(1 / CURVE_STEP_M)]
    turns = np.abs(wrapped(np.diff(np.angle(np.diff(metres)))))
    return max(_WALK_M_S, float(np.sqrt(_SIDEWAYS_M_S2 / turns.max(initial=1e-6))))


def _course(places: np.ndarray, sigma_frames: float) -> np.ndarray:
    """Smoothed, with both ends where they were. Adding back the smoothed rest keeps it from cutting bends."""
    pad = round(8 * sigma_frames) + 1
    padded = np.pad(places, pad, "reflect", reflect_type="odd")
    once = smooth(padded, sigma_frames)
    return (once + smooth(padded - once, sigma_frames))[pad:-pad]


def _fitted(steps: np.ndarray, distance: float, fps: float) -> np.ndarray:
    """Steps that add up to the distance, changed most where they are long and far from the ends."""
    shares = steps * taper(len(steps), _EASE_S * fps)
    fitted = np.maximum(steps + (distance - steps.sum()) * shares / shares.sum(), 0.1 * steps)
    return fitted * distance / fitted.sum()

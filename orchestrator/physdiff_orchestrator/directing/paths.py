"""Lays a motion's track on a path: when the body is where, and which way it faces there.

The body keeps its rhythm, and its angle to the way that it goes, so one that walks backwards still does. It slows for
a pause or a sharp bend. Where it does not travel it has no way to face along, so it keeps the facing that it came
with, and turns only just before it goes on.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physdiff.motion.signal import rise, runs, smooth, taper
from physdiff.motion.track import CURVE_STEP_M, Track, curve, distances_along, wrapped
from physdiff_orchestrator.directing.steering import CREEP_M_S, EASE_S, STANDING_M_S, SWAY_S, TURN_RAD_S, course

_WALK_M_S = 1.4
_SIDEWAYS_M_S2 = 2.0  # in a bend, which takes a lean of 12 degrees
_TURN_M = 0.5  # a radian of turning takes as long as going this far, so a tighter bend slows the body
_BRAKING_M = 0.35  # from the full pace to standing: one short step
_DIRECTION_SMOOTHING_M = 0.1  # a kink in the curve that is smaller than a foot is not a bend
_STANDING_SHARE = 0.3  # of its top speed: what counts as standing on a path that is slow from end to end
_SHORTEST_TRAVEL_M = 0.6  # sitting down or lunging moves the pelvis by less
_SLOWEST_TURN_RAD_S = math.radians(5)  # tells where one turn ends and the next begins
_SMALLEST_TURN_RAD = math.radians(70)  # a body that picks something up drifts round by less, and a quarter turn is more
_SAME_HEADING_RAD = math.radians(1)
_TURNING_M = 0.5  # before and after a knot, in which the body turns to its heading and back
_LEAST_PACE = 0.1  # of its own, to which a body is slowed at one moment before it is slowed everywhere
_PACE_SMOOTHING_S = 0.1  # rounds off the change of pace at a timed waypoint, and misses it by little
_TURN_SMOOTHING_S = 0.15  # spreads a corner over about one footstep


class Knot(NamedTuple):
    """A position on a path, with the frame at which to be there and the way to face, if those are fixed."""

    position: complex
    frame: int | None = None
    heading: float | None = None  # radians

    def faces_like(self, other: "Knot") -> bool:
        """Whether both have the same heading, which the body then keeps from one to the other."""
        if self.heading is None or other.heading is None:
            return False
        return bool(abs(wrapped(np.array(self.heading - other.heading))) < _SAME_HEADING_RAD)


def along(track: Track, fps: float, knots: Sequence[Knot]) -> Track:
    """The track laid on the curve through the knots. The first is at frame 0, and the last at the last frame."""
    own_course = course(track.positions, SWAY_S * fps)
    own_velocity = np.gradient(own_course) * fps
    line, indices = curve([knot.position for knot in knots])
    timed = [(knot.frame, index) for knot, index in zip(knots, indices, strict=True) if knot.frame is not None]
    progress = _progress(line, _turns(line, knots, indices), timed, np.abs(own_velocity) + CREEP_M_S, fps)
    points = np.arange(len(line))
    laid = course(np.interp(progress, points, line), _PACE_SMOOTHING_S * fps)

    own_facing = course(track.headings, SWAY_S * fps)
    directions = np.interp(progress, points, _directions(line))
    facing = _facing(own_facing, own_velocity, directions, np.abs(np.gradient(laid)) * fps, fps)
    turns = smooth(facing - own_facing, _TURN_SMOOTHING_S * fps)
    sway = track.positions - own_course
    return Track(laid + sway * np.exp(1j * turns), track.headings + turns)


def top_speed(positions: Sequence[complex]) -> float:
    """The m/s at which a body can take the tightest bend of the curve through these. Any bend can be walked."""
    line, _ = curve(positions)
    chords = np.diff(line[:: round(1 / CURVE_STEP_M)])  # a metre each
    curvature = np.abs(wrapped(np.diff(np.angle(chords)))).max(initial=1e-6)
    return max(_WALK_M_S, float(np.sqrt(_SIDEWAYS_M_S2 / curvature)))


def bends_m(knots: Sequence[Knot]) -> float:
    """How far a body could go in the time that it loses in sharp bends, and in turning to the knots' headings."""
    line, indices = curve([knot.position for knot in knots])
    return float(_efforts(line, _turns(line, knots, indices), pauses=[])[-1] - np.abs(np.diff(line)).sum())


def _directions(line: np.ndarray) -> np.ndarray:
    """The unwrapped angle at which the line comes to each of its points."""
    if len(line) == 1:
        return np.zeros(1)
    steps = smooth(np.diff(line), _DIRECTION_SMOOTHING_M / CURVE_STEP_M)
    angles = np.unwrap(np.angle(steps))
    return np.append(angles[0], angles)


def _turns(line: np.ndarray, knots: Sequence[Knot], indices: np.ndarray) -> np.ndarray:
    """How far the body turns from each point of the line to the next: with its bends, and to face as the knots say."""
    directions = _directions(line)
    turns, span = np.abs(np.diff(directions)), round(_TURNING_M / CURVE_STEP_M)
    for (knot, index), (following, next_index) in pairwise(zip(knots, indices, strict=True)):
        are_close = knot.heading is not None and following.heading is not None and next_index - index < 2 * span
        if are_close or knot.faces_like(following):  # the body does not turn back to its way in between
            continue
        if knot.heading is not None:
            turns[index : index + span] += abs(wrapped(knot.heading - directions[index])) / span
        if following.heading is not None:
            arriving = slice(max(next_index - span, 0), next_index)
            turns[arriving] += abs(wrapped(following.heading - directions[next_index])) / span
    return turns


def _efforts(line: np.ndarray, turns: np.ndarray, pauses: Sequence[int]) -> np.ndarray:
    """The time to each point of the line, as the metres that the body would cover in it at its full pace.

    That is the distance, and more where the body slows for its `turns` or for one of the points in `pauses`.
    """
    lengths = np.maximum(np.abs(np.diff(line)), 1e-9)
    turning_m = _TURN_M * turns
    paces = lengths / np.maximum(lengths, turning_m)  # as shares of the full pace

    # Under steady braking, the square of the pace changes in proportion to the distance.
    distances = np.cumsum([0, *lengths]) / _BRAKING_M
    middles = (distances[:-1] + distances[1:]) / 2
    squares = paces**2
    for pause in pauses:
        beside = slice(max(pause - 1, 0), pause + 1)
        squares[beside] = np.minimum(squares[beside], np.abs(middles[beside] - distances[pause]))
    setting_off = middles + np.minimum.accumulate(squares - middles)
    braking = np.minimum.accumulate((squares + middles)[::-1])[::-1] - middles
    slowest = np.sqrt(np.maximum(np.minimum(setting_off, braking), 0))
    return np.cumsum([0, *np.maximum(turning_m, lengths / np.maximum(slowest, np.minimum(paces, _LEAST_PACE)))])


def _progress(
    line: np.ndarray, turns: np.ndarray, timed: Sequence[tuple[int, int]], own_speeds: np.ndarray, fps: float
) -> np.ndarray:
    """For each frame, a fractional index into the line. `timed` has the frame and the index of each timed knot."""
    distances = distances_along(line)
    pauses = []
    for (first, origin), (last, goal) in pairwise(timed):
        if distances[goal] - distances[origin] < CREEP_M_S * (last - first) / fps:
            pauses += [origin, goal]
    efforts = _efforts(line, turns, pauses)

    spent = np.full(len(own_speeds), efforts[-1])
    for (first, origin), (last, goal) in pairwise(timed):
        steps = _fitted(own_speeds[first:last] / fps, efforts[goal] - efforts[origin], fps)
        spent[first:last] = efforts[origin] + np.cumsum(steps) - steps
    return np.interp(spent, efforts, np.arange(len(line)))


def _fitted(steps: np.ndarray, total: float, fps: float) -> np.ndarray:
    """Steps that add up to the total, changed most where they are long and far from the ends."""
    shares = steps * taper(len(steps), EASE_S * fps)
    fitted = np.maximum(steps + (total - steps.sum()) * shares / shares.sum(), _LEAST_PACE * steps)
    return fitted * total / fitted.sum()


def _facing(
    own_facing: np.ndarray, own_velocity: np.ndarray, directions: np.ndarray, speeds: np.ndarray, fps: float
) -> np.ndarray:
    """The heading in each frame, without sway, of a body that goes in these directions at these speeds."""
    if speeds.max() < CREEP_M_S:
        moving = np.zeros(len(speeds), dtype=bool)
    else:
        moving = speeds > min(STANDING_M_S, _STANDING_SHARE * speeds.max())
    own_travel = _travelling(np.abs(own_velocity), fps)
    on_the_spot = _turns_on_the_spot(own_facing, own_travel, fps)
    if not moving.any():
        return own_facing[0] + on_the_spot

    facing = directions - _travel_angles(own_facing, own_velocity, own_travel & moving)
    for first, stop in runs(~moving):
        held = first - 1 if first > 0 else stop  # a body that begins by standing comes to face the way that it leaves
        facing[first:stop] = facing[held] + on_the_spot[first:stop] - on_the_spot[held]
    for first, stop in runs(~moving):
        if stop < len(facing):
            facing = _turning_to_leave(facing, first, stop, fps)
    return facing


def _travelling(speeds: np.ndarray, fps: float) -> np.ndarray:
    """The frames in which a body is on its way somewhere."""
    travelling = np.zeros(len(speeds), dtype=bool)
    for first, stop in runs(speeds > STANDING_M_S):
        travelling[first:stop] = speeds[first:stop].sum() / fps > _SHORTEST_TRAVEL_M
    return travelling


def _turns_on_the_spot(facing: np.ndarray, travelling: np.ndarray, fps: float) -> np.ndarray:
    """How far a body has turned by each frame, counting only the clear turns that it made while not travelling.

    Those are the prompt's, and are kept at a stop. The rest is drift, or gives way to the path's own bends.
    """
    turns = np.diff(facing, prepend=facing[0])
    kept = np.zeros(len(facing))
    for way in turns, -turns:
        for first, stop in runs(~travelling & (way * fps > _SLOWEST_TURN_RAD_S)):
            if way[first:stop].sum() > _SMALLEST_TURN_RAD:
                kept[first:stop] = turns[first:stop]
    return np.cumsum(kept)


def _travel_angles(facing: np.ndarray, velocity: np.ndarray, travelling: np.ndarray) -> np.ndarray:
    """From the way that a body faces to the way that it goes: 0 forwards, and π backwards.

    It means nothing unless the body is travelling, so the other frames take it from those beside them.
    """
    frames = np.flatnonzero(travelling)
    if not len(frames):
        return np.zeros(len(facing))
    angles = np.unwrap(np.angle(velocity[frames]) - facing[frames])
    return np.interp(np.arange(len(facing)), frames, angles)


def _turning_to_leave(facing: np.ndarray, first: int, stop: int, fps: float) -> np.ndarray:
    """The facing, with its jump after standing from `first` to `stop` made a turn, the short way round.

    The turn ends as the body leaves. If it needs more time than the body stands for, it takes that from both sides.
    """
    jump = facing[stop] - facing[stop - 1]
    turn = float(wrapped(jump))
    turn_frames = max(1, math.ceil(abs(turn) / TURN_RAD_S * fps))
    overrun = max(0, turn_frames - (stop - first)) // 2
    end = min(stop + overrun, len(facing) - 1)
    begin = max(end - turn_frames, 0)
    frames = np.arange(len(facing))
    return facing - jump * (frames >= stop) + turn * rise(np.maximum(frames - begin, 0) / (end - begin))

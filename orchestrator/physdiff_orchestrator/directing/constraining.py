"""Makes a denoised motion meet its constraints: on the shot's body, along its path, with the keys' own frames."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.motion.report import Start
from physdiff.motion.track import Track, curve
from physdiff_orchestrator.directing import blending, facing, paths, steering, travel
from physdiff_orchestrator.directing.paths import Knot
from physdiff_orchestrator.request.constraints import Constraints, heading, position

_TURN_TO_KEY_M = 0.5  # a body whose heading is free sets off facing a key that is further away than this


@dataclass(frozen=True)
class Constrained:
    motion: Motion
    constraints: Constraints  # with each movable key where it came to stand
    curves: tuple[np.ndarray, ...]  # through the waypoints, one for each gap that has any
    facing_frames: dict[int, int] = field(default_factory=dict)  # of the waypoints that have headings, by their indices


def constrain(motion: Motion, constraints: Constraints, planned: Track | None = None) -> Constrained:
    """The motion, made to meet the constraints.

    A motion that was sampled on a `planned` track has that track's pauses and turns already, and only its drift is
    taken out. Any other is steered.
    """
    if constraints.offsets is not None:
        motion = bodies.onto(motion, constraints.offsets)
    if constraints.loop or constraints.states_travel:
        return Constrained(travel.steadied(replace(motion, loop=constraints.loop), constraints), constraints, ())
    own = Track.of(motion)
    begin: Track | Start | None = constraints.start
    if planned:
        own = steering.following(own, motion.fps, planned)
        begin = planned.at(0)
    positions, headings = own.positions.copy(), own.headings.copy()
    keys, curves = [], []
    facing_frames: dict[int, int] = {}
    for (first, last), key in zip(constraints.gaps(motion.frames), (*constraints.keys, None), strict=True):
        gap = slice(first, last + 1)
        end = key.track.at(0) if key and not key.record.movable else None
        knots = _waypoint_knots(constraints, first, last)
        if planned and isinstance(begin, Track):
            steered = steering.pinned(_faced(own.at(gap), motion.fps, knots), motion.fps, begin, end)
        else:
            steered = _steered(own.at(gap), motion.fps, begin, knots, end)
        facing_frames |= {n: first + frame for n, frame in _facing_frames(steered, knots).items()}
        positions[gap], headings[gap] = steered
        if knots:
            passed = [steered.positions[0], *(knot.position for knot in knots.values())]
            if end:
                passed.append(complex(end.positions))
            curves.append(curve(passed)[0])
        if key:
            key_track = key.track
            if key.record.movable:
                key_track = key_track.carried(key_track.at(0), steered.at(-1))
                key = replace(key, motion=key_track.applied_to(key.motion))
            positions[key.frames], headings[key.frames] = key_track.at(slice(key.length))
            begin = key_track.at(key.length - 1)
            keys.append(key)
    motion = Track(positions, headings).applied_to(motion)
    if keys:
        motion = blending.with_keys(motion, keys)
    return Constrained(motion, replace(constraints, keys=tuple(keys)), tuple(curves), facing_frames)


def _waypoint_knots(constraints: Constraints, first: int, last: int) -> dict[int, Knot]:
    """A gap's waypoints by their indices, in its own frames. One timed inside a key is only measured."""
    if last - first < 2:
        return {}
    knots = {}
    for n, waypoint in enumerate(constraints.path):
        frame = constraints.frame_of(waypoint)
        if frame is None:
            knots[n] = Knot(position(waypoint), None, heading(waypoint))
        elif first < frame <= last + 1:  # a waypoint at the shot's very end is one frame past its last
            knots[n] = Knot(position(waypoint), min(frame, last) - first, heading(waypoint))
    return knots


def _facing_frames(track: Track, knots: dict[int, Knot]) -> dict[int, int]:
    """The frame at which the track passes each knot that has a heading."""
    if all(knot.heading is None for knot in knots.values()):
        return {}
    frames, frame = {}, 0
    for n, knot in knots.items():
        frame = frame + facing.frame_at(track.positions[frame:], knot.position) if knot.frame is None else knot.frame
        if knot.heading is not None:
            frames[n] = frame
    return frames


def _faced(track: Track, fps: float, knots: dict[int, Knot]) -> Track:
    frames = _facing_frames(track, knots)
    if not frames:
        return track
    headings = {frames[n]: knot.heading for n, knot in knots.items() if knot.heading is not None}
    kept = [(frames[n], frames[following]) for n, following in pairwise(knots) if knots[n].faces_like(knots[following])]
    return facing.faced(track, fps, headings, kept)


def _steered(track: Track, fps: float, begin: Track | Start | None, knots: dict[int, Knot], end: Track | None) -> Track:
    """A gap's track from `begin` through the knots to `end`, any of which may be missing."""
    last = len(track.positions) - 1
    if end and (last == 0 or not (begin or knots)):
        return track.carried(track.at(-1), end)

    heading_is_free = False
    if not isinstance(begin, Track):
        start = begin or Start()
        heading_is_free = start.heading_degrees is None
        begin = Track(np.array(position(start)), np.radians(start.heading_degrees or 0))
    track = track.carried(track.at(0), begin)

    if knots:
        passed = [Knot(complex(begin.positions), 0), *knots.values()]
        passed.append(Knot(complex(end.positions), last) if end else passed[-1]._replace(frame=last))
        track = _faced(paths.along(track, fps, passed), fps, knots)
        if heading_is_free:
            begin = begin._replace(headings=track.headings[0])
        return steering.pinned(track, fps, begin, end)
    if end:
        to_end = end.positions - begin.positions
        if heading_is_free and abs(to_end) > _TURN_TO_KEY_M:
            begin = begin._replace(headings=np.angle(to_end))
            track = track.carried(track.at(0), begin)
        return steering.pinned(steering.towards(track, fps, end), fps, begin, end)
    return track

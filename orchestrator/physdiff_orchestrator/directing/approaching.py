"""Takes a body to where it can reach its targets, and turns it to where it can see them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from physdiff import limits
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Target
from physdiff.motion.track import Track, wrapped
from physdiff_orchestrator.directing import facing, paths, reaching, steering, timing
from physdiff_orchestrator.directing.paths import Knot
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.sampling.bridges import Bridge

WALK = "walk"  # the label for getting there, where the prompt goes nowhere

# Seen from above, on the default body.
_REACH_M, _EASY_REACH_M = 0.7, 0.45  # from the pelvis
_BESIDE_M = 0.12  # to the limb's own side
_NEAR_M = 0.25  # a limb that comes this near by itself needs the body no nearer, nor turned
_WIDEST, _EASY = math.radians(80), math.radians(30)  # from straight ahead
_FASTEST_M_S = 4.0  # a target that needs more is left out of reach
_SHORTEST_S = 0.5  # in less, a body goes nowhere
_SHORTEST_WALK_M = 0.3
_SETTING_OFF_S, _SETTLING_S = 0.6, 0.8  # that a walk takes on top of its pace, and between it and a target


class Journey(NamedTuple):
    """The way from one target to the next."""

    start_s: float
    due_s: float
    distance_m: float
    own_distance_m: float  # that the motion goes in that time by itself


def approach(motion: Motion, constraints: Constraints) -> tuple[Track, list[Journey]]:
    """The motion's track, bent wherever a target is out of reach or of sight, and the journeys that were changed."""
    own = track = Track.of(motion)
    fps, size, journeys = motion.fps, sk.size(motion.offsets), []
    first, start_s = 0, 0.0
    for last, target in _due(motion, constraints):
        if last - first < _SHORTEST_S * fps:
            continue
        before = track.at(slice(first, last + 1))
        begin, end, place = before.at(0), before.at(-1), complex(target.point_m[2], target.point_m[0])
        x, _, z = motion.joints[last, reaching.JOINTS[target.part]]
        part = Track(np.array(complex(z, x)), np.zeros(())).carried(own.at(last), end).positions

        after = before
        if target.part == "gaze" or abs(place - part) > _NEAR_M:
            if target.part != "gaze" and abs(place - end.positions) > _REACH_M * size:
                stand = _place_to_stand(complex(begin.positions), place, reaching.side_of(target), size)
                if abs(stand - begin.positions) < _FASTEST_M_S * (target.at_seconds - start_s):
                    after = paths.along(before, fps, [Knot(complex(begin.positions), 0), Knot(stand, last - first)])
            after = _turned_towards(after, fps, place)
        if after is not before:
            after = steering.pinned(after, fps, begin, None)
            rest = track.at(slice(last + 1, None)).carried(end, after.at(-1))
            track = Track(*map(np.concatenate, zip(track.at(slice(first)), after, rest, strict=True)))
            journeys.append(
                Journey(start_s, target.at_seconds, steering.length(after, fps), steering.length(before, fps))
            )
        first, start_s = last, target.at_seconds
    return track, journeys


def walks(journeys: list[Journey]) -> list[Bridge]:
    """A walk at the start of each journey that goes much further than the motion does."""
    bridges = []
    for journey in journeys:
        if journey.distance_m > max(_SHORTEST_WALK_M, 2 * journey.own_distance_m):
            start = journey.start_s + _SETTLING_S if journey.start_s else 0.0
            end = min(start + journey.distance_m / limits.WALKING_M_S + _SETTING_OFF_S, journey.due_s - _SETTLING_S)
            if end - start >= _SETTING_OFF_S:
                bridges.append(Bridge(start, end, WALK))
    return bridges


def _due(motion: Motion, constraints: Constraints) -> Iterator[tuple[int, Target]]:
    """The targets in order, each with the frame of the motion that will be at its time. Limbs come before the gaze."""
    moments = timing.moments(motion, constraints)
    frames, own_frames = [0, *moments], [0, *moments.values()]
    if frames[-1] < motion.frames - 1:
        frames, own_frames = [*frames, motion.frames - 1], [*own_frames, motion.frames - 1]
    for target in sorted(constraints.targets, key=lambda each: (each.at_seconds, each.part == "gaze")):
        yield round(np.interp(constraints.target_frame(target, motion.frames), frames, own_frames)), target


def _place_to_stand(origin: complex, place: complex, side: int, size: float) -> complex:
    way = np.exp(1j * np.angle(place - origin))
    return complex(place - size * way * complex(_EASY_REACH_M, _BESIDE_M if side == 0 else -_BESIDE_M))


def _turned_towards(track: Track, fps: float, place: complex) -> Track:
    """The track itself if it ends with the place in front of it."""
    bearing = float(wrapped(np.angle(place - track.positions[-1]) - track.headings[-1]))
    if abs(bearing) <= _WIDEST or abs(place - track.positions[-1]) < _NEAR_M:
        return track
    heading = track.headings[-1] + bearing - math.copysign(_EASY, bearing)
    return facing.faced(track, fps, {len(track.headings) - 1: heading}, [])

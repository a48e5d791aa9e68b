"""Finds the seats, steps and ledges that a clip clearly rests on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from physdiff import limits
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import stances, surface
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.motion.scene import top
from physdiff.motion.sitting import Sitting, buttocks, sittings
from physdiff.motion.solids import Sweep, box_under
from physdiff.motion.stances import BALL, HEEL, Stance

_ENOUGH_FPS = 30.0
_LOWEST_BOX_M = 0.06
_LOW_STEP_M = 0.11  # a box that is both lower and narrower than this is the error of a capture
_HIGHEST_SEAT_M = 1.2  # above the highest thing that the body stands on
_SAME_TOP_M = 0.03  # rests that differ by less in height may share a box
_SAME_BOX_M = 0.9  # if they are no further apart than a long stride
_SHIFTING_M = 0.12  # how far a sitter shifts without getting up
_FLAT_M = 0.03  # between a foot's heel and its ball
_AROUND_S, _RESTING_SHARE = 2.0, 0.3  # a body that leaps from ledge to ledge rests for more of its time than this
_LIFTED_M = 2.0  # clear of any seat
_STEP_MARGINS_M = np.array([0.35, 0.2])  # across and along: a flight is wide, and its treads are short
_SEAT_MARGINS_M = np.array([0.22, 0.2])


class Rest(NamedTuple):
    """A part of the body at rest on something."""

    choices: np.ndarray  # (n, 3) points of which one must be held, the best first; their height is above the floor
    heading: float  # radians


def find_scene(motion: Motion) -> tuple[Box, ...]:
    """Return the boxes that the motion stands and sits on: none if it only floats, drifts, jumps or squats.

    They are where the motion has them, and as high as they are above its lowest level, which is taken for the floor.
    """
    stride = min(int(motion.fps / _ENOUGH_FPS), motion.frames - 1)
    if stride > 1:
        motion = Motion(motion.root[::stride], motion.rotations[::stride], motion.fps / stride, motion.offsets)
    seated = sittings(motion)
    soles = stances.soles(motion)
    standing = stances.stances(motion, soles, _frames_on_seats(motion, seated))
    levels = stances.levels(motion, soles, standing)
    if len(levels) < 2 and not seated:
        return ()

    body, ends = surface.posed(motion)
    lowest = surface.lowest(body, ends)
    floor = np.minimum(stances.floor_heights(levels, motion.frames) if levels else np.median(lowest), lowest)
    sweep = _sweep(body, ends - floor[:, None, None, None] * quat.Y)
    size = sk.size(motion.offsets)

    trusted = _among_rests(standing, seated, motion) if len(levels) > 1 else []
    footholds = [_foothold(stance, soles, floor) for stance in trusted]
    steps = _boxes(_aligned(footholds), size * _STEP_MARGINS_M, sweep)
    steps = [box for box in steps if top(box) > _LOW_STEP_M or min(box.size_m[::2]) > _LOW_STEP_M]
    seats = _boxes([_seat(sitting, floor) for sitting in seated], size * _SEAT_MARGINS_M, sweep)
    seats = [box for box in seats if top(box) < max(map(top, steps), default=0) + size * _HIGHEST_SEAT_M]
    return (*seats, *steps)[: limits.MAX_BOXES]


def seats_for(motion: Motion, seated: Sequence[Sitting]) -> tuple[Box, ...]:
    """Return seats for a motion that is on the floor, and is known to sit at these times however it is posed.

    They make no room for its arms, which are to be moved out of the way.
    """
    body, ends = surface.posed(motion)
    places, floor = buttocks(body, ends), np.zeros(motion.frames)
    rests = [_seat(each._replace(places=places[each.start : each.stop]), floor) for each in seated]
    ends[:, np.isin(body.joints, sk.SHOULDERS + sk.ELBOWS)] += _LIFTED_M * quat.Y
    return tuple(_boxes(rests, sk.size(motion.offsets) * _SEAT_MARGINS_M, _sweep(body, ends)))


def _sweep(body: surface.Surface, ends: np.ndarray) -> Sweep:
    centres = surface.spheres(surface.bearing_ends(body, ends))
    return Sweep(centres.reshape(len(ends), -1, 3), np.repeat(body.radii, centres.shape[2]))


def _frames_on_seats(motion: Motion, seated: Sequence[Sitting]) -> np.ndarray:
    """Return the frames in which the pelvis is where it sat, even if it is shifting about."""
    on_seat = np.zeros(motion.frames, dtype=bool)
    for sitting in seated:
        place = np.median(motion.root[sitting.start : sitting.stop], axis=0)
        on_seat |= quat.norm(motion.root - place)[:, 0] < _SHIFTING_M
    return on_seat


def _among_rests(standing: Sequence[Stance], seated: Sequence[Sitting], motion: Motion) -> list[Stance]:
    """Return the stances around which the body mostly stands or sits. One that floats has still feet by chance."""
    resting = np.zeros(motion.frames, dtype=bool)
    for start, stop in [(each.start, each.stop) for each in standing] + [(each.start, each.stop) for each in seated]:
        resting[start:stop] = True
    reach = round(_AROUND_S * motion.fps)
    return [
        each for each in standing if resting[max(each.start - reach, 0) : each.stop + reach].mean() > _RESTING_SHARE
    ]


def _foothold(stance: Stance, soles: np.ndarray, floor: np.ndarray) -> Rest:
    frames = slice(stance.start, stance.stop)
    sole = np.median(soles[frames, stance.side], axis=0)
    is_flat = abs(sole[HEEL, 1] - sole[BALL, 1]) < _FLAT_M
    choices = np.array([sole.mean(axis=0), sole[BALL], sole[HEEL]]) if is_flat else sole[[sole[:, 1].argmin()]]
    choices[:, 1] = stance.height - np.median(floor[frames])
    x, _, z = sole[BALL] - sole[HEEL]
    return Rest(choices, float(np.arctan2(x, z)))


def _seat(sitting: Sitting, floor: np.ndarray) -> Rest:
    places = sitting.places - np.outer(floor[sitting.start : sitting.stop], quat.Y)
    return Rest(np.median(places, axis=0, keepdims=True), sitting.heading)


def _aligned(footholds: Sequence[Rest]) -> list[Rest]:
    """Return the footholds that are off the floor. Each run of them shares one heading, as a flight's steps do."""
    flights: list[list[Rest]] = [[]]
    for foothold in footholds:
        if foothold.choices[0, 1] >= _LOWEST_BOX_M:
            flights[-1].append(foothold)
        elif flights[-1]:
            flights.append([])
    aligned = []
    for flight in filter(None, flights):
        # Feet that go up and feet that come down point along the same line, so it is the doubled angles that agree.
        heading = np.angle(sum(np.exp(2j * each.heading) for each in flight)) / 2
        aligned += [each._replace(heading=float(heading)) for each in flight]
    return aligned


def _boxes(rests: Sequence[Rest], margins: np.ndarray, sweep: Sweep) -> list[Box]:
    """Return boxes that hold the rests. Each rest joins a box that is near and level with it, or else gets its own."""
    groups: list[tuple[np.ndarray, float]] = []  # each box's points and heading
    boxes: list[Box] = []

    def hold(index: int, points: np.ndarray, heading: float) -> bool:
        box = box_under(points, float(np.median(points[:, 1])), heading, margins, sweep)
        if box:
            groups[index : index + 1], boxes[index : index + 1] = [(points, heading)], [box]
        return box is not None

    for rest in rests:
        if len(boxes) >= limits.MAX_BOXES:
            break
        attempts = [
            (index, np.vstack([points, point]), heading)
            for point in rest.choices
            for index, (points, heading) in enumerate(groups)
            if _belongs(point, points)
        ]
        attempts += [(len(boxes), point[None], rest.heading) for point in rest.choices]
        for attempt in attempts:
            if hold(*attempt):
                break
    return boxes


def _belongs(point: np.ndarray, points: np.ndarray) -> bool:
    is_level = abs(point[1] - np.median(points[:, 1])) < _SAME_TOP_M
    return bool(is_level and quat.norm(points - point).min() < _SAME_BOX_M)

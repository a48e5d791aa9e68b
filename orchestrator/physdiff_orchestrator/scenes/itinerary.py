"""Lays a shot's stages in its scene, one after another: where the body is in each frame, and on which level."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, Start
from physdiff.motion.scene import top
from physdiff.motion.signal import rise
from physdiff.motion.sitting import sittings
from physdiff.motion.track import Track, distances_along, wrapped
from physdiff_orchestrator.directing import steering
from physdiff_orchestrator.request.constraints import Constraints, position
from physdiff_orchestrator.scenes import errands, flights, pacing, routes, seats, stages, terrain
from physdiff_orchestrator.scenes.errands import Errand
from physdiff_orchestrator.scenes.flights import Flights, Way
from physdiff_orchestrator.scenes.setting import Setting
from physdiff_orchestrator.scenes.stages import Need, Stage

_ARRIVING_M = 0.45  # ahead of a seat's edge, where the body turns
_WAITING_S = 0.5  # at the start of a way, in which the move before it fades out and frees the feet
_MOVING_M_S = 0.4
_SETTLING_S = 0.6  # at the end of a way, in which the trailing foot comes up to the other
_ARRIVED_M, _FACING_RAD = 0.3, 0.5  # a body that is this near needs no walk, and no turn
_SEATED_FROM_S = 0.3  # a body that sits so soon begins on the seat
_HURRY = 1.45  # times its own pace, at which a body goes when time is short
_WALK_UP_M = 2.0  # from where a body begins, if it is to walk to something and the origin is taken
_SHORT_OF_M = 0.55  # of a wall or a drop, where a body that roams stops
_ROAMING_STEP_M = 0.3  # the highest that it takes unasked
_SAME_PLACE_M = 0.7  # a waypoint that is this near to a seat or a flight stands for it


class Itinerary:
    """It is laid as it is constructed. `rough` is a sample of the stages' moves, on the shot's body."""

    def __init__(
        self, planned: Sequence[Stage], rough: Motion, constraints: Constraints, given: Setting, is_timed: bool = True
    ) -> None:
        """Until it `is_timed`, a stage that has no time is passed in an instant, to find how much it needs."""
        self._given, self.boxes = given, list(given.boxes)
        self.avoided: list[Box] = []  # the seats and hurdles, which are not stepped on
        self.needs: list[Need] = []  # one for each stage
        self.track = Track(np.zeros(rough.frames, dtype=complex), np.zeros(rough.frames))

        start = constraints.start or Start()
        self._here = Track(np.array(position(start)), np.radians(start.heading_degrees or 0))
        self._level = self.first_level = terrain.level_at(self.boxes, position(start))
        self._is_placed = bool(constraints.start or constraints.path)  # or else it begins where its first errand does
        self._may_face_its_way = start.heading_degrees is None
        self._builds = constraints.scene is None
        self._waypoints = [position(waypoint) for waypoint in constraints.path]
        self._rough, self._own, self._size = rough, Track.of(rough), sk.size(rough.offsets)
        self._sittings = sittings(rough)
        self._seat: seats.Seat | None = None
        self._landings: dict[Box, tuple[complex, int]] = {}  # those that were built: their edges, and first frames

        ends = np.cumsum([stage.seconds for stage in planned])
        lasts = np.round(ends / ends[-1] * (rough.frames - 1)).astype(int).tolist()
        lay = {
            "kept": self._kept,
            "own": self._as_drawn,
            "roams": self._roam,
            "journey": self._journey,
            "turn": self._turn,
            "sit": self._sit,
        }
        spans = [slice(first, last + 1) for first, last in pairwise([0, *lasts])]
        self._sitting_frames = [span for stage, span in zip(planned, spans, strict=True) if stage.kind == "sit"]
        for stage, span in zip(planned, spans, strict=True):
            self._frames = span
            piece, need = lay[stage.kind](stage)
            if self._count > 1 or not is_timed:
                self.track.positions[self._frames], self.track.headings[self._frames] = piece
                self._here = piece.at(-1)
            self.needs.append(need)
        for landing, (edge, first) in self._landings.items():
            self.boxes[self.boxes.index(landing)] = flights.trimmed(landing, edge, self.track.positions[first:])

    @property
    def setting(self) -> Setting:
        return replace(self._given, boxes=tuple(self.boxes), avoided=tuple(self.avoided), first_level=self.first_level)

    @property
    def _position(self) -> complex:
        return complex(self._here.positions)

    @property
    def _is_moving(self) -> bool:
        first = self._frames.start
        return bool(abs(self.track.positions[first] - self.track.positions[first - 1]) * self._rough.fps > _MOVING_M_S)

    @property
    def _count(self) -> int:
        return self._frames.stop - self._frames.start

    def _as_drawn(self, stage: Stage) -> tuple[Track, Need]:
        own = self._own.at(self._frames)
        return own.carried(own.at(0), self._here), stages.own_need(stage)

    def _kept(self, stage: Stage) -> tuple[Track, Need]:
        piece = self._own.at(self._frames)
        own = [each for each in self._sittings if each.start < self._frames.stop]
        self.avoided += [sat.box for sat in self._given.sat_on(self._rough, own)]
        levels = self._given.levels(piece.positions, self.avoided)
        self.first_level, self._level, self._is_placed = float(levels[0]), float(levels[-1]), True
        return piece, stages.own_need(stage)

    def _roam(self, stage: Stage) -> tuple[Track, Need]:
        """Keep the move's own track, but stop short of a wall or a drop."""
        self._is_placed = True
        piece, need = self._as_drawn(stage)
        course = steering.course(piece.positions, steering.SWAY_S * self._rough.fps)
        line = routes.rounded([*course, course[-1] + _SHORT_OF_M * np.exp(1j * np.angle(course[-1] - course[-2:][0]))])
        levels = terrain.levels_along(self.boxes, line, self._level)
        sudden = np.flatnonzero(np.abs(np.diff(levels, prepend=self._level)) > _ROAMING_STEP_M)
        if len(sudden):
            distances = distances_along(line)
            free = line[: max(np.searchsorted(distances, distances[sudden[0]] - _SHORT_OF_M), 2)]
            piece = pacing.walked(free, float(self._here.headings), self._count, self._rough.fps)
        self._level = float(terrain.levels_along(self.boxes, piece.positions, self._level)[-1])
        return piece, need

    def _journey(self, stage: Stage) -> tuple[Track, Need]:
        assert stage.errand
        way = self._way(stage, stage.errand)
        self._is_placed = True
        if way is None:
            return self._roam(stage) if stage.seconds else self._as_drawn(stage)
        if len(way.points) == 1 and abs(way.points[0] - self._position) < _ARRIVED_M:
            return Track(*(np.full(self._count, value) for value in self._here)), Need(0, 0)
        line = routes.rounded([*self._route(way)[:-1], *way.points])
        if self._may_face_its_way and self._frames.start == 0:
            self._here = self._here._replace(headings=np.angle(line[1] - line[0]))
        levels = terrain.levels_along(self.boxes, line, self._level)
        heading, self._level = float(self._here.headings), way.level
        sets_off_at_once = self._frames.start == 0 or self._is_moving

        def seconds_at(pace_m_s: float) -> float:
            metres = pacing.stretched_distances(line, levels, pace_m_s, self._size)[-1]
            return pacing.seconds_to_walk(line, metres, heading, pace_m_s)

        rests_s = np.array(
            [0 if sets_off_at_once else _WAITING_S, 0 if stage.errand.kind == "to seat" else _SETTLING_S]
        )
        hurried_s = seconds_at(_HURRY * max(stage.pace_m_s, limits.WALKING_M_S))
        spare = np.clip((stage.seconds - hurried_s) / (_WAITING_S + _SETTLING_S), 0, 1)
        before, after = (spare * rests_s * self._rough.fps).astype(int).tolist()
        walked = pacing.walked(line, heading, max(self._count - before - after, 1), self._rough.fps)
        piece = Track(*(np.pad(each, (before, after), "edge")[-self._count :] for each in walked))
        return piece, Need(seconds_at(stage.pace_m_s) + rests_s.sum(), hurried_s)

    def _way(self, stage: Stage, errand: Errand) -> Way | None:
        """Return the way of an errand, or None if the scene has no place for it and it may as well be left."""
        if errand.kind == "along":
            points, self._waypoints = self._waypoints, []
            return Way(points, self._level) if points else None
        if errand.kind == "to seat":
            return self._to_seat(stage)
        if self._builds:
            self._build(stage, errand)
        if errand.kind == "down":
            return self._down(errand)

        free = not self._is_placed and not self._builds
        level = 0.0 if free and not self._stands_well_inside() else self._level
        if errand.kind == "over":
            way, hurdle = flights.over(self.boxes, self._position, level) or (None, None)
            self.avoided += [hurdle] if hurdle else []
        else:
            way = Flights(self.boxes).up(self._position, level, errand.stairs, errand.steps)
        if way is None:
            raise self._lacks(f"step that is at most {terrain.HIGHEST_STEP_M:g} m high")
        if free:
            onwards = np.exp(1j * np.angle(way.points[1] - way.points[0]))
            self._begin(way.points[0], onwards, level, walks=bool(stage.lead_in_s) or errand.kind == "to steps")
        return Way(way.points[:1], level) if errand.kind == "to steps" else way

    def _down(self, errand: Errand) -> Way | None:
        ways = Flights(self.boxes)
        if not self._is_placed and not self._level and (up := ways.up(self._position, 0, errand.stairs)):
            self._move_to(up.points[-1], up.points[-2] - up.points[-1], up.level)
        way = ways.down(self._position, self._level, float(self._here.headings), errand.steps)
        if way is None and not self._builds:
            raise self._lacks("step down from where the body is")
        return way

    def _build(self, stage: Stage, errand: Errand) -> None:
        """Put a flight ahead of the body. Only the first can go down, and the body is on it from the start."""
        if errand.kind == "down" and self.boxes:
            return
        heading = float(self._here.headings)
        at = self._position + np.exp(1j * heading) * stage.lead_in_s * stage.pace_m_s
        built = flights.built(at, heading, self._level, errand.steps, errand.kind == "up", self._size)
        self.boxes += built
        limits.within("prompt: its number of steps", len(self.boxes), 0, limits.MAX_BOXES)
        landing = built[-1]
        to_edge = terrain.ahead(landing) * terrain.half_size(landing).real
        if errand.kind == "up":
            self._landings[landing] = terrain.centre(landing) - to_edge, self._frames.start
        else:
            self._landings[landing] = terrain.centre(landing) + to_edge, 0
            self._level = self.first_level = top(landing)

    def _to_seat(self, stage: Stage) -> Way | None:
        level = self._level if self._is_placed or self._stands_well_inside() else 0.0
        self._seat = None if self._builds else seats.nearest(self.boxes, self._position, level, self._size)
        if self._seat is None:
            return None
        self.avoided.append(self._seat.box)
        arrival = self._seat.front + self._seat.facing * _ARRIVING_M
        begins_seated = any(each.start < _SEATED_FROM_S * self._rough.fps for each in self._sittings[:1])
        if not self._is_placed and stage.seconds:
            self._begin(arrival, -self._seat.facing, level, walks=True)
        elif not stage.seconds and (not self._is_placed or (begins_seated and self._frames.start == 0)):
            standing = self._before(self._seat, level)
            self._move_to(complex(standing.positions), np.exp(1j * standing.headings), level)
            return Way([self._position], level)
        return Way([arrival], level)

    def _turn(self, stage: Stage) -> tuple[Track, Need]:
        if self._seat is None:
            return self._as_drawn(stage)
        end = self._before(self._seat, self._level)
        turn = float(wrapped(end.headings - self._here.headings))
        if stage.seconds and self._frames.start == 0 and self._may_face_its_way:  # it was asked to turn
            self._here, turn = self._here._replace(headings=end.headings - math.pi + 1e-6), math.pi
        usual = pacing.seconds_to_turn(turn)
        if abs(turn) < _FACING_RAD and not stage.seconds:
            usual = 0
        return pacing.turned(self._here, end, self._count, self._rough.fps), Need(usual, usual / _HURRY)

    def _sit(self, stage: Stage) -> tuple[Track, Need]:
        """Keep the move's own track, carried so that it ends on the seat. The gap to where the body stood fades out."""
        piece, need = self._as_drawn(stage)
        seat, self._seat = self._seat, None
        if seat is None and not self._builds and errands.sits(stage.moves[0]):
            low, high = self._size * np.array(seats.HEIGHTS_M)
            raise self._lacks(f"seat, which is {low:.2f} to {high:.2f} m high and has room for the legs,")
        if seat is None:
            return piece, need
        placed, settled = self._sitting_down(seat, self._frames, self._level)
        if self._frames.start == 0:
            return placed, need
        turn = wrapped(self._here.headings - placed.headings[0])
        fade = 1 - rise(np.arange(self._count) / max(settled - self._frames.start, 1))
        headings = placed.headings - placed.headings[0] + self._here.headings - turn * (1 - fade)
        return Track(placed.positions + fade * (self._here.positions - placed.positions[0]), headings), need

    def _sitting_down(self, seat: seats.Seat, frames: slice, level: float) -> tuple[Track, int]:
        """Return the sample's own track in these frames, carried onto the seat, and a frame in which it is seated."""
        sitting = next((each for each in self._sittings if each.stop > frames.start), None)
        middle = (sitting.start + sitting.stop) // 2 if sitting else frames.stop
        frame = max(min(middle, frames.stop - 1), frames.start)
        drawn = self._own.at(frame)
        if sitting:
            drawn = drawn._replace(headings=np.array(sitting.heading))
        ankles = self._rough.joints[frame, sk.ANKLES] @ (1j, 0, 1)
        ankles_ahead_m = ((ankles - drawn.positions) * np.exp(-1j * drawn.headings)).real.min()
        on_seat = _pose(seat.place(ankles_ahead_m, level, self._size), seat.facing)
        return self._own.at(frames).carried(drawn, on_seat), frame

    def _before(self, seat: seats.Seat, level: float) -> Track:
        """Return where the body stands to sit down in the next stage that sits."""
        frames = next(each for each in self._sitting_frames if each.start >= self._frames.stop - 1)
        return self._sitting_down(seat, frames, level)[0].at(0)

    def _route(self, way: Way) -> list[complex]:
        """Return the corners from the body to the beginning of a way, by the waypoints that come before that."""
        goals = [way.points[0]]
        if self._waypoints:
            nearest = [int(np.abs(np.array(self._waypoints) - point).argmin()) for point in way.points]
            before, self._waypoints = self._waypoints[: nearest[0] + 1], self._waypoints[max(nearest) + 1 :]
            goals = [point for point in before if abs(point - goals[0]) > _SAME_PLACE_M] + goals
        corners = [self._position]
        for goal in goals:
            route = routes.around(self.boxes, self._level, corners[-1], goal)
            if route is None:
                place = f"x = {goal.imag:.2f}, z = {goal.real:.2f}"
                raise InvalidInputError(f"leaves the body no way between its boxes to {place}", "scene")
            corners += route[1:]
        return corners

    def _stands_well_inside(self) -> bool:
        """Whether the body is on something as large as a stage, and not just where a chair or a step happens to be."""
        return any(terrain.outside(box, self._position) < -_SHORT_OF_M for box in self.boxes)

    def _begin(self, place: complex, onwards: complex, level: float, walks: bool) -> None:
        """Begin at the place. A body that `walks` to it stays at the origin, unless that is taken or is the place."""
        gaps = [terrain.outside(box, self._position) for box in self.boxes if terrain.stands_over(box, level)]
        if not walks:
            self._move_to(place, onwards, level)
        elif min(gaps, default=math.inf) < _ARRIVED_M or abs(place - self._position) < _ARRIVED_M:
            self._move_to(place - _WALK_UP_M * onwards, onwards, level)

    def _move_to(self, place: complex, facing: complex, level: float) -> None:
        """Put the body somewhere else, with all that it has done so far."""
        there, so_far = _pose(place, facing), slice(self._frames.start + 1)
        self.track.positions[so_far], self.track.headings[so_far] = self.track.at(so_far).carried(self._here, there)
        self._here, self._level, self.first_level = there, level, level

    def _lacks(self, thing: str) -> InvalidInputError:
        seconds = self._frames.start / self._rough.fps
        return InvalidInputError(f"has no {thing} for the move that begins at {seconds:.1f} s", "scene")


def _pose(place: complex, facing: complex) -> Track:
    return Track(np.array(place), np.array(np.angle(facing)))

"""What a request asks of a shot beyond its prompts: a body, a scene and its directions, in the shot's frames."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box, KeyRecord, Start, Target, TimeRanges, Waypoint
from physdiff.motion.track import Track
from physdiff_orchestrator.request.fields import inside

TARGET_PARTS = ("left_hand", "right_hand", "left_foot", "right_foot", "gaze")
_AFTER_TARGET_S = 1.0  # of a shot with no stated length, for the body to come back from its last target


@dataclass(frozen=True)
class Key:
    motion: Motion  # on the shot's body, at its rate; a clip is stood on the floor
    frames: slice  # of the shot; a pose has one
    record: KeyRecord
    regrounded_ranges: TimeRanges = ()  # in the shot's seconds

    @property
    def first(self) -> int:
        return self.frames.start

    @property
    def last(self) -> int:
        return self.frames.stop - 1

    @property
    def length(self) -> int:
        """How many of the motion's frames are in the shot."""
        return self.frames.stop - self.frames.start

    @cached_property
    def track(self) -> Track:
        return Track.of(self.motion)


class Place(NamedTuple):
    """A position that the pelvis must pass, and the request's field that says so."""

    position: complex
    frame: int | None  # None leaves it to the motion's own pace
    field: str
    item: int | None = None
    heading: float | None = None  # radians


@dataclass(frozen=True)
class Constraints:
    fps: float
    offsets: np.ndarray | None = None  # of the body, if it is not the model's own
    start: Start | None = None
    path: tuple[Waypoint, ...] = ()
    keys: tuple[Key, ...] = ()
    targets: tuple[Target, ...] = ()
    speed_m_s: float | None = None
    direction_degrees: float | None = None  # of travel, to the left of the way that the body faces
    scene: tuple[Box, ...] | None = None  # None leaves the boxes to be found
    loop: bool = False

    def __bool__(self) -> bool:
        directs = self.start or self.path or self.keys or self.targets or self.states_travel or self.loop
        return bool(self.offsets is not None or directs)

    @property
    def states_travel(self) -> bool:
        return self.speed_m_s is not None or self.direction_degrees is not None

    def frame_of(self, waypoint: Waypoint) -> int | None:
        return None if waypoint.at_seconds is None else round(waypoint.at_seconds * self.fps)

    def gaps(self, frames: int) -> list[tuple[int, int]]:
        """The first and last frame of the stretch before each key, and after the last. The keys' own ends are in."""
        firsts = [0, *(key.last for key in self.keys)]
        lasts = [*(key.first for key in self.keys), frames - 1]
        return list(zip(firsts, lasts, strict=True))

    def free_gaps(self, frames: int) -> list[tuple[int, int]]:
        """The gaps that have a frame to generate between their ends."""
        return [(first, last) for first, last in self.gaps(frames) if last - first > 1]

    @property
    def needs_steering(self) -> bool:
        """Whether the body has to get somewhere: along a path, or to a fixed key from the start or another key."""
        if self.path:
            return True
        free_from = 0 if self.start else None
        for key in self.keys:
            if free_from is not None and key.first > free_from and not key.record.movable:
                return True
            free_from = key.frames.stop
        return False

    @property
    def leaves_the_way_open(self) -> bool:
        """Whether nothing says where the body goes, so that it can go to its targets."""
        return not (self.path or self.keys or self.states_travel or self.scene)

    @property
    def end_seconds(self) -> float:
        """When the last key or timed waypoint is over."""
        stops = [key.frames.stop for key in self.keys]
        stops += [frame + 1 for frame in map(self.frame_of, self.path) if frame is not None]
        return max(stops, default=0) / self.fps

    @property
    def targets_end_seconds(self) -> float:
        """When the body is back from its last target."""
        return max((target.at_seconds + _AFTER_TARGET_S for target in self.targets), default=0)

    def places(self) -> list[Place]:
        """The start, both ends of each fixed key, and the waypoints, in the order in which they are passed."""
        timed: list[tuple[int, Place]] = []
        for n, key in enumerate(self.keys):
            if not key.record.movable:
                for frame in key.first, key.last:
                    x, _, z = key.motion.root[frame - key.first]
                    timed.append((frame, Place(complex(z, x), frame, "keys", n)))
        opens_with_key = bool(timed) and timed[0][0] == 0
        if (self.start or self.path) and not opens_with_key:
            timed.insert(0, (0, Place(position(self.start or Start()), 0, "start")))

        # An untimed waypoint comes after the one before it, and after the keys that the shot opens with.
        free = self.free_gaps(limits.MAX_FRAMES)
        earliest = free[0][0] if free else 0
        for n, waypoint in enumerate(self.path):
            place = Place(position(waypoint), self.frame_of(waypoint), "path", n, heading(waypoint))
            if place.frame is not None:
                earliest = place.frame
            timed.append((earliest, place))
        timed.sort(key=lambda pair: pair[0])
        return [place for _, place in timed]

    def untimed_places(self) -> list[Place]:
        """The last place that has a time, and those after it."""
        places = self.places()
        last_timed = max((n for n, place in enumerate(places) if place.frame is not None), default=0)
        return places[last_timed:]

    def untimed_m(self) -> float:
        """How far the path goes on after the last place that has a time."""
        return float(np.abs(np.diff([place.position for place in self.untimed_places()])).sum())

    def check_reachable(self, frames: int) -> None:
        """Refuse what no body could do in a shot of this length."""
        for n, waypoint in enumerate(self.path):
            with inside("path", n):
                limits.within("at_seconds", waypoint.at_seconds or 0, 0, (frames + 0.5) / self.fps)
        self._check_targets(frames)
        free = len(self.free_gaps(frames))
        if free != 1 and any(waypoint.at_seconds is None for waypoint in self.path):
            reason = f"the keys leave {free} stretches to generate, so each waypoint needs its at_seconds"
            raise InvalidInputError(reason, "path")

        places = self.places()
        if places and places[-1].frame is None:
            places[-1] = places[-1]._replace(frame=frames - 1)
        since, distance = 0, 0.0
        for before, place in pairwise(places):
            if before.frame is not None:
                since, distance = before.frame, 0.0
            distance += abs(place.position - before.position)
            if place.frame is None:
                continue
            seconds = (place.frame - since) / self.fps
            if distance > limits.MAX_SPEED_M_S * (seconds + 1 / self.fps):
                raise InvalidInputError(
                    f"is {distance:.3g} m away with {seconds:.3g} s to get there; the limit is "
                    f"{limits.MAX_SPEED_M_S:g} m/s",
                    place.field,
                    place.item,
                )

    def _check_targets(self, frames: int) -> None:
        taken: dict[tuple[str, int], int] = {}
        for n, target in enumerate(self.targets):
            with inside("targets", n):
                limits.within("at_seconds", target.at_seconds, 0, (frames + 0.5) / self.fps)
            frame = self.target_frame(target, frames)
            for index, key in enumerate(self.keys):
                is_free = key.record.lower_body and not target.part.endswith("foot")
                if key.first <= frame <= key.last and not is_free:
                    raise InvalidInputError(f"is within keys[{index}], which is kept as it is", "targets.at_seconds", n)
            other = taken.setdefault((target.part, frame), n)
            if other != n:
                raise InvalidInputError(f"is for the same part at the same time as targets[{other}]", "targets", n)

    def target_frame(self, target: Target, frames: int) -> int:
        """The frame of a target, in a shot of this length. One at the very end takes the last."""
        return min(round(target.at_seconds * self.fps), frames - 1)


def position(point: Start | Waypoint) -> complex:
    """The point on the floor as a `Track` has it."""
    return complex(point.z_m, point.x_m)


def heading(point: Start | Waypoint) -> float | None:
    """The way to face at the point, as a `Track` has it."""
    return None if point.heading_degrees is None else math.radians(point.heading_degrees)

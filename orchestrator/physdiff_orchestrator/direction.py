"""What a request asks of a shot beyond its prompts: a start, a path and keys. Checked, and put in the shot's frames."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from physdiff import formats, limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies, checks
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor, regrounded_ranges
from physdiff.motion.report import KeyRecord, Start, TimeRanges, Waypoint
from physdiff.v1 import motion_pb2 as pb


@dataclass(frozen=True)
class Key:
    motion: Motion  # on the shot's body, at its rate; a clip is stood on the floor
    frames: slice  # of the shot; a pose has one
    record: KeyRecord
    regrounded_ranges: TimeRanges = ()  # in the shot's seconds

    @property
    def last(self) -> int:
        return self.frames.stop - 1

    @property
    def length(self) -> int:
        return self.frames.stop - self.frames.start


@dataclass(frozen=True)
class Direction:
    offsets: np.ndarray | None = None  # of the body, if it is not the model's own
    start: Start | None = None
    path: tuple[Waypoint, ...] = ()
    keys: tuple[Key, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.offsets is not None or self.start or self.path or self.keys)

    def gaps(self, frames: int) -> list[tuple[int, int]]:
        """The first and last frame of the stretch before each key, and after the last. The keys' own ends are in."""
        edges = [0, *(frame for key in self.keys for frame in (key.frames.start, key.last)), frames - 1]
        return list(zip(edges[::2], edges[1::2], strict=True))

    @property
    def steered(self) -> bool:
        """Whether the body has to get somewhere."""
        return bool(self.path) or any(
            not key.record.movable and key.frames.start > (self.keys[n - 1].frames.stop if n else 0)
            for n, key in enumerate(self.keys)
            if n or self.start
        )

    def fixes(self, fps: float) -> list[tuple[str, complex, int | None]]:
        """Each place that the body must pass, in order: its field, and its frame if it has one."""
        timed = [
            (f"keys[{n}]", complex(*key.motion.root[frame - key.frames.start, [2, 0]]), frame)
            for n, key in enumerate(self.keys)
            for frame in (key.frames.start, key.last)
            if not key.record.movable
        ]
        if (self.start or self.path) and not (timed and timed[0][2] == 0):
            timed.insert(0, ("start", place(self.start or Start()), 0))
        # An untimed waypoint comes after the one before it, and after the keys that the shot opens with.
        ordered: list[tuple[int, str, complex, int | None]] = [(fix[2], *fix) for fix in timed]
        order = next((first for first, last in self.gaps(limits.MAX_FRAMES) if last - first > 1), 0)
        for n, waypoint in enumerate(self.path):
            frame = None if waypoint.at_seconds is None else round(waypoint.at_seconds * fps)
            order = order if frame is None else frame
            ordered.append((order, f"path[{n}]", place(waypoint), frame))
        return [fix[1:] for fix in sorted(ordered, key=lambda fix: fix[0])]

    def open_distance_m(self, fps: float) -> float:
        """How far the path goes on after the last place that has a time."""
        fixes = self.fixes(fps)
        last = max((n for n, (_, _, frame) in enumerate(fixes) if frame is not None), default=0)
        return float(np.abs(np.diff([at for _, at, _ in fixes[last:]])).sum())

    def end_seconds(self, fps: float) -> float:
        """Of the last key or timed waypoint."""
        times = [round(each.at_seconds * fps) + 1 for each in self.path if each.at_seconds is not None]
        return max([0, *times, *(key.frames.stop for key in self.keys)]) / fps

    def ending_by(self, frames: int, fps: float) -> "Direction":
        """A key may end one frame late: a clip loses that frame, and a pose at the very end takes the last one."""
        keys, free = [], 0
        for n, key in enumerate(self.keys):
            if key.frames.stop > frames + 1:
                raise InvalidInputError(
                    f"keys[{n}]: ends at {key.frames.stop / fps:g} s, and the shot at {frames / fps:g} s"
                )
            if free >= frames:
                raise InvalidInputError(f"keys[{n}]: has no room, because the key ahead of it ends with the shot")
            keys.append(
                replace(key, frames=slice(min(key.frames.start, frames - 1), free := min(key.frames.stop, frames)))
            )
        return replace(self, keys=tuple(keys))

    def check_fits(self, frames: int, fps: float) -> None:
        for n, waypoint in enumerate(self.path):
            limits.within(f"path[{n}].at_seconds", waypoint.at_seconds or 0, 0, (frames + 0.5) / fps)
        free = [gap for gap in self.gaps(frames) if gap[1] - gap[0] > 1]
        if len(free) != 1 and any(each.at_seconds is None for each in self.path):
            raise InvalidInputError(
                f"path: the keys leave {len(free)} stretches to generate, so each waypoint needs its at_seconds"
            )
        fixes, since, distance = self.fixes(fps), 0, 0.0
        for n, ((_, before, earlier), (name, at, frame)) in enumerate(pairwise(fixes), start=2):
            if earlier is not None:
                since, distance = earlier, 0.0
            distance += abs(at - before)
            if frame is None and n < len(fixes):
                continue
            seconds = ((frames - 1 if frame is None else frame) - since) / fps
            if distance > limits.MAX_SPEED_M_S * (seconds + 1 / fps):
                raise InvalidInputError(
                    f"{name}: is {distance:.3g} m away with {seconds:.3g} s to get there; the limit is "
                    f"{limits.MAX_SPEED_M_S:g} m/s"
                )


def place(point: Start | Waypoint) -> complex:
    return complex(point.z_m, point.x_m)


def check_ends(keys: Sequence[pb.Key], seconds: float) -> None:
    """Roughly, against a length that may not have been given, before a long key is brought to the shot's rate."""
    for n, key in enumerate(keys):
        if not key.pose and key.motion.fps >= checks.MIN_FPS and 0 < seconds < wire.seconds_of(key.motion) - 2:
            raise InvalidInputError(f"keys[{n}]: lasts {wire.seconds_of(key.motion):g} s, and the shot {seconds:g} s")


def parse(
    offsets: np.ndarray | None, start: pb.Start | None, path: Sequence[pb.Waypoint], keys: Sequence[pb.Key], fps: float
) -> Direction:
    limits.within("path: its waypoints", len(path), 0, limits.MAX_WAYPOINTS)
    limits.within("keys: their number", len(keys), 0, limits.MAX_KEYS)
    waypoints = tuple(Waypoint(**_bounded(f"path[{n}]", each)) for n, each in enumerate(path))
    timed = [(n, each.at_seconds) for n, each in enumerate(waypoints) if each.at_seconds is not None]
    for (_, before), (n, after) in pairwise(timed):
        if after <= before:
            raise InvalidInputError(f"path[{n}].at_seconds: must be later than the {before:g} s before it")

    placed: list[Key] = []
    for n, message in enumerate(keys):
        motion = wire.motion_from_proto(message.motion, f"keys[{n}].motion", records=False)
        offsets = motion.offsets if offsets is None else offsets
        placed.append(_key(f"keys[{n}]", message, motion, offsets, fps, placed[-1].frames.stop if n else 0))
    return Direction(offsets, Start(**_bounded("start", start)) if start else None, waypoints, tuple(placed))


def _bounded(name: str, message: pb.Start | pb.Waypoint) -> dict[str, float]:
    ranges = {"at_seconds": (0, limits.MAX_SECONDS), "heading_degrees": (-3600, 3600)}
    fields = wire.present_fields(message)
    for field, value in fields.items():
        limits.within(f"{name}.{field}", value, *ranges.get(field, (-limits.MAX_REACH_M, limits.MAX_REACH_M)))
    return fields


def _key(name: str, message: pb.Key, motion: Motion, offsets: np.ndarray, fps: float, earliest: int) -> Key:
    limits.within(f"{name}.at_seconds", message.at_seconds, 0, limits.MAX_SECONDS)
    first = round(message.at_seconds * fps)
    if first < earliest - 1:  # rounding to frames may make neighbours overlap by one
        raise InvalidInputError(
            f"{name}: starts at {message.at_seconds:g} s, before the key ahead of it ends at {earliest / fps:g} s"
        )
    limits.check_length(name, first + math.ceil(motion.seconds * fps), first / fps + motion.seconds - 1)
    limits.within(f"{name}.motion.root_m", np.abs(motion.root).max(), 0, limits.MAX_REACH_M)
    with formats.blaming(f"{name}.motion"):
        motion = bodies.onto(motion.cut(0, 2).resample(fps, 2) if message.pose else motion.resample(fps), offsets)
    first = max(first, earliest)
    arrays = message.motion.root_m + message.motion.rotations + message.motion.offsets_m
    record = KeyRecord(
        hashlib.sha256(arrays).hexdigest()[:16], message.at_seconds, message.pose, message.lower_body, message.movable
    )
    if message.pose:  # it may be in mid-air
        return Key(motion, slice(first, first + 1), record)
    speed = float(np.linalg.norm((motion.root[-1] - motion.root[0])[::2])) / motion.seconds
    limits.within(f"{name}: its mean speed in m/s", speed, 0, limits.MAX_SPEED_M_S)
    lowered = implied_floor(motion).lowering
    ranges = tuple((first / fps + start, first / fps + end) for start, end in regrounded_ranges(lowered, fps))
    return Key(motion.moved(np.outer(lowered, (0, -1, 0))), slice(first, first + motion.frames), record, ranges)

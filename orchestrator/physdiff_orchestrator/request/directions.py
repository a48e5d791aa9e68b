"""Checks how a request directs its shot: the start, path, keys, targets, travel, scene and loop."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from physdiff import limits, wire
from physdiff.errors import InvalidInputError
from physdiff.motion.report import Start, Target, Waypoint
from physdiff.v1 import motion_pb2 as pb
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff_orchestrator.request import keys
from physdiff_orchestrator.request.constraints import TARGET_PARTS, Constraints
from physdiff_orchestrator.request.fields import blaming, inside

_REACH_M = (-limits.MAX_REACH_M, limits.MAX_REACH_M)
_DEGREES = (-3600, 3600)
_BOUNDS = {"x_m": _REACH_M, "z_m": _REACH_M, "at_seconds": (0, limits.MAX_SECONDS), "heading_degrees": _DEGREES}

_NEED_KNOWN_FRAMES = ("path", "keys", "loop", "speed_m_s", "direction_degrees")
# A field, those that it cannot be given with, and why.
_CONFLICTS = (
    ("loop", ("path", "keys", "targets"), "a cycle is played anywhere, and again and again"),
    ("speed_m_s", ("path", "keys"), "both say where the body goes"),
    ("direction_degrees", ("path", "keys"), "both say where the body goes"),
)


def parse(request: GenerateRequest, offsets: np.ndarray | None, fps: float, shot_frames: int | None) -> Constraints:
    """`offsets` are of the body that the request asks for, and `shot_frames` the length that it states, if it does."""
    _check_conflicts(request)
    path = _path(request.path)
    scene = wire.scene_from_proto(request.scene) if request.HasField("scene") else None
    parsed_keys, offsets = keys.parse(request.keys, offsets, fps, shot_frames, scene or ())
    start = None
    if request.HasField("start"):
        with inside("start"):
            start = Start(**_bounded_fields(request.start))
    return Constraints(
        fps,
        offsets,
        start,
        path,
        parsed_keys,
        targets=_targets(request.targets),
        speed_m_s=_optional_number(request, "speed_m_s", 0, limits.MAX_SPEED_M_S),
        direction_degrees=_optional_number(request, "direction_degrees", *_DEGREES),
        scene=scene,
        loop=request.loop,
    )


def check_needs_no_known_frames(request: GenerateRequest) -> None:
    """Refuse what a model of one window cannot do."""
    for field in _given(request, _NEED_KNOWN_FRAMES):
        raise InvalidInputError("this model cannot be given known frames", field)


def _given(request: GenerateRequest, fields: Sequence[str]) -> list[str]:
    """Those of the fields that the request sets."""
    present = {field.name for field, _ in request.ListFields()}
    return [field for field in fields if field in present]


def _check_conflicts(request: GenerateRequest) -> None:
    for field, others, reason in _CONFLICTS:
        if _given(request, [field]) and (clashing := _given(request, others)):
            raise InvalidInputError(f"cannot be given with {clashing[0]}: {reason}", field)
    if request.loop and request.scene.boxes:
        raise InvalidInputError("cannot be given with a scene's boxes, which do not move on with the cycle", "loop")
    if request.HasField("direction_degrees") and request.HasField("speed_m_s") and request.speed_m_s == 0:
        raise InvalidInputError("means nothing at a speed of 0", "direction_degrees")


def _optional_number(request: GenerateRequest, field: str, low: float, high: float) -> float | None:
    if not _given(request, [field]):
        return None
    limits.within(field, getattr(request, field), low, high)
    return getattr(request, field)


def _path(messages: Sequence[pb.Waypoint]) -> tuple[Waypoint, ...]:
    with blaming("path"):
        limits.within("its waypoints", len(messages), 0, limits.MAX_WAYPOINTS)
    path = []
    for n, message in enumerate(messages):
        with inside("path", n):
            path.append(Waypoint(**_bounded_fields(message)))
    times = [(n, waypoint.at_seconds) for n, waypoint in enumerate(path) if waypoint.at_seconds is not None]
    for (_, before), (n, after) in pairwise(times):
        if after <= before:
            raise InvalidInputError(f"must be later than the {before:g} s before it", "path.at_seconds", n)
    return tuple(path)


def _bounded_fields(message: pb.Start | pb.Waypoint) -> dict[str, float]:
    fields = wire.present_fields(message)
    for field, value in fields.items():
        limits.within(field, value, *_BOUNDS[field])
    return fields


def _targets(messages: Sequence[pb.Target]) -> tuple[Target, ...]:
    with blaming("targets"):
        limits.within("their number", len(messages), 0, limits.MAX_TARGETS)
    targets = []
    for n, message in enumerate(messages):
        with inside("targets", n):
            targets.append(_target(message))
    return tuple(targets)


def _target(message: pb.Target) -> Target:
    if message.part not in TARGET_PARTS:
        raise InvalidInputError(f"{message.part[:100]!r} cannot be given a target", "part", choices=TARGET_PARTS)
    if len(message.point_m) != 3:
        raise InvalidInputError(f"must have 3 numbers, not {len(message.point_m)}", "point_m")
    for value in message.point_m:
        limits.within("point_m", value, *_REACH_M)
    if message.part != "gaze" and message.point_m[1] < 0:
        raise InvalidInputError(f"is under the floor, at a height of {message.point_m[1]:g} m", "point_m")
    limits.within("at_seconds", message.at_seconds, *_BOUNDS["at_seconds"])
    return wire.record_from_proto(Target, message)

"""Between protobuf messages and PhysDiff's own types."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor

from physdiff import limits
from physdiff.errors import InvalidInputError
from physdiff.motion import skeleton
from physdiff.motion.clip import Motion
from physdiff.motion.report import (
    Constraint,
    KeyRecord,
    PhysicalErrors,
    Recipe,
    Report,
    Residual,
    Segment,
    Start,
    Waypoint,
)
from physdiff.v1 import motion_pb2 as pb

_RANGES = ("helped_ranges", "supported_ranges", "regrounded_ranges", "bridged_ranges")


def check_fields(data: bytes, kind: Descriptor) -> None:
    """Before a request is parsed, because two bytes of it can become a message of hundreds."""
    if len(data) <= 2 * limits.MAX_MESSAGE_FIELDS:
        return
    at, inside = 0, [(kind, len(data))]  # each open message, and where it ends

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (byte := data[at] if at < len(data) else 0) % 128 << shift
            at += 1
            if byte < 128:
                break
        return value

    for _ in range(limits.MAX_MESSAGE_FIELDS + 1):
        if at >= len(data):
            return
        while at >= inside[-1][1]:
            inside.pop()
        number, form = divmod(varint(), 8)
        value = varint() if form in (0, 2) else 0
        field = inside[-1][0].fields_by_number.get(number) if form == 2 and number < 2**29 else None
        if field and field.message_type:
            inside.append((field.message_type, at + value))
        else:
            at += {1: 8, 2: value, 5: 4}.get(form, 0)
    raise InvalidInputError(f"request: has more than {limits.MAX_MESSAGE_FIELDS} fields")


def to_bytes(array: np.ndarray) -> bytes:
    return array.astype("<f4", copy=False).tobytes()


def from_bytes(field: str, data: bytes, *row: int) -> np.ndarray:
    """A read-only array of shape (rows, *row)."""
    if len(data) % (4 * math.prod(row)):
        raise InvalidInputError(f"{field}: {len(data)} bytes is not a whole number of {row} float32 rows")
    return np.frombuffer(data, "<f4").reshape(-1, *row)


def seconds_of(motion: pb.Motion) -> float:
    """Of a motion that has not been checked."""
    return len(motion.root_m) / 12 / max(motion.fps, 1)


def motion_to_proto(motion: Motion) -> pb.Motion:
    return pb.Motion(
        fps=motion.fps,
        root_m=to_bytes(motion.root),
        rotations=to_bytes(motion.rotations),
        offsets_m=b"" if np.array_equal(motion.offsets, skeleton.OFFSETS) else to_bytes(motion.offsets),
        report=report_to_proto(motion.report) if motion.report else None,
        recipe=recipe_to_proto(motion.recipe) if motion.recipe else None,
        ground_forces_n=None if motion.ground_forces is None else to_bytes(motion.ground_forces),
        hands=None if motion.hands is None else to_bytes(motion.hands),
        contacts=motion.contacts.tobytes() if motion.report else None,
    )


def motion_from_proto(message: pb.Motion, field: str = "motion", *, records: bool = True) -> Motion:
    """A checked motion. Errors name `field`. A service has no use for its input's `records`, which have no limit."""
    try:
        motion = Motion(
            from_bytes("root_m", message.root_m, 3),
            from_bytes("rotations", message.rotations, skeleton.JOINTS, 4),
            message.fps,
            from_bytes("offsets_m", message.offsets_m, 3) if message.offsets_m else skeleton.OFFSETS,
            _report_from_proto(message.report) if records and message.HasField("report") else None,
            _recipe_from_proto(message.recipe) if records and message.HasField("recipe") else None,
            ground_forces=from_bytes("ground_forces_n", forces, 2, 3) if (forces := message.ground_forces_n) else None,
            hands=from_bytes("hands", message.hands, 2) if message.hands else None,
        )
    except InvalidInputError as error:
        raise InvalidInputError(f"{field}.{error}") from None
    limits.check_length(field, motion.frames, motion.seconds)
    return motion


def range_to_proto(seconds: tuple[float, float]) -> pb.TimeRange:
    return pb.TimeRange(start_seconds=seconds[0], end_seconds=seconds[1])


def range_from_proto(message: pb.TimeRange) -> tuple[float, float]:
    return message.start_seconds, message.end_seconds


def report_to_proto(report: Report) -> pb.Report:
    fields: dict[str, Any] = asdict(report) | {"status": f"STATUS_{report.status.upper()}"}
    for name in _RANGES:
        fields[name] = map(range_to_proto, fields[name])
    for constraint in fields["constraints"]:
        constraint["range"] = range_to_proto(constraint["range"])
    return pb.Report(**fields)


def _fields(message: Any) -> dict[str, Any]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}


def present_fields(message: Any) -> dict[str, Any]:
    """Without the optional fields that were left out."""
    absent = {
        field.name for field in message.DESCRIPTOR.fields if field.has_presence and not message.HasField(field.name)
    }
    return {name: value for name, value in _fields(message).items() if name not in absent}


def _report_from_proto(message: pb.Report) -> Report:
    if message.status not in pb.Status.values():
        raise InvalidInputError(f"report.status: {message.status} is not a status")
    fields: dict[str, Any] = _fields(message) | {
        "status": pb.Status.Name(message.status).removeprefix("STATUS_").lower(),
        "errors": PhysicalErrors(**_fields(message.errors)),
        "residual": Residual(**_fields(message.residual)),
        "projected_steps": tuple(message.projected_steps),
        "failed_steps": tuple(message.failed_steps),
        "constraints": tuple(
            Constraint(c.name, range_from_proto(c.range), c.error, c.tolerance, c.unit) for c in message.constraints
        ),
    }
    for name in _RANGES:
        fields[name] = tuple(map(range_from_proto, fields[name]))
    return Report(**fields)


def segment_to_proto(segment: Segment) -> pb.Segment:
    kind = "unconditional" if segment.unconditional else "action" if segment.action else "prompt"
    return pb.Segment(condition=pb.Condition(**{kind: getattr(segment, kind)}), seconds=segment.seconds)


def segment_from_proto(message: pb.Segment) -> Segment:
    return Segment(message.seconds, **_fields(message.condition))


def recipe_to_proto(recipe: Recipe) -> pb.Recipe:
    fields: dict[str, Any] = asdict(recipe) | {"segments": map(segment_to_proto, recipe.segments)}
    return pb.Recipe(**fields)


def _recipe_from_proto(message: pb.Recipe) -> Recipe:
    fields: dict[str, Any] = _fields(message) | {
        "segments": tuple(map(segment_from_proto, message.segments)),
        "offsets_m": tuple(message.offsets_m),
        "start": Start(**present_fields(message.start)) if message.HasField("start") else None,
        "path": tuple(Waypoint(**present_fields(each)) for each in message.path),
        "keys": tuple(KeyRecord(k.digest, k.at_seconds, k.pose, k.lower_body, k.movable) for k in message.keys),
    }
    return Recipe(**fields)

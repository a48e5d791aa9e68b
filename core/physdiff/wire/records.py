"""Records as messages, and back. A record is one of the dataclasses in `physdiff.motion.report`.

A record's field has the name of its message's field, and its type says how it is converted. So a new field is a line
in the dataclass and a line in the proto. Only a status, a range of time and a segment are shaped differently there.
"""

import dataclasses
import functools
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from physdiff.errors import InvalidInputError
from physdiff.motion.report import Recipe, Report, Segment, Status, TimeRange
from physdiff.v1 import motion_pb2 as pb

Record = TypeVar("Record")
Proto = TypeVar("Proto", bound=Message)

_STATUS_PREFIX = "STATUS_"


@functools.cache
def field_types(record_type: type) -> dict[str, Any]:
    """The type of each of a record's fields, by name."""
    return get_type_hints(record_type)


def record_to_proto(record: Any, message_type: type[Proto]) -> Proto:
    """The message of a record. A number that its field cannot hold raises ValueError."""
    return message_type(**_encode(type(record), record))


def record_from_proto(record_type: type[Record], message: Message) -> Record:
    """The record of a message. An optional field that was left out is None."""
    return _decode(record_type, message)


def _encode(hint: Any, value: Any) -> Any:
    """A value of the type `hint`, as a message's constructor takes it."""
    if value is None:
        return None
    if hint == Status:
        return _STATUS_PREFIX + value.upper()
    if hint == TimeRange:
        return range_to_proto(value)
    if hint is Segment:
        return segment_to_proto(value)
    if get_origin(hint) is UnionType:
        return _encode(get_args(hint)[0], value)
    if get_origin(hint) is tuple:
        return [_encode(get_args(hint)[0], item) for item in value]
    if dataclasses.is_dataclass(value):
        return {name: _encode(its_hint, getattr(value, name)) for name, its_hint in field_types(hint).items()}
    return value


def _decode(hint: Any, value: Any) -> Any:
    """What a message's field holds, as a value of the type `hint`."""
    if value is None:
        return None
    if hint == Status:
        return _status_from_proto(value)
    if hint == TimeRange:
        return range_from_proto(value)
    if hint is Segment:
        return segment_from_proto(value)
    if get_origin(hint) is UnionType:
        return _decode(get_args(hint)[0], value)
    if get_origin(hint) is tuple:
        return tuple(_decode(get_args(hint)[0], item) for item in value)
    if isinstance(value, Message):
        fields = {}
        for name, its_hint in field_types(hint).items():
            is_absent = get_origin(its_hint) is UnionType and not value.HasField(name)
            fields[name] = None if is_absent else _decode(its_hint, getattr(value, name))
        return hint(**fields)
    return value


def _status_from_proto(number: int) -> str:
    if number not in pb.Status.values():
        raise InvalidInputError(f"{number} is not a status", "report.status")
    return pb.Status.Name(number).removeprefix(_STATUS_PREFIX).lower()


def report_to_proto(report: Report) -> pb.Report:
    return record_to_proto(report, pb.Report)


def recipe_to_proto(recipe: Recipe) -> pb.Recipe:
    return record_to_proto(recipe, pb.Recipe)


def range_to_proto(seconds: TimeRange) -> pb.TimeRange:
    return pb.TimeRange(start_seconds=seconds[0], end_seconds=seconds[1])


def range_from_proto(message: pb.TimeRange) -> TimeRange:
    return message.start_seconds, message.end_seconds


def segment_to_proto(segment: Segment) -> pb.Segment:
    if segment.unconditional:
        condition = pb.Condition(unconditional=segment.unconditional)
    elif segment.action:
        condition = pb.Condition(action=segment.action)
    else:
        condition = pb.Condition(prompt=segment.prompt)
    return pb.Segment(condition=condition, seconds=segment.seconds)


def segment_from_proto(message: pb.Segment) -> Segment:
    condition = message.condition
    return Segment(message.seconds, condition.prompt, condition.action, condition.unconditional)


def present_fields(message: Any) -> dict[str, Any]:
    """A message's fields by name, without the optional ones that were left out."""

    def is_present(field: FieldDescriptor) -> bool:
        return not field.has_presence or message.HasField(field.name)

    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields if is_present(field)}

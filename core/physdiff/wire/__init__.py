"""Conversions between protobuf messages and PhysDiff's own types."""

from physdiff.wire.arrays import from_bytes, to_bytes
from physdiff.wire.motion import (
    frames_of,
    motion_from_proto,
    motion_to_proto,
    scene_from_proto,
    scene_to_proto,
    seconds_of,
)
from physdiff.wire.records import (
    present_fields,
    range_from_proto,
    range_to_proto,
    recipe_to_proto,
    record_from_proto,
    record_to_proto,
    report_to_proto,
    segment_from_proto,
    segment_to_proto,
)
from physdiff.wire.scanning import check_fields

__all__ = [
    "check_fields",
    "frames_of",
    "from_bytes",
    "motion_from_proto",
    "motion_to_proto",
    "present_fields",
    "range_from_proto",
    "range_to_proto",
    "recipe_to_proto",
    "record_from_proto",
    "record_to_proto",
    "report_to_proto",
    "scene_from_proto",
    "scene_to_proto",
    "seconds_of",
    "segment_from_proto",
    "segment_to_proto",
    "to_bytes",
]

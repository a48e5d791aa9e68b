import dataclasses
import json
from typing import get_args

import pytest

from physdiff import wire
from physdiff.formats import records
from physdiff.motion import report as r
from physdiff.v1 import motion_pb2 as pb
from physdiff.wire.records import field_types

REPORT = r.Report(
    "supported",
    r.PhysicalErrors(1, 2, 3),
    r.Residual(4, 5, 6, 7),
    supported_ranges=((0.5, 1), (2, 3)),
    projected_steps=(0, 1),
    constraints=(r.Constraint("path", (0, 2), 3, 15),),
)
RECIPE = r.Recipe(
    (r.Segment(1, "walk"), r.Segment(2, action="run"), r.Segment(3, unconditional=True)),
    *(7, "end:4", 50, 2.5, 0, "model"),
    start=r.Start(1, 2),
    path=(r.Waypoint(0, 1), r.Waypoint(0, 2, at_seconds=0)),
    keys=(r.KeyRecord("abc", 1, pose=True),),
    moves=(r.Move("walk", 1), r.Move("bow", 2, "bow_01")),
)


@pytest.mark.parametrize(
    "record", [REPORT, RECIPE, dataclasses.replace(RECIPE, start=None), dataclasses.replace(RECIPE, start=r.Start())]
)
def test_a_record_comes_back_from_its_message_and_its_json(record):
    name = type(record).__name__
    assert wire.record_from_proto(type(record), wire.record_to_proto(record, getattr(pb, name))) == record
    assert getattr(records, name.lower())(json.loads(json.dumps(dataclasses.asdict(record)))) == record


def test_records_have_the_fields_of_their_messages():
    def unmatched(hint, descriptor):
        while get_args(hint):
            hint = get_args(hint)[0]
        if dataclasses.is_dataclass(hint) and hint is not r.Segment:
            hints, fields = field_types(hint), descriptor.fields_by_name
            yield from (f"{descriptor.name}.{name}" for name in hints.keys() ^ set(fields))
            for name in hints.keys() & set(fields):
                yield from unmatched(hints[name], fields[name].message_type)

    assert [*unmatched(r.Report, pb.Report.DESCRIPTOR), *unmatched(r.Recipe, pb.Recipe.DESCRIPTOR)] == ["Key.motion"]

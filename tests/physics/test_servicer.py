import asyncio
from dataclasses import replace

import numpy as np
import pytest

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.v1 import physics_pb2
from physdiff_physics.policy import Policy
from physdiff_physics.servicer import Servicer


def call(motions, holds=()):
    request = physics_pb2.PhysicsServiceProjectRequest(motions=map(wire.motion_to_proto, motions), holds=holds)
    reply = asyncio.run(Servicer(Policy(), threads=1).Project(request, None))
    return [wire.motion_from_proto(each.motion, "") for each in reply.projections]


def hold(motion, tolerance_m):
    return {"motion": motion, "range": {"start_seconds": 0, "end_seconds": 2}, "tolerance_m": tolerance_m}


def test_a_hold_reaches_the_motion_that_it_names(make):
    shoved = make.standing().moved(np.outer(np.arange(60) >= 30, (0.08, 0, 0)))
    free, held = call([shoved, shoved], [hold(1, 0.03)])
    assert not free.report.helped_ranges and held.report.helped_ranges


@pytest.mark.parametrize(("bad", "named"), [(hold(1, 0.05), "motion"), (hold(0, 0), "tolerance_m")])
def test_a_bad_hold_is_named(walk, bad, named):
    with pytest.raises(InvalidInputError, match=rf"holds\[0\]\.{named}"):
        call([walk], [bad])


def test_hands_come_back(walk):
    hands = np.random.default_rng(0).integers(0, 5, (walk.frames, 2)) / 4
    (result,) = call([replace(walk, hands=hands)])
    assert np.array_equal(result.hands, hands)

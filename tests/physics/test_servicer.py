import asyncio
from dataclasses import replace

import numpy as np
import pytest

from physdiff import wire
from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.v1 import physics_pb2
from physdiff_physics.policy import Policy
from physdiff_physics.servicer import Servicer


def call(motions, holds=(), **fields):
    messages = map(wire.motion_to_proto, motions)
    request = physics_pb2.PhysicsServiceProjectRequest(motions=messages, holds=holds, **fields)
    reply = asyncio.run(Servicer(Policy(), threads=1).Project(request, None))
    return [wire.motion_from_proto(each.motion, "") for each in reply.projections]


def hold(motion, tolerance_m):
    return {"motion": motion, "range": {"start_seconds": 0, "end_seconds": 2}, "tolerance_m": tolerance_m}


def test_a_hold_reaches_the_motion_that_it_names(make):
    shoved = make.standing().moved(np.outer(np.arange(60) >= 30, (0.08, 0, 0)))
    free, held = call([shoved, shoved], [hold(1, 0.03)])
    assert np.array_equal(free.root, call([shoved])[0].root) and not np.array_equal(held.root, free.root)


@pytest.mark.parametrize(("bad", "named"), [(hold(1, 0.05), "motion"), (hold(0, 0), "tolerance_m")])
def test_a_bad_hold_is_named(walk, bad, named):
    with pytest.raises(InvalidInputError, match=rf"holds\[0\]\.{named}"):
        call([walk], [bad])


@pytest.mark.parametrize(
    ("loop", "fields", "named"),
    [
        (False, {"within_m": float("nan")}, "within_m"),
        (False, {"find_scenes": [1]}, "find_scenes[0]"),
        (False, {"range": {"start_seconds": 7, "end_seconds": 8}}, "range.start_seconds"),
        (True, {"range": {"start_seconds": 1, "end_seconds": 1.2}}, "range"),
        (True, {"legs_only": True}, "legs_only"),
    ],
)
def test_a_bad_option_is_named(walk, loop, fields, named):
    with pytest.raises(InvalidInputError) as raised:
        call([replace(walk, loop=loop)], **fields)
    assert raised.value.field == named


def test_a_seat_is_found_only_for_the_motions_that_ask(make):
    rotations = make.standing().rotations.copy()
    rotations[:, sk.HIPS], rotations[:, sk.KNEES] = quat.about(quat.X, -np.pi / 2), quat.about(quat.X, np.pi / 2)
    pose = Motion(np.zeros((60, 3)), rotations)
    sitting = pose.moved((0, 0.07, 0) - pose.joints[:, sk.ANKLES].mean(axis=1))
    on_nothing, seated = call([sitting, sitting], find_scenes=[1])
    assert not on_nothing.scene and len(seated.scene) == 1 and seated.report.status != "supported"


def test_a_call_that_searches_does_not_hold_up_a_later_one(walk):
    servicer, done = Servicer(Policy(), threads=1), []
    dragged = Motion(walk.root[:60] * (2.2, 1, 2.2), walk.rotations[:60])

    async def project(name, motion):
        await servicer.Project(physics_pb2.PhysicsServiceProjectRequest(motions=[wire.motion_to_proto(motion)]), None)
        done.append(name)

    async def both():
        hard = asyncio.create_task(project("hard", dragged))
        await asyncio.sleep(0.02)
        await asyncio.gather(hard, project("easy", walk.cut(0, 20)))

    asyncio.run(both())
    assert done == ["easy", "hard"]


def test_hands_come_back(walk):
    hands = np.random.default_rng(0).integers(0, 5, (walk.frames, 2)) / 4
    (result,) = call([replace(walk, hands=hands)])
    assert np.array_equal(result.hands, hands)

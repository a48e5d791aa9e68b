"""Damaged, awkward and costly requests to the real services."""

import contextlib
from dataclasses import replace

import grpc
import numpy as np
import pytest
from tests.harness import fuzz_requests
from tests.harness.fuzz_messages import WALK
from tests.harness.fuzz_requests import GROWTH_MIB, Caller, peaks_mib

from physdiff import formats, limits, wire
from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.v1 import diffusion_pb2 as diffusion
from physdiff.v1 import motion_pb2 as pb
from physdiff.v1.orchestrator_pb2 import GenerateRequest, ProjectRequest, Rig, StreamGenerateRequest
from physdiff_client import InvalidInputError
from physdiff_client.local import LocalServices

CLIP = WALK.cut(0, 4)
WALKS = pb.Condition(prompt="a person walks")


@pytest.fixture(scope="module")
def own_services():
    """The shared ones' peak memory could hide a rise."""
    running = LocalServices()
    yield running
    running.stop()


@pytest.fixture
def caller(own_services):
    """Afterwards, the services must still serve, and not have grown."""
    with contextlib.closing(Caller(own_services.addresses)) as caller:
        before = peaks_mib(own_services.pids)
        yield caller
        assert all(map(caller.call, caller.valid))
    assert all(peak - before[name] < GROWTH_MIB for name, peak in peaks_mib(own_services.pids).items())


def asking(**fields):
    return GenerateRequest(**{"prompt": WALKS.prompt, "steps": 1, "schedule": "none"} | fields)


def key(motion=CLIP, **fields):
    return pb.Key(motion=wire.motion_to_proto(motion), **fields)


def refusal(caller, request, data=None):
    with pytest.raises(grpc.RpcError) as raised:
        caller.call(request, data)
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    return raised.value.details()


def test_damaged_requests_get_clean_answers(caller):
    tally = caller.run(caller.damaged(seed=0), refusals=2000)
    assert tally.faults == [] and tally.refused.total() == 2000
    assert len(tally.refused) == len(tally.served) == 8


def test_awkward_direction_is_reported_or_refused(caller):
    tally = caller.run(fuzz_requests.directed(seed=0, count=200))
    assert tally.faults == [] and tally.served.total() > 80


def test_a_key_may_end_one_frame_late(caller):
    for late, frame in (key(at_seconds=1, pose=True), 0), (key(at_seconds=27 / 30), 2):
        (reply,) = caller.call(asking(seconds=1, keys=[late]))
        motion = wire.motion_from_proto(reply.motion)
        assert motion.frames == 30 and np.allclose(motion.joints[-1], CLIP.joints[frame], atol=0.01)
    both = [key(at_seconds=26 / 30), key(at_seconds=1, pose=True)]
    assert refusal(caller, asking(seconds=1, keys=both)).startswith("keys[1]: has no room")


def test_a_waypoint_at_the_first_frame_does_not_set_the_length(caller):
    (reply,) = caller.call(asking(path=[pb.Waypoint(at_seconds=0), pb.Waypoint(z_m=2, x_m=0)]))
    assert 1.5 <= reply.motion.recipe.segments[0].seconds < 5


def test_small_requests_for_much_work_are_refused(caller):
    (model,) = (each.model for each in caller.call(diffusion.DescribeRequest()))
    x = bytes(8 * model.columns)
    leap = CLIP.moved(np.outer(range(4), (1000, 0, 0)))
    bvh = syntax.parse(formats.encode(CLIP, "bvh"))
    props = [Node("prop", 0, np.ones(3), bvh.nodes[0].channels)] * 1900
    wide = syntax.unparse(Bvh(bvh.nodes + props, np.pad(bvh.values, ((0, 0), (0, 6 * 1900))), bvh.frame_time))

    def denoise(count=1, features=x, condition=WALKS):
        window = diffusion.Window(features=features, condition=condition)
        return diffusion.DenoiseRequest(model=model.name, windows=[window] * count)

    long_moves = denoise(3)
    for seed, window in enumerate(long_moves.windows):
        window.position.seed, window.position.frames = seed, round(900 * model.fps)

    for start, request in {
        "windows: their moves' seconds": long_moves,
        "frames: must be from 2 to 2,": diffusion.DecodeRequest(model=model.name, features=x, fps=1, frames=200_000),
        "frames: must be from 2 to 34,": diffusion.EncodeRequest(model=model.name, motion=key().motion, frames=200_000),
        "windows: their number": denoise(limits.MAX_WINDOWS + 1),
        "windows: their features": denoise(features=wire.to_bytes(np.full(2 * model.columns, 3e38))),
        "prompt: has 1004 characters": denoise(condition=pb.Condition(prompt="walk" + " " * 1000)),
        "schedule: has": asking(schedule="steps:0" + ",0" * 10_000),
        "keys[0]: its mean speed": asking(keys=[key(leap, movable=True)], path=[pb.Waypoint()]),
        "keys[0]: lasts 891 s": asking(seconds=1, fps=240, keys=[key(replace(WALK.resample(300), fps=1))]),
        "file_format: the file takes": asking(seconds=200, rig=Rig(file=wide, file_format="bvh"), file_format="bvh"),
    }.items():
        assert refusal(caller, request).startswith(start)


@pytest.mark.parametrize("seed", [0, -(2**63), 2**63 - 1])
def test_any_seed_and_length_is_interpreted_or_refused(caller, seed):
    (model,) = (each.model for each in caller.call(diffusion.DescribeRequest()))
    prompts = "", "a person walks, then claps 99 times", "a person does a cartwheel", "a person turns left 90 degrees"
    requests = []
    for condition in (pb.Condition(prompt=prompt) for prompt in prompts):
        for seconds in 0, 1e-300, 0.1, 900:
            segments = [pb.Segment(condition=condition, seconds=seconds)] * 2
            requests.append(diffusion.InterpretRequest(model=model.name, segments=segments, seed=seed, insist=True))
        for first, frames in (0, 1), (-9000, 2), (9000, 3), (0, 0):
            window = diffusion.Window(features=bytes(8 * model.columns), condition=condition, guidance=1, insist=True)
            window.level = len(model.sigmas) - 1
            window.position.CopyFrom(diffusion.Position(seed=seed, first_frame=first, frames=frames))
            requests.append(diffusion.DenoiseRequest(model=model.name, windows=[window]))
    tally = caller.run((str(n), each, each.SerializeToString()) for n, each in enumerate(requests))
    assert tally.faults == [] and len(tally.served) == len(tally.refused) == 2


def test_a_request_of_countless_empty_messages_is_not_parsed(caller):
    assert refusal(caller, StreamGenerateRequest(), b"\n\0" * 10**7).startswith("request: has more than")


def test_an_inputs_records_are_not_read(caller):
    request = ProjectRequest(motion=key().motion)
    request.motion.report.status = 99
    assert caller.call(request)[0].motion.report.status in pb.Status.values()


def test_more_windows_than_one_call_takes(caller):
    timeline = asking(prompt="", segments=[pb.Segment(condition=WALKS, seconds=0.1)] * 210, guidance=1, fps=10, seed=0)
    replies = caller.call(StreamGenerateRequest(requests=[timeline] * 5, skip_progress=True))
    first, *_, last = (wire.motion_from_proto(each.result.motion) for each in replies)
    assert np.allclose(first.rotations, last.rotations, atol=0.05)


def test_fields_are_counted_at_any_depth(monkeypatch):
    request = StreamGenerateRequest(requests=[asking(keys=[key(pose=True)] * 3, seed=2**62, eta=0.5)] * 2)

    def count(message):
        items = [
            (each, item) for each, value in message.ListFields() for item in (value if each.is_repeated else [value])
        ]
        return sum(1 + (count(item) if each.message_type else 0) for each, item in items)

    monkeypatch.setattr(limits, "MAX_MESSAGE_FIELDS", count(request))
    wire.check_fields(request.SerializeToString(), request.DESCRIPTOR)
    request.requests[1].keys[2].motion.report.SetInParent()
    with pytest.raises(InvalidInputError, match="request: has more than"):
        wire.check_fields(request.SerializeToString(), request.DESCRIPTOR)

"""The real services, with a relay in front of each worker that notes what it is asked."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from physdiff import wire
from physdiff.motion import skeleton as sk
from physdiff.motion.track import Track, wrapped
from physdiff.v1 import diffusion_pb2, physics_pb2
from physdiff_client import CannotFollowError, Key, PhysDiffClient
from physdiff_client.local import Service, kill
from physdiff_orchestrator.sampling.redrawing import MOST_REDRAWS_IF_LOST


class Relay(grpc.GenericRpcHandler):
    def __init__(self, addresses):
        self.channels = {name: grpc.insecure_channel(address) for name, address in addresses.items()}
        self.forget()

    def forget(self):
        self.denoised, self.projections, self.failing, self.calls = 0, [], set(), []

    def exchanges(self, method):
        """The request and the response of each call to one of the diffusion service's methods."""
        request_type, response_type = (getattr(diffusion_pb2, method + kind) for kind in ("Request", "Response"))
        return [
            (request_type.FromString(request), response_type.FromString(response))
            for name, request, response in self.calls
            if name.endswith(method)
        ]

    def service(self, details):
        def forward(request, context):
            is_physics = "PhysicsService" in details.method
            self.denoised += details.method.endswith("Denoise")
            response = self.channels["physics" if is_physics else "diffusion"].unary_unary(details.method)(request)
            if not is_physics:
                self.calls.append((details.method, request, response))
                return response
            reply = physics_pb2.PhysicsServiceProjectResponse.FromString(response)
            if len(self.projections) in self.failing:
                reply.projections[0].failure = "the body cannot follow the motion at 0.5 s"
                reply.projections[0].lost_at_seconds = 0.5
            self.projections.append(
                (self.denoised, physics_pb2.PhysicsServiceProjectRequest.FromString(request), reply)
            )
            return reply.SerializeToString()

        return grpc.unary_unary_rpc_method_handler(forward)


@pytest.fixture(scope="module")
def relayed(services):
    relay = Relay(services.addresses)
    server = grpc.server(ThreadPoolExecutor(2), [relay])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    orchestrator = Service("orchestrator", port=0, diffusion=address, physics=address)
    with PhysDiffClient(orchestrator.wait_until("ready")) as client:
        yield client, relay
    kill([orchestrator])
    server.stop(0)


@pytest.fixture
def watched(relayed):
    relayed[1].forget()
    return relayed


@pytest.mark.parametrize(
    ("schedule", "steps"),
    [
        ("end:4", [3, 2, 1, 0]),
        ("end:4,space:3", [9, 6, 3, 0]),
        ("uniform:4", [45, 30, 15, 0]),
        ("start:2,end:2", [49, 48, 1, 0]),
        ("steps:3,6", [6, 3]),
        ("post:4", [0, 0, 0, 0]),
        ("none", []),
    ],
)
def test_physics_is_called_at_the_scheduled_steps_and_no_others(watched, schedule, steps):
    client, relay = watched
    motion = client.generate("a person walks forward", seconds=1.5, seed=0, schedule=schedule, preset="quality")
    assert relay.denoised == 50
    assert [50 - denoised for denoised, _, _ in relay.projections] == steps
    assert (motion.report.status == "kinematic") == (0 not in steps)
    if 0 in steps:
        assert [request.draft for _, request, _ in relay.projections] == [True, True, True, False]
        simulated = wire.motion_from_proto(relay.projections[-1][2].projections[0].motion)
        assert_array_equal(motion.joints, simulated.joints)


def test_the_sampler_goes_on_from_what_physics_simulated(watched):
    client, relay = watched
    settings = {"prompt": "a person walks forward", "seconds": 1.5, "steps": 6}
    projected = client.generate(**settings, schedule="steps:2", seed=0)
    ((_, described),) = relay.exchanges("Describe")
    ((to_encode, encoded),) = relay.exchanges("Encode")
    ((_, _, simulated),) = relay.projections
    assert to_encode.motion == simulated.projections[0].motion

    before, after = (request.windows[0] for request, _ in relay.exchanges("Denoise")[3:5])
    x, x_next, physical = (np.frombuffer(each.features, "<f4") for each in (before, after, encoded))
    ratio = described.model.sigmas[after.level] / described.model.sigmas[before.level]
    assert_allclose(x_next, physical + ratio * (x - physical), atol=1e-4)
    plain = client.generate(**settings, schedule="none", seed=0)
    assert np.abs(projected.joints - plain.joints).max() > 1e-3


def test_the_last_projection_is_told_to_hold_each_key_and_the_path(watched, walk):
    client, relay = watched
    clip, prompts = walk.cut(0, 31), ["a person walks"] * 2
    x, _, z = walk.root[60]
    client.generate_many(prompts, seconds=2, steps=4, schedule="end:2", keys=[Key(clip)], path=[(x, z)], seed=0)
    draft, last = (request for _, request, _ in relay.projections)
    holds = [(each.motion, *wire.range_from_proto(each.range), each.tolerance_m) for each in last.holds]
    assert not draft.holds
    assert_allclose(holds, [(0, 0, 1, 0.045), (0, 0, 2, 0.135), (1, 0, 1, 0.045), (1, 0, 2, 0.135)])


def test_the_planned_track_is_given_to_the_denoiser_and_is_what_physics_follows(watched):
    client, relay = watched
    client.generate("a person walks", path=[(0, 2), (0, 0)], seconds=6, steps=6, schedule="end:1", seed=0)
    ((to_encode, encoded),) = relay.exchanges("Encode")
    (window,) = relay.exchanges("Denoise")[-6][0].windows
    known = np.frombuffer(window.known, bool).reshape(to_encode.frames, -1)
    assert window.given == encoded.features and known[:, sk.PATH].all()

    ((_, request, _),) = relay.projections
    planned, followed = (Track.of(wire.motion_from_proto(each)) for each in (to_encode.motion, request.motions[0]))
    assert np.abs(followed.positions - planned.positions).max() < 0.1
    assert np.degrees(np.abs(wrapped(followed.headings - planned.headings))).max() < 15


def test_a_plain_prompt_is_sampled_once_and_simulated_once(watched):
    client, relay = watched
    client.generate("a person walks forward", seconds=2, steps=3, schedule="end:1", seed=0)
    ((_, decoded),) = relay.exchanges("Decode")
    ((_, request, _),) = relay.projections
    assert relay.denoised == 3 and request.motions[0].root_m == decoded.motion.root_m and not request.holds


def test_a_failed_draft_keeps_the_estimate_and_is_reported(watched):
    client, relay = watched
    relay.failing = {0}
    motion = client.generate("a person walks forward", seconds=1.5, seed=0, schedule="steps:0,5")
    assert (motion.report.projected_steps, motion.report.failed_steps) == ((0,), (5,))
    assert_array_equal(
        motion.joints, client.generate("a person walks forward", seconds=1.5, seed=0, steps=50, schedule="end:1").joints
    )


def test_an_interrupted_caller_stops_the_work(watched):
    def interrupt(done, steps):
        raise KeyboardInterrupt

    client, relay = watched
    with pytest.raises(KeyboardInterrupt):
        client.generate("a person walks", steps=1000, on_progress=interrupt)
    client.generate("a person walks", steps=40, schedule="none")  # the first would have kept pace with this
    assert relay.denoised < 60 and not relay.projections


def test_a_stretch_that_the_body_cannot_follow_is_redrawn_and_the_rest_kept(watched):
    client, relay = watched
    settings = {"seconds": 6, "steps": 4, "schedule": "end:1", "seed": 0}
    relay.failing = {0}
    motion = client.generate("a person walks forward", **settings)
    assert motion.report.redrawn_ranges[0] == (0, 1.5) and "redrawn at 0.0-1.5 s" in str(motion.report)
    first, second = (wire.motion_from_proto(request.motions[0]) for _, request, _ in relay.projections[:2])
    changes = np.abs(first.rotations - second.rotations)[:, 1:].max(axis=(1, 2))
    assert changes[:45].max() > 0.01 and changes[60:].max() < 1e-5

    relay.forget()
    relay.failing = {0}
    in_a_batch, _ = client.generate_many(["a person walks forward", "a person stands still"], **settings)
    assert in_a_batch.report.redrawn_ranges == motion.report.redrawn_ranges
    assert_allclose(in_a_batch.joints, motion.joints, atol=0.01)


def test_the_call_fails_only_once_its_redraws_are_spent(watched):
    client, relay = watched
    relay.failing = range(100)
    with pytest.raises(CannotFollowError, match=r"at 0\.5 s"):
        client.generate("a person walks forward", seconds=1, seed=0, steps=2, schedule="end:1")
    assert len(relay.projections) == 1 + MOST_REDRAWS_IF_LOST

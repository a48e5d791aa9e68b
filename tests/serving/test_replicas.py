"""Which replica a call reaches, and what reaches it."""

import asyncio
import itertools
import shutil
import socket
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tests.harness.cluster import Replica, own_loopback, until

from physdiff import weights
from physdiff.errors import DeadlineExceededError, InvalidInputError, UnavailableError
from physdiff.serving import channels
from physdiff.serving.channels import open_channel, pauses
from physdiff.serving.credentials import Credentials
from physdiff.v1 import diffusion_pb2, physics_pb2
from physdiff.v1.diffusion_pb2_grpc import DiffusionServiceStub
from physdiff.v1.orchestrator_pb2 import GenerateRequest, GetModelRequest, StreamGenerateRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_diffusion.models.native import weights_file
from physdiff_orchestrator.workers import replicas
from physdiff_physics import policy

SHORT = {"seconds": 1, "preset": "fast"}


def patched(statement):
    class Patched(Replica):
        def command(self):
            return [sys.executable, "-c", f"{statement}; from physdiff_{self.name}.__main__ import main; main()"]

    return Patched


@pytest.fixture
def name_server(monkeypatch):
    """Answers every query for an IPv4 address with those in the list."""
    monkeypatch.setenv("no_grpc_proxy", "test")
    hosts = []

    def answer():
        while (received := server.recvfrom(512))[0]:
            query, asker = received
            question = query[12 : query.index(0, 12) + 5]
            found = hosts if question.endswith(b"\0\1\0\1") else []
            records = [struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host) for host in found]
            header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
            server.sendto(header + question + b"".join(records), asker)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        (thread := threading.Thread(target=answer)).start()
        yield f"127.0.0.1:{server.getsockname()[1]}", hosts
        server.sendto(b"", server.getsockname())
        thread.join()


def test_a_replica_that_joins_a_name_gets_calls(start, workers, name_server):
    server, hosts = name_server
    hasty = patched("from physdiff.serving import options; options.CONNECTION_AGE_S = 0.5")
    old = start("orchestrator", hasty, **workers).ready()
    port = old.address.rpartition(":")[2]
    hosts.append(old.options["host"])
    with open_channel(f"dns://{server}/physdiff.test:{port}", Credentials()) as channel:
        call = OrchestratorServiceStub(channel).GetModel
        call(GetModelRequest())
        new = start("orchestrator", port=port, **workers).ready()
        hosts.append(new.options["host"])
        until(lambda: call(GetModelRequest()) and new.metric("physdiff_call_seconds_count") > 3)


def test_a_worker_whose_name_returns_is_found_by_a_new_look_up(workers, name_server, monkeypatch):
    """gRPC's own look-ups are put off for ever here. After some minutes without an answer, they are two apart."""
    server, hosts = name_server
    monkeypatch.setattr(channels, "_OPTIONS", [("grpc.dns_min_time_between_resolutions_ms", 10**8)])
    monkeypatch.setattr(replicas, "LOST_S", 0.2)
    target = f"dns://{server}/physdiff.test:{workers['diffusion'].rpartition(':')[2]}"

    async def main():
        hosts.append(own_loopback())  # where it was before
        service = replicas.Replicas("diffusion", DiffusionServiceStub, target, Credentials())
        call = asyncio.create_task(service.call("Describe", diffusion_pb2.DescribeRequest(), lambda: None))
        await asyncio.sleep(0.5)
        assert not call.done()
        hosts[:] = ["127.0.0.1"]
        assert (await call).model.name

    asyncio.run(main())


def test_a_channel_that_is_replaced_finishes_its_calls(in_front, monkeypatch):
    replaced, calls = threading.Event(), itertools.count()

    def handle(method, data, context, forward):
        if next(calls) == 0:
            replaced.wait(60)
        return forward(data)

    async def main():
        service = replicas.Replicas("diffusion", DiffusionServiceStub, in_front(handle), Credentials())
        describe = partial(service.call, "Describe", diffusion_pb2.DescribeRequest(), lambda: None)
        first = asyncio.create_task(describe())
        await asyncio.sleep(1.1)
        monkeypatch.setattr(replicas._Link, "is_lost", lambda link: True)
        second = await describe()
        replaced.set()
        assert await first == second

    asyncio.run(main())


def test_a_seed_gives_the_same_motion_in_any_company(client):
    prompts = ["a person dances", "a person runs", "a person jumps", "a person kicks", "a person waves"]
    settings = {"seconds": 2, "steps": 6, "schedule": "end:2"}
    for prompt, batched in zip(prompts, client.generate_many(prompts, seed=3, **settings), strict=True):
        alone = client.generate(prompt, seed=batched.recipe.seed, **settings)
        drift = np.linalg.norm(alone.joints - batched.joints, axis=-1)
        assert drift.mean() < 0.005  # it is 0 wherever the denoiser's products do not depend on their batch


def test_one_request_keeps_to_one_denoiser_and_one_policy(start, connect, workers, tmp_path):
    tensors, facts = weights.read(policy.SHIPPED, policy.FORMAT)
    weights.write(tmp_path / "policy", policy.FORMAT, tensors | {"mean": tensors["mean"] * np.float16(1.01)}, facts)
    others = [
        start("diffusion", model=shutil.copy(weights_file.SHIPPED, tmp_path / "new.safetensors")),
        start("physics", policy=tmp_path / "policy"),
    ]
    targets = {other.name: f"{workers[other.name]},{other.ready().address}" for other in others}
    client = connect(start("orchestrator", **targets).ready())
    seen = set()

    def each_has_been_used():
        before = [other.metric("physdiff_batch_size_count") for other in others]
        recipe = client.generate("a person walks", seconds=1, steps=6, schedule="end:3").recipe
        steps, projections = np.subtract([other.metric("physdiff_batch_size_count") for other in others], before)
        assert steps == 6 * recipe.model.startswith("new-") and projections in (0, 3)
        seen.update([("steps", steps), ("projections", projections)])
        for _ in range(np.random.default_rng().integers(2)):  # or the turns could fall the same way for ever
            client.actions()
            client.project(client.generate("a person walks", **SHORT, schedule="none"))
        return len(seen) == 4

    until(each_has_been_used)


@pytest.mark.parametrize("upgraded", ["model", "policy"])
def test_a_request_starts_again_with_its_seed_when_its_weights_are_gone(start, in_front, workers, upgraded):
    """The worker calls itself "old" for a while, and then refuses that name as the real one does."""
    noise, calls = [], itertools.count()

    def handle(method, data, context, forward):
        if method == "Denoise":
            noise.extend(each.features for each in diffusion_pb2.DenoiseRequest.FromString(data).windows[:1])
        if (method == "Project") != (upgraded == "policy"):
            return forward(data)
        if method == "Describe":
            reply = diffusion_pb2.DescribeResponse.FromString(forward(data))
            names.append(reply.model.name)
            reply.model.name = "old" if len(names) == 1 else reply.model.name
            return reply.SerializeToString()
        is_old = next(calls) < (1 if method == "Project" else 4)
        if is_old and method == "Project":
            return forward(data) + physics_pb2.PhysicsServiceProjectResponse(policy="old").SerializeToString()
        try:  # of two values for a field, the later one counts
            return forward(data + diffusion_pb2.DenoiseRequest(model=names[0]).SerializeToString() if is_old else data)
        except grpc.RpcError as refusal:
            context.abort(refusal.code(), refusal.details())

    names, address = [], in_front(handle)
    front = start("orchestrator", diffusion=address, physics=address).ready()
    with open_channel(front.address, Credentials()) as channel:
        stub = OrchestratorServiceStub(channel)
        request = GenerateRequest(prompt="a person walks", seconds=1, steps=12, schedule="end:2")
        *progress, last = stub.StreamGenerate(StreamGenerateRequest(requests=[request]))
        assert noise.count(noise[0]) == 2 and [each.progress.steps_done for each in progress] == list(range(1, 13))
        request.seed = last.result.motion.recipe.seed
        assert stub.Generate(request).motion == last.result.motion


def test_deadlines_and_cancellation_reach_the_worker(start, connect, in_front):
    left, ended = [], threading.Semaphore(0)

    def handle(method, data, context, forward):
        if method != "Denoise":
            return forward(data)
        context.add_callback((gone := threading.Event()).set)
        left.append(context.time_remaining())
        gone.wait(100)
        ended.release()
        return b""

    front = start("orchestrator", diffusion=in_front(handle)).ready()
    with open_channel(front.address, Credentials()) as channel:
        call = OrchestratorServiceStub(channel).Generate.future(GenerateRequest(prompt="a person walks"), timeout=1000)
        until(lambda: left)
        call.cancel()
        assert 900 < left[0] < 1020 and ended.acquire(timeout=60)  # gRPC rounds a timeout up
    with pytest.raises(DeadlineExceededError):
        connect(front, timeout=0.3).generate("a person walks")
    until(lambda: front.metric("physdiff_load_seconds") == 0)


def test_an_absent_worker_s_address_is_logged_and_not_sent(start):
    with socket.socket() as closed:
        closed.bind((host := own_loopback(), 0))
        impatient = patched("from physdiff_orchestrator.workers import replicas; replicas.PATIENCE_S = 0.1")
        front = start("orchestrator", impatient, diffusion=f"{host}:{closed.getsockname()[1]}").ready()
        with open_channel(front.address, Credentials()) as channel, pytest.raises(grpc.RpcError) as failure:
            OrchestratorServiceStub(channel).GetModel(GetModelRequest())
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE and "diffusion" in failure.value.details()
    assert "127." not in failure.value.details()
    until(lambda: any(host in line["message"] for line in front.log))


def test_a_client_without_diffusion_asks_no_other_server(start, connect):
    with pytest.raises(UnavailableError, match="was not started"):
        connect(start("orchestrator").ready(), timeout=1).actions()


def test_a_list_of_names_is_refused():
    with pytest.raises(InvalidInputError, match="dns:///NAME"):
        open_channel("first.invalid:1,second.invalid:1", Credentials())


def test_pauses_start_at_nothing_and_add_up_to_the_patience():
    waits = list(pauses(30))
    assert waits[0] == 0 and max(waits) <= 2 and sum(waits) == pytest.approx(30) and not list(pauses(0))


def test_slow_tries_use_up_the_patience_but_are_always_given_a_few(monkeypatch):
    monkeypatch.setattr(channels, "time", SimpleNamespace(monotonic=itertools.count(step=100).__next__))
    assert len(list(pauses(30))) == 6


def test_company_changes_neither_noise_nor_conditions(start, connect, in_front, workers):
    """With eta = 1 and an estimate of zero, every step's features are the shot's own noise and nothing else."""
    sent = []

    def handle(method, data, context, forward):
        if method != "Denoise":
            return forward(data)
        sent.append(windows := diffusion_pb2.DenoiseRequest.FromString(data).windows)
        if len(sent) % 3 == 0:
            return forward(data)
        return diffusion_pb2.DenoiseResponse(features=[bytes(len(w.features)) for w in windows]).SerializeToString()

    client = connect(start("orchestrator", diffusion=in_front(handle)).ready())
    settings = {"steps": 3, "eta": 1, "schedule": "none"}
    client.generate([("a person waves", 2)], seed=8, **settings)
    client.generate_many([[("a person runs", 3)], [("a person waves", 2)], [("a person sits", 1)]], seed=7, **settings)
    assert len(sent) == 6 and [windows[0] for windows in sent[:3]] == [windows[1] for windows in sent[3:]]


def test_the_documented_crowds_are_admitted_under_the_defaults(start, workers):
    front = start("orchestrator", **workers).ready()
    request = GenerateRequest(prompt="a person walks", seconds=10, steps=1, schedule="none")
    with open_channel(front.address, Credentials()) as channel, ThreadPoolExecutor() as pool:
        stub = OrchestratorServiceStub(channel)
        batch = pool.submit(list, stub.StreamGenerate(StreamGenerateRequest(requests=[request] * 64)))
        calls = [stub.Generate.future(request) for _ in range(64)]
        assert_array_equal([len(call.result().motion.root_m) for call in calls], 300 * 12)
        assert sum(event.HasField("result") for event in batch.result()) == 64
    assert not front.metric("physdiff_worker_retries_total")


def test_ten_minutes_pass_through_every_hop(connect, start, workers):
    client = connect(start("orchestrator", **workers).ready(), timeout=None)
    motion = client.generate("a person stands still", seconds=600, seed=0, steps=3, schedule="steps:1")
    assert motion.frames == 18000 and motion.report.projected_steps == (1,)

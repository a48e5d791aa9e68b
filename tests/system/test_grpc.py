import base64
import json
import shutil
import subprocess

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from physdiff import wire
from physdiff.v1 import (
    diffusion_pb2,
    diffusion_pb2_grpc,
    orchestrator_pb2,
    orchestrator_pb2_grpc,
    physics_pb2,
    physics_pb2_grpc,
)


@pytest.fixture
def channels(services):
    opened = {name: grpc.insecure_channel(address) for name, address in services.addresses.items()}
    yield opened
    for channel in opened.values():
        channel.close()


@pytest.mark.parametrize("name", ["orchestrator", "diffusion", "physics"])
def test_each_service_is_on_loopback_with_health_and_reflection(services, channels, name):
    full_name = f"physdiff.v1.{name.title()}Service"
    assert services.addresses[name].startswith("127.0.0.1:") and len(set(services.pids.values())) == 3
    for asked in "", full_name:
        reply = health_pb2_grpc.HealthStub(channels[name]).Check(health_pb2.HealthCheckRequest(service=asked))
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    assert full_name in ProtoReflectionDescriptorDatabase(channels[name]).get_services()


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("root", lambda data: np.float32("nan").tobytes() + data[4:]),
        ("root", lambda data: data[:-1]),
        ("root", lambda data: b""),
        ("rotations", lambda data: data[: -22 * 16]),
        ("rotations", lambda data: bytes(len(data))),
        ("offsets", lambda data: bytes(21 * 12)),
        ("fps", lambda fps: 0),
    ],
)
def test_bad_motions_are_invalid_arguments(channels, walk, field, spoil):
    motion = wire.motion_to_proto(walk)
    name = {"root": "root_m", "offsets": "offsets_m"}.get(field, field)
    setattr(motion, name, spoil(getattr(motion, name)))
    for call, request in (
        (
            orchestrator_pb2_grpc.OrchestratorServiceStub(channels["orchestrator"]).Project,
            orchestrator_pb2.ProjectRequest(motion=motion),
        ),
        (
            physics_pb2_grpc.PhysicsServiceStub(channels["physics"]).Project,
            physics_pb2.PhysicsServiceProjectRequest(motions=[motion]),
        ),
    ):
        with pytest.raises(grpc.RpcError) as refusal:
            call(request)
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT and f".{field}" in refusal.value.details()


def test_a_request_for_another_model_is_refused(channels):
    with pytest.raises(grpc.RpcError) as refusal:
        diffusion_pb2_grpc.DiffusionServiceStub(channels["diffusion"]).Denoise(
            diffusion_pb2.DenoiseRequest(model="old")
        )
    assert refusal.value.code() == grpc.StatusCode.FAILED_PRECONDITION


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl on PATH")
def test_grpcurl(services):
    def call(**request):
        method = "physdiff.v1.OrchestratorService/Generate"
        arguments = ["grpcurl", "-plaintext", "-d", json.dumps(request), services.addresses["orchestrator"], method]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=60)

    motion = json.loads(call(prompt="a person walks", seconds=2, seed=1).stdout)["motion"]
    assert len(base64.b64decode(motion["root_m"])) == 60 * 12 and motion["report"]["projected_steps"] == [0]
    reply = json.loads(call(prompt="a person walks", seconds=1, file_format="bvh").stdout)
    assert base64.b64decode(reply["file"]).startswith(b"HIERARCHY")
    refusal = call(prompt="a person walks", seconds=0).stderr
    assert "InvalidArgument" in refusal and "seconds:" in refusal

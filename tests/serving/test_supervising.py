"""Local services when a worker dies or hangs."""

import os
import shutil
import signal

import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tests.harness.cluster import until

from physdiff.errors import UnavailableError
from physdiff_client import PhysDiffClient, supervising
from physdiff_physics import policy


@pytest.fixture
def local(tmp_path, monkeypatch):
    """Its weights are at a relative path, in a folder that the program then leaves."""
    shutil.copy(policy.SHIPPED, tmp_path / "policy")
    monkeypatch.chdir(tmp_path)
    with PhysDiffClient.local(diffusion=False, policy="policy") as client:
        monkeypatch.chdir(tmp_path.parent)
        yield client, client._connection.services


def is_healthy(client):
    reply = health_pb2_grpc.HealthStub(client._connection.channel).Check(health_pb2.HealthCheckRequest())
    return reply.status == reply.SERVING


def test_a_worker_that_dies_is_started_again_or_the_error_says_why_not(local, walk, tmp_path, capfd):
    client, services = local
    before = client.project(walk)
    os.kill(services.pids["physics"], signal.SIGKILL)
    assert (client.project(walk).root == before.root).all()
    assert "the physics service ended with status -9; starting it again" in capfd.readouterr().err

    (tmp_path / "policy").unlink()
    os.kill(services.pids["physics"], signal.SIGKILL)
    until(lambda: services._supervisors[0].failure)
    with pytest.raises(UnavailableError, match="could not be started again: policy"):
        services.check()


def test_a_worker_that_hangs_fails_the_health_check_until_it_is_replaced(local, walk, monkeypatch):
    client, services = local
    monkeypatch.setattr(supervising, "PROBE_S", 0.3)
    client.project(walk)
    hung = services.pids["physics"]
    os.kill(hung, signal.SIGSTOP)
    until(lambda: not is_healthy(client))
    assert client.project(walk).frames == walk.frames and not psutil.pid_exists(hung)
    until(lambda: is_healthy(client))

    client.close()
    assert not any(map(psutil.pid_exists, services.pids.values()))

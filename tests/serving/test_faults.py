"""What goes wrong inside a worker."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.testing import assert_allclose
from tests.harness.cluster import Replica, until

from physdiff.errors import CannotFollowError, PhysDiffError

WAITS, RAISES, DIES, SPOILS, DIVERGES = 11, 12, 13, 14, 15  # frames


@pytest.fixture
def faulty(start):
    def faulty(gate, **options):
        class Faulty(Replica):
            def command(self):
                return [sys.executable, Path(__file__).with_name("faulty_physics.py"), gate]

        return start("physics", Faulty, **{"threads": 1, "health_port": 0} | options)

    return faulty


def health(replica):
    """Liveness and readiness."""
    with grpc.insecure_channel(replica.side_address("health"), [("grpc.enable_http_proxy", 0)]) as channel:
        asked = (health_pb2.HealthCheckRequest(service=name) for name in ("", "physdiff.v1.PhysicsService"))
        replies = map(health_pb2_grpc.HealthStub(channel).Check, asked)
        return [reply.status == reply.SERVING for reply in replies]


def test_a_motion_that_diverges_or_raises_spares_its_batch(faulty, start, connect, walk, tmp_path):
    physics = faulty(gate := tmp_path / "gate")
    client = connect(start("orchestrator", physics=physics.address).ready())
    physics.ready()
    alone, taller = client.project(walk), replace(walk, offsets=1.05 * walk.offsets)
    with ThreadPoolExecutor(5) as pool:
        pool.submit(client.project, walk.cut(0, WAITS))
        until(lambda: physics.metric("physdiff_batch_size_count") == 2)
        motions = taller.cut(0, DIVERGES), walk, walk.cut(0, RAISES), walk
        diverges, first, raises, second = (pool.submit(client.project, each) for each in motions)
        until(lambda: physics.metric("physdiff_queue_depth") == 4)
        gate.touch()
    for good in first, second:
        assert_allclose(good.result().joints, alone.joints, atol=1e-3)
    assert isinstance(diverges.exception(), CannotFollowError)
    assert physics.metric("physdiff_projections_total", status="failed") == 1 and health(physics) == [True, True]

    # The caller learns only where to look.
    assert type(raises.exception()) is PhysDiffError
    until(lambda: physics.lines)
    (line,) = physics.log
    assert "a secret" in line["exception"] and line["request_id"] in str(raises.exception())
    assert not any(word in str(raises.exception()) for word in ("secret", "Traceback", physics.address))


@pytest.mark.parametrize("order", [DIES, SPOILS, WAITS], ids=["dead", "always failing", "stuck"])
def test_a_broken_compute_thread_fails_the_health_check_and_its_calls_go_elsewhere(
    faulty, start, connect, workers, walk, tmp_path, order
):
    physics = faulty(gate := tmp_path / ("stuck" if order == WAITS else "gate"))
    front = start("orchestrator", physics=f"{physics.ready().address},{workers['physics']}").ready()
    client = connect(front)
    assert health(physics) == [True, True]
    until(lambda: client.project(walk.cut(0, order)).frames == order and health(physics) == [False, False])
    assert [client.project(walk.cut(0, 5)).frames for _ in range(4)] == [5] * 4
    if order == WAITS:  # it was only slow
        gate.touch()
        until(lambda: health(physics) == [True, True])


def test_local_services_end_with_their_compute_thread(faulty, start, connect, walk, tmp_path):
    physics = faulty(tmp_path / "gate", health_port=None).ready()
    with pytest.raises(PhysDiffError):
        connect(start("orchestrator", physics=physics.address).ready(), timeout=2).project(walk.cut(0, DIES))
    assert physics.process.wait(60) == 1


def test_sigterm_fails_readiness_alone_and_lets_calls_finish(faulty, start, connect, walk, tmp_path):
    physics = faulty(gate := tmp_path / "gate", drain_seconds=90)
    client = connect(start("orchestrator", physics=physics.address).ready())
    physics.ready()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(client.project, walk.cut(0, WAITS))
        until(lambda: physics.metric("physdiff_batch_size_count"))
        physics.process.terminate()
        until(lambda: health(physics) == [True, False])
        gate.touch()
    assert call.result().frames == WAITS and physics.process.wait(60) == 0


def test_a_full_worker_sheds_calls_and_the_orchestrator_waits_for_it(faulty, start, connect, walk, tmp_path):
    physics = faulty(gate := tmp_path / "gate", capacity=1)
    front = start("orchestrator", physics=physics.address).ready()
    physics.ready()
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(connect(front).project, walk.cut(0, WAITS)) for _ in range(3)]
        until(lambda: front.metric("physdiff_worker_retries_total", reason="overloaded") > 6)
        assert physics.metric("physdiff_load_seconds") == 1 and not physics.metric("physdiff_queue_depth")
        gate.touch()
    assert [call.result().frames for call in calls] == [WAITS] * 3

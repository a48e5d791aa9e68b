"""The soak's parts, small."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.harness import soak
from tests.harness.cluster import Cluster, until

from physdiff.v1.orchestrator_pb2 import GenerateRequest


@pytest.fixture(scope="module")
def cluster():
    with Cluster(2) as running:
        yield running


def test_a_cancelled_call_stops_within_a_step(cluster):
    in_all, afterwards = soak.cancellation(cluster)
    assert in_all < 1000 and afterwards <= 1


def test_memory_is_flat(cluster):
    before, after = soak.memory(cluster, [30, 90]).values()
    assert max(end[1] - start[1] for start, end in zip(before, after, strict=True)) < 25


def test_killed_workers_lose_no_request(cluster):
    traffic, retries = soak.kills(cluster, 24)
    assert traffic.done >= 24 and not traffic.lost and retries > 0


def test_a_rolling_restart_loses_no_request(cluster):
    traffic = soak.rolling_restart(cluster, 24)
    assert traffic.done >= 24 and not traffic.lost


def test_excess_calls_are_refused_without_waiting_for_a_worker_and_admitted_ones_finish(cluster, start):
    diffusion = cluster["diffusion"][0]
    front = start("orchestrator", diffusion=diffusion.address, physics=cluster.target("physics"), capacity=8).ready()
    request = GenerateRequest(prompt="a person walks", seconds=2, preset="fast")
    with ThreadPoolExecutor() as pool, diffusion.frozen():
        outcome = pool.submit(soak.overload, front.address, request, 1000, 40)
        until(lambda: front.metric("physdiff_call_seconds_count", code="UNAVAILABLE") == 36)
        assert front.metric("physdiff_load_seconds") == front.metric("physdiff_capacity_seconds") == 8
    refusals, finished, failed = outcome.result()
    assert (len(refusals), finished, failed) == (36, 4, []) and front.metric("physdiff_load_seconds") == 0

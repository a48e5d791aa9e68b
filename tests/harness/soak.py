"""The services as real processes under faults, overload and long use. The tests run each part at a small size."""

import argparse
import asyncio
import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import grpc
import numpy as np
from tests.harness.cluster import Cluster, until

from physdiff.errors import OverloadedError, PhysDiffError
from physdiff.serving.channels import open_aio_channel, open_channel
from physdiff.serving.credentials import Credentials
from physdiff.serving.status import error_from_status
from physdiff.v1.orchestrator_pb2 import GenerateRequest, StreamGenerateRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client import PhysDiffClient

_CLIENTS = 8
_CALLS = "physdiff_call_seconds_count"


class Traffic:
    """Clients that ask for one short clip after another, each with a prompt and a seed of its own."""

    def __init__(self, cluster: Cluster) -> None:
        self.done = 0
        self.lost: list[PhysDiffError] = []
        self._target, self._numbers, self._lock = cluster.target("orchestrator"), itertools.count(), threading.Lock()

    def reached(self, count: int) -> bool:
        return self.done >= count

    def run(self, count: int, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Until `count` requests have ended in all, and `meanwhile` has too."""
        stop = threading.Event()
        with PhysDiffClient(self._target, credentials=Credentials()) as client, ThreadPoolExecutor(_CLIENTS) as pool:
            asking = [pool.submit(self._ask, client, stop) for _ in range(_CLIENTS)]
            try:
                meanwhile()
                until(lambda: self.reached(count) or any(each.done() for each in asking), 90 + count)
            finally:
                stop.set()
            for each in asking:
                each.result()

    def _ask(self, client: PhysDiffClient, stop: threading.Event) -> None:
        while not stop.is_set():
            seed = next(self._numbers)
            try:
                motion = client.generate(
                    f"a person walks forward, take {seed}",
                    seconds=1 + seed % 4 / 5,
                    seed=seed,
                    preset="fast",
                    insist=True,
                )
                assert motion.recipe and motion.recipe.seed == seed and motion.frames == 30 + 6 * (seed % 4)
            except PhysDiffError as error:
                self.lost.append(error)
            with self._lock:
                self.done += 1


def kills(cluster: Cluster, count: int) -> tuple[Traffic, int]:
    """SIGKILL one replica of each worker. Also gives the number of calls that had to be made again."""
    traffic = Traffic(cluster)

    def retries() -> float:
        return cluster.metric("orchestrator", "physdiff_worker_retries_total", reason="unavailable")

    def strike() -> None:
        for name, after in ("diffusion", count // 3), ("physics", 2 * count // 3):
            until(partial(traffic.reached, after))
            victim, done = cluster[name][0], -1
            with victim.frozen():  # every client comes to wait on it, so it is sure to die with calls in hand
                while done != (done := traffic.done):
                    time.sleep(1)
                victim.process.kill()

    before = retries()
    traffic.run(count, strike)
    for name in "diffusion", "physics":
        cluster.replace(cluster[name][0])
    return traffic, int(retries() - before)


def rolling_restart(cluster: Cluster, count: int) -> Traffic:
    """SIGTERM each replica in turn, once the one before it has been replaced and is getting calls."""
    traffic = Traffic(cluster)

    def roll() -> None:
        until(lambda: traffic.done)
        for old in list(cluster.replicas):
            old.process.terminate()
            assert old.process.wait(60) == 0
            until(partial(cluster.replace(old).metric, _CALLS, code="OK"))

    traffic.run(count, roll)
    return traffic


class Overload(NamedTuple):
    refusals_ms: list[float]
    finished: int
    failed: list[PhysDiffError]


def overload(target: str, request: GenerateRequest, per_second: float, count: int) -> Overload:
    """Calls at a steady rate, whatever comes back, and with no retries."""

    async def call(stub: OrchestratorServiceStub) -> tuple[float, PhysDiffError | None]:
        start = time.perf_counter()
        try:
            await stub.Generate(request)
        except grpc.RpcError as failure:
            return 1000 * (time.perf_counter() - start), error_from_status(failure, target)
        return 0, None

    async def offer() -> list[tuple[float, PhysDiffError | None]]:
        async with open_aio_channel(target, Credentials()) as channel:
            await channel.channel_ready()
            stub, start, calls = OrchestratorServiceStub(channel), time.monotonic(), []
            for index in range(count):
                await asyncio.sleep(start + index / per_second - time.monotonic())
                calls.append(asyncio.create_task(call(stub)))
            return await asyncio.gather(*calls)

    outcomes = asyncio.run(offer())
    return Overload(
        [ms for ms, error in outcomes if isinstance(error, OverloadedError)],
        sum(error is None for _, error in outcomes),
        [error for _, error in outcomes if error and not isinstance(error, OverloadedError)],
    )


def cancellation(cluster: Cluster) -> tuple[int, int]:
    """Of a call's 1000 steps: those computed in all, and those that ended after the orchestrator let it go."""

    def steps() -> int:
        return int(cluster.metric("diffusion", "physdiff_batch_size_count"))

    before, request = steps(), GenerateRequest(prompt="a person walks", seconds=10, steps=1000)
    with open_channel(cluster.target("orchestrator"), Credentials()) as channel:
        events = OrchestratorServiceStub(channel).StreamGenerate(StreamGenerateRequest(requests=[request]))
        next(events)
        events.cancel()
        until(lambda: not cluster.metric("orchestrator", "physdiff_load_seconds"))
        let_go = steps()
        time.sleep(0.5)
    return steps() - before, steps() - let_go


def memory(cluster: Cluster, marks: list[int]) -> dict[int, list[tuple[float, float]]]:
    """Each replica's megabytes, after so many requests."""
    traffic, sizes = Traffic(cluster), {}
    for mark in marks:
        traffic.run(mark)
        sizes[mark] = [replica.memory_mb for replica in cluster.replicas]
    assert not traffic.lost, traffic.lost
    return sizes


def _faults() -> None:
    with Cluster(2) as cluster:
        traffic, retries = kills(cluster, 200)
        print(f"Kills: {len(traffic.lost)} of {traffic.done} requests lost; {retries} worker calls made again")
        traffic = rolling_restart(cluster, 200)
        print(f"Rolling restart: {len(traffic.lost)} of {traffic.done} requests lost")


def _load() -> None:
    with Cluster(1) as cluster:
        target, request = cluster.target("orchestrator"), GenerateRequest(prompt="a person walks", preset="fast")
        start = time.perf_counter()
        assert overload(target, request, 1e9, 64).finished == 64
        rate = 64 / (time.perf_counter() - start)
        # Twice as many calls as it takes to fill the default capacity.
        refusals, finished, failed = overload(target, request, 10 * rate, 800)
        middle, high, worst = np.percentile(refusals, [50, 99, 100])
        print(
            f"Overload: {10 * rate:.0f} calls/s offered, ten times the {rate:.1f} served; {finished} admitted and "
            f"finished, {len(failed)} failed; {len(refusals)} refused in {middle:.0f} ms (median), "
            f"{high:.0f} ms (99%), {worst:.0f} ms (most)"
        )
        print(
            "Cancellation: {} of 1000 steps computed, {} after the orchestrator let go".format(*cancellation(cluster))
        )


def _memory() -> None:
    with Cluster(1) as cluster:
        print(
            "\n| MB after requests | "
            + " | ".join(each.name.title() for each in cluster.replicas)
            + " |\n"
            + "|---" * 4
            + "|"
        )
        for mark, sizes in memory(cluster, [100, 500, 1000, 1500, 2000]).items():
            print(f"| {mark} | " + " | ".join(f"{own:.0f} ({resident:.0f})" for own, resident in sizes) + " |")


def _largest() -> None:
    with Cluster(1) as cluster, PhysDiffClient(cluster.target("orchestrator"), credentials=Credentials()) as client:
        motion = client.generate("a person stands still", seconds=900, seed=0, preset="fast")
        assert motion.report
        print(f"Largest call: {motion.frames} frames, projected at steps {motion.report.projected_steps}")


def main() -> None:
    parts = {"faults": _faults, "load": _load, "largest": _largest, "memory": _memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name, part in parts.items():
        if only in (None, name):
            part()


if __name__ == "__main__":
    main()

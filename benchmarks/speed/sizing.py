"""What a second of motion costs each service, and the replicas that a load needs. It reads /proc, so needs Linux."""

import argparse
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.speed.long_clip import peak_mb
from benchmarks.speed.stand_ins import fresh
from physdiff_client import PhysDiffClient
from physdiff_client.local import LocalServices

SERVICES = "orchestrator", "diffusion", "physics"
_MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes" / "base"
_CLIP_S, _CLIPS_AN_HOUR = 5.0, (10_000, 100_000)
_BURST_S = 10.0


@dataclass
class Replica:
    cpus: float
    memory_mb: float
    target: float  # the share of its CPUs in use at which the autoscaler adds another
    fewest: int
    most: int

    @classmethod
    def of(cls, service: str) -> "Replica":
        specs = {
            each["kind"]: each["spec"] for each in yaml.safe_load_all((_MANIFESTS / f"{service}.yaml").read_text())
        }
        resources = specs["Deployment"]["template"]["spec"]["containers"][0]["resources"]
        scaler = specs["HorizontalPodAutoscaler"]
        return cls(
            float(resources["requests"]["cpu"]),
            float(resources["limits"]["memory"].removesuffix("Gi")) * 1024,
            scaler["metrics"][0]["resource"]["target"]["averageUtilization"] / 100,
            scaler["minReplicas"],
            scaler["maxReplicas"],
        )

    def needed(self, busy_cpus: float) -> int:
        return max(self.fewest, math.ceil(busy_cpus / (self.cpus * self.target)))


@dataclass
class Cost:
    idle_mb: float
    cpu_s: float  # for each second of motion
    mb: float  # for each second of motion in progress


def cpu_seconds(pid: int) -> float:
    """Of all its threads, in the program and in the kernel."""
    user, kernel = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(kernel)) / os.sysconf("SC_CLK_TCK")


def _caller(client: PhysDiffClient, work: str, seconds: float) -> Callable[[int], object]:
    if work == "project":
        takes = client.generate_many([fresh()[0] for _ in range(5)], seconds=seconds, seed=0, schedule="none")
        return lambda index: client.project(takes[index % len(takes)])
    return lambda index: client.generate(fresh()[0], seconds=seconds, seed=index, preset=work)


def measure(work: str, duration: float, burst: int) -> dict[str, Cost]:
    """In new processes, since those that have worked keep memory that they no longer use."""
    services = LocalServices(device="cpu")
    pids = services.pids
    with PhysDiffClient(services.addresses["orchestrator"]) as client:
        alone, together = _caller(client, work, _CLIP_S), _caller(client, work, _BURST_S)
        alone(0)
        idle = {name: peak_mb(pid) for name, pid in pids.items()}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        calls, end = 0, time.monotonic() + duration
        while time.monotonic() < end:
            alone(calls := calls + 1)
        cpu = {name: (cpu_seconds(pid) - before[name]) / (calls * _CLIP_S) for name, pid in pids.items()}
        with ThreadPoolExecutor(burst) as pool:
            list(pool.map(together, range(burst)))
        mb = {name: (peak_mb(pid) - idle[name]) / (burst * _BURST_S) for name, pid in pids.items()}
    services.stop()
    return {name: Cost(idle[name], cpu[name], mb[name]) for name in SERVICES}


def _table(heading: list[object], rows: list[list[object]]) -> None:
    first, *others = ("| " + " | ".join(map(str, row)) + " |" for row in (heading, *rows))
    print(first, "|---" * len(heading) + "|", *others, "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=12, help="seconds of each kind of call, one at a time")
    parser.add_argument("--burst", type=int, default=32, help="calls at once, for the memory")
    options = parser.parse_args()
    costs = {work: measure(work, options.duration, options.burst) for work in ("balanced", "quality", "project")}
    replicas, titles = {name: Replica.of(name) for name in SERVICES}, [name.title() for name in SERVICES]

    rows: list[list[object]] = []
    for name, each in replicas.items():
        sizes = f"{each.memory_mb:.0f}", f"{costs['quality'][name].idle_mb:.0f}"
        rows.append([name.title(), f"{each.cpus:g}", f"{each.target:.0%}", f"{each.fewest} to {each.most}", *sizes])
    _table(["Service", "CPUs", "Target", "Replicas", "Memory limit, MB", "Idle, MB"], rows)

    rows = []
    for work, cost in costs.items():
        rows.append([f"`{work}`, CPU s", *(f"{cost[name].cpu_s:.4f}" for name in SERVICES)])
        rows.append([f"`{work}`, MB", *(f"{cost[name].mb:.2f}" for name in SERVICES)])
    _table(["For a second of motion", *titles], rows)

    rows = []
    for work, cost in costs.items():
        for clips in _CLIPS_AN_HOUR:
            needed = (replicas[name].needed(clips * _CLIP_S / 3600 * cost[name].cpu_s) for name in SERVICES)
            rows.append([f"`{work}`", f"{clips:,}", *needed])
    _table(["Replicas for", f"{_CLIP_S:g} s clips an hour", *titles], rows)


if __name__ == "__main__":
    main()

"""Times each interface beside a stand-in for MDM's sampling, which has no physics. Run it on an idle machine."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import grpc
import torch

from physdiff.serving.options import for_channel
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client import Motion, PhysDiffClient

PROMPTS = ("a person walks forward", "a person runs", "a person is boxing", "a person jumps", "a person dances")


def timed(work: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


@torch.inference_mode()
def baseline() -> list[float]:
    """100 passes (50 steps, with guidance) of a stock transformer of MDM's size over 197 tokens."""
    layer = torch.nn.TransformerEncoderLayer(512, 4, 1024, activation="gelu")
    network, tokens = torch.nn.TransformerEncoder(layer, 8, enable_nested_tensor=False).eval(), torch.randn(197, 1, 512)
    network(tokens)
    return timed(lambda: [network(tokens) for _ in range(100)], 3)


def physdiff(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "physdiff_client", *map(str, arguments)], check=True, capture_output=True)


def main() -> None:
    print("| What | Median, s | Range | Of the baseline |\n|---|---|---|---|")
    reference = baseline()

    def row(name: str, times: list[float]) -> None:
        median = statistics.median(times)
        share = median / statistics.median(reference)
        print(f"| {name} | {median:.3f} | {min(times):.3f} to {max(times):.3f} | {share:.3f} |")

    row("Baseline: 9.8 s, no physics", reference)
    prompts, seeds = itertools.cycle(PROMPTS), itertools.count()  # no two calls are the same
    with PhysDiffClient.local() as client, tempfile.TemporaryDirectory() as scratch:

        def generate(seconds: float, schedule: str | None = None) -> Motion:
            return client.generate(next(prompts), seconds=seconds, seed=next(seeds), schedule=schedule)

        generate(9.8)
        for seconds, repeats in (9.8, 15), (2, 10), (100, 5):
            row(f"SDK `generate`, {seconds} s", timed(partial(generate, seconds), repeats))
        row("SDK `generate`, 9.8 s, schedule `none`", timed(partial(generate, 9.8, "none"), 10))
        row(
            "SDK `generate_many`, 30 of 9.8 s", timed(lambda: client.generate_many(PROMPTS * 6, seconds=9.8, seed=0), 1)
        )
        with grpc.insecure_channel(client.target, for_channel(client.target)) as channel:
            call = OrchestratorServiceStub(channel).Generate
            row(
                "gRPC `Generate`, 9.8 s",
                timed(lambda: call(GenerateRequest(prompt=next(prompts), seconds=9.8, seed=next(seeds))), 10),
            )

        folder = Path(scratch)
        for seconds in 10, 100:
            walk = client.generate(PROMPTS[0], seconds=seconds, seed=0, schedule="none")
            row(f"SDK `project`, {seconds} s", timed(partial(client.project, walk), 5))
            for path in folder / f"{seconds}.npz", folder / f"{seconds}.bvh":
                row(f"Write {path.suffix}, {seconds} s", timed(partial(walk.save, path), 3))
                row(f"Read {path.suffix}, {seconds} s", timed(partial(Motion.load, path), 3))
        row("Write .gif, 10 s", timed(partial(Motion.load(folder / "10.npz").save, folder / "10.gif"), 3))
        command = "generate", PROMPTS[0], "--seconds=9.8", "--seed=0", "-o", folder / "out.bvh"
        row("`physdiff generate --server`, 9.8 s", timed(partial(physdiff, *command, "--server", client.target), 3))
        row("`physdiff generate`, 9.8 s, starting its services", timed(partial(physdiff, *command), 3))
        row(
            "`physdiff project`, 10 s, starting its services",
            timed(partial(physdiff, "project", folder / "10.bvh", "-o", folder / "out.bvh"), 3),
        )
        row("`physdiff --help`", timed(partial(physdiff, "--help"), 3))


if __name__ == "__main__":
    main()

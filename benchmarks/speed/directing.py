"""What directing a shot costs, beside an undirected one of the same length. Run it on an idle machine."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.stand_ins import PROMPTS, fresh, physdiff, timed
from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client import PhysDiffClient, Target
from physdiff_client.sdk import requests

_LENGTHS = (10, 60, 600)


def ways(client: PhysDiffClient, stub: OrchestratorServiceStub, seconds: int, folder: Path) -> dict[str, Callable]:
    walk, along = "a person walks", np.arange(1, seconds + 1) * 1.2
    path = np.column_stack([2 * np.sin(along / 4), along])
    np.savetxt(folder / "path.csv", path, "%.3f", ",", header="x,z", comments="")
    targets = [Target("right_hand", (-0.2, 1.3, 0.4), at) for at in range(2, seconds, 5)]
    timeline = [(PROMPTS[n % len(PROMPTS)], 5) for n in range(seconds // 5)]
    clip, middle = client.generate(walk, seconds=seconds, seed=0, preset="fast"), seconds / 2
    clip.save(folder / "clip.npz")
    command = "--server", client.target, "-o", folder / "out.npz"
    return {
        "One prompt, undirected": lambda: client.generate(walk, seconds=seconds, seed=fresh()[1]),
        "A timeline, with a prompt every 5 s": lambda: client.generate(timeline, seed=fresh()[1]),
        "A path": lambda: client.generate(walk, path=path, seconds=seconds, seed=fresh()[1]),
        "A path, over gRPC": lambda: stub.Generate(requests.generate(walk, path=path, seconds=seconds)),
        "A path, by `physdiff generate --server`": lambda: physdiff(
            "generate", walk, "--path", folder / "path.csv", "--seconds", seconds, *command
        ),
        "A loop": lambda: client.generate(walk, seconds=seconds, loop=True, seed=fresh()[1]),
        "A loop, with a speed and a direction": lambda: client.generate(
            walk, seconds=seconds, loop=True, speed=1, direction=90, seed=fresh()[1]
        ),
        "A hand's target every 5 s": lambda: client.generate(
            "a person talks", seconds=seconds, targets=targets, seed=fresh()[1]
        ),
        "The upper body": lambda: client.regenerate(clip, "a person waves", upper_body=True),
        "Regenerating 3 s": lambda: client.regenerate(clip, walk, during=(middle, middle + 3)),
        "The same, by `physdiff regenerate --server`": lambda: physdiff(
            "regenerate", folder / "clip.npz", walk, "--during", middle, middle + 3, *command
        ),
    }


def main() -> None:
    with (
        PhysDiffClient.local() as client,
        open_channel(client.target, Credentials()) as channel,
        tempfile.TemporaryDirectory() as scratch,
    ):
        at = partial(ways, client, OrchestratorServiceStub(channel), folder=Path(scratch))
        columns = [{name: timed(way, 3 if s < 600 else 1) for name, way in at(s).items()} for s in _LENGTHS]
    print("| Seconds | " + " | ".join(f"{seconds} s of motion" for seconds in _LENGTHS) + " |\n" + "|---" * 4 + "|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(f"{each[name]:.2f}" for each in columns) + " |")


if __name__ == "__main__":
    main()

"""Every way in, and every file format, on short and long motions, alone and many at once. Run it on an idle machine."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.stand_ins import PROMPTS, baseline, fresh, physdiff, timed
from physdiff.formats import MAX_GIF_SECONDS, humanml3d
from physdiff.motion import quaternion as quat
from physdiff.serving.channels import open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1.orchestrator_pb2 import GenerateRequest
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client import Motion, PhysDiffClient

_LENGTHS, _COUNTS = (2, 10, 100), (1, 8)
_MOST_S = 100  # of motion in one cell


def at_once(call: Callable[[float], object], seconds: float, count: int) -> None:
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(call, [seconds] * count))


def calls(client: PhysDiffClient, stub: OrchestratorServiceStub, motions: dict[int, Motion], folder: Path) -> None:
    def batch(seconds: float, count: int) -> None:
        prompts, seeds = zip(*(fresh() for _ in range(count)), strict=True)
        client.generate_many(prompts, seconds=seconds, seed=seeds[0])

    def raw(seconds: float) -> None:
        prompt, seed = fresh()
        stub.Generate(GenerateRequest(prompt=prompt, seconds=seconds, seed=seed))

    def command(*options: str, seconds: float) -> None:
        prompt, seed = fresh()
        physdiff("generate", prompt, f"--seconds={seconds}", f"--seed={seed}", "-o", folder / f"{seed}.bvh", *options)

    ways: dict[str, Callable[[float, int], None]] = {
        "SDK `generate_many`": batch,
        "gRPC `Generate`": partial(at_once, raw),
        "`physdiff generate --server`": partial(at_once, lambda s: command("--server", client.target, seconds=s)),
        "SDK `project`": partial(at_once, lambda s: client.project(motions[int(s)])),
    }
    for name, way in ways.items():
        for count in _COUNTS:
            cells = (
                f"{timed(partial(way, seconds, count), 5 if seconds * count <= 10 else 1):.2f}"
                if seconds * count <= _MOST_S
                else ""
                for seconds in _LENGTHS
            )
            print(f"| {name}, {count} at once | {' | '.join(cells)} |", flush=True)
    cells = (f"{timed(partial(command, seconds=seconds), 3):.2f}" for seconds in _LENGTHS)
    print(f"| `physdiff generate`, starting its services | {' | '.join(cells)} |")


def files(motion: Motion, folder: Path) -> dict[str, float]:
    times = {
        f"Write {kind}": timed(partial(motion.save, folder / f"ours{kind}"), 3)
        for kind in (".npz", ".bvh", ".glb", ".gif")
        if kind != ".gif" or motion.seconds <= MAX_GIF_SECONDS
    }
    slow = motion.resample(humanml3d.FPS)
    np.savez(
        folder / "amass.npz", poses=quat.to_rotvec(motion.rotations), trans=motion.root, mocap_frame_rate=motion.fps
    )
    np.save(folder / "joints.npy", motion.joints)
    np.save(folder / "features.npy", humanml3d.from_joints(slow.joints))
    results = {"motion": slow.joints.transpose(1, 2, 0)[None], "text": ["walk"], "lengths": np.array([slow.frames])}
    np.save(folder / "results.npy", np.array(results))
    for name, file, fps in (
        (".npz", "ours.npz", None),
        (".bvh", "ours.bvh", None),
        (".glb", "ours.glb", None),
        ("AMASS", "amass.npz", None),
        ("joints", "joints.npy", motion.fps),
        ("HumanML3D features", "features.npy", None),
        ("MDM's results", "results.npy", None),
    ):
        times[f"Read {name}"] = timed(partial(Motion.load, folder / file, fps=fps), 3)
    return times


def main() -> None:
    header = " | ".join(f"{seconds} s of motion" for seconds in _LENGTHS) + " |\n" + "|---" * 4 + "|"
    print(f"| Seconds | {header}\n| Baseline, with no physics | | {baseline():.2f} | |")
    with (
        PhysDiffClient.local() as client,
        open_channel(client.target, Credentials()) as channel,
        tempfile.TemporaryDirectory() as scratch,
    ):
        motions = {s: client.generate(PROMPTS[0], seconds=s, seed=0, schedule="none") for s in _LENGTHS}
        calls(client, OrchestratorServiceStub(channel), motions, Path(scratch))
        columns = [files(motion, Path(scratch)) for motion in motions.values()]
    print(f"\n| Milliseconds | {header}")
    for name in columns[0]:
        print(
            f"| {name} | " + " | ".join(f"{1000 * each[name]:.1f}" if name in each else "" for each in columns) + " |"
        )


if __name__ == "__main__":
    main()

"""The Warp engine beside the CPU's: samples per second in training, and the time to project a batch."""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.stand_ins import timed
from physdiff.motion.clip import Motion
from physdiff_physics import backends, devices, policy
from physdiff_physics.backends import Backend
from physdiff_physics.projection import Job, project
from physdiff_physics.training import library, ppo
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

_WALK = Path(__file__).parents[2] / "tests/stored/walk-format-1.npz"
_BODIES = 16


def _seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after a first run that compiles. Both kinds of work end by waiting for the device."""
    work()
    return timed(work, repeats)


def _sampling(references: library.Library, worlds: int, device: str, backend: Backend) -> Callable[[], object]:
    """The trainer's collection of one iteration's samples, with the shipped policy, and without the update."""
    network = ActorCritic().to(device)
    network.load_weights(policy.SHIPPED)
    environment = Environment(references, worlds // GROUP, 0, backend)
    return partial(ppo.collect, environment, network, Mirror(device), 0.1)


def report(
    device: str = "cuda",
    worlds: Sequence[int] = (256, 1024, 4096, 16384),
    batches: Sequence[int] = (1, 8, 64, 512),
    repeats: int = 3,
) -> None:
    """Print both tables. `device` is Warp's and the network's; each of `worlds` is a multiple of 8."""
    walk, threads = Motion.load(_WALK), os.cpu_count() or 1
    references = library.build([walk] * _BODIES, _BODIES, seed=0)
    print(f"| Worlds | Warp on {device}, samples/s | MuJoCo on {threads} threads, samples/s |\n|---|---|---|")
    for count in worlds:
        both = backends.warp(device, capacity=count), backends.mujoco(threads)
        works = (_sampling(references, count, device, backend) for backend in both)
        warp, cpu = (count * ppo.HORIZON / _seconds(work, repeats) for work in works)
        print(f"| {count} | {warp:,.0f} | {cpu:,.0f} |", flush=True)

    actor, job = policy.Policy(), Job(walk)
    both = backends.warp(device), backends.DEFAULT
    print(f"\n| Motions of {walk.seconds:g} s | Warp on {device}, ms | MuJoCo on {threads} threads, ms | Apart, mm |")
    print("|---" * 4 + "|")
    for count in batches:
        projections = [partial(project, actor, [job] * count, threads, backend) for backend in both]
        warp, cpu = (1000 * _seconds(work, repeats) for work in projections)
        ours, theirs = (np.array([each.joints for each in work() if isinstance(each, Motion)]) for work in projections)
        apart = 1000 * np.linalg.norm(ours - theirs, axis=-1).mean()
        print(f"| {count} | {warp:.0f} | {cpu:.0f} | {apart:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu: Warp's own, at a tiny size")
    if parser.parse_args().device == "cpu":
        report("cpu", worlds=(16,), batches=(1, 8), repeats=1)
    elif reason := devices.why_not_gpu("cuda", 1, 1):
        parser.error(f"--device: {reason}")
    else:
        report()


if __name__ == "__main__":
    main()

"""The Warp engine beside the CPU's: samples per second in training, and projections per second with their statuses."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.quality.tracking import level_pieces
from benchmarks.speed.stand_ins import timed
from physdiff.errors import CannotFollowError
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.serving import cpus
from physdiff.serving.turns import finish
from physdiff.training import corpus
from physdiff_physics import backends, devices, policy, projection
from physdiff_physics.backends import Backend
from physdiff_physics.job import Job
from physdiff_physics.training import library, ppo
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.learner import Learner

_WALK = Path(__file__).parents[2] / "tests/stored/walk-format-1.npz"
_WORLDS, _BATCHES = (512, 2048, 8192), (16, 64, 256, 1024)
_BODIES = 16
_STAGE = Box((0, 0.15, 0), (100, 0.3, 100))  # under a quarter of the training clips, as stairs and seats would be
_LONG_S = 7  # the corpus's pieces that are projected last from this to 10 s
_DISTINCT = 64  # of those pieces, which a larger batch repeats


def _training(references: library.Library, worlds: int, device: str, backend: Backend) -> Callable[[], object]:
    """One iteration of the trainer from the shipped policy: collecting samples, and the update."""
    learner = Learner(device)
    learner.network.load_weights(policy.SHIPPED)
    environment = Environment(references, worlds // GROUP, 0, backend)
    iteration = partial(learner.improve, environment, deviation=0.1, target_kl=0.01, critic_rate=1e-4)
    iteration()  # compiles
    return iteration


def training_table(motions: Sequence[Motion], device: str, worlds: Sequence[int], repeats: int) -> None:
    threads, clips = cpus.available(), list(islice(cycle(motions), 4 * _BODIES))
    clips[:_BODIES] = [replace(each.moved((0, _STAGE.size_m[1], 0)), scene=(_STAGE,)) for each in clips[:_BODIES]]
    references = library.build(clips, _BODIES, seed=0)
    print(f"| Worlds | Warp on {device}, samples/s | MuJoCo on {threads} threads, samples/s |\n|---|---|---|")
    for count in worlds:
        both = backends.warp(device, capacity=count), backends.mujoco(threads)
        iterations = (_training(references, count, device, backend) for backend in both)
        warp, cpu = (count * ppo.HORIZON / timed(iteration, repeats) for iteration in iterations)
        print(f"| {count} | {warp:,.0f} | {cpu:,.0f} |", flush=True)


def _simulate(actor: policy.Policy, jobs: Sequence[Job], backend: Backend) -> None:
    finish(projection.following(actor, jobs, cpus.available(), backend))


def simulating_table(motions: Sequence[Motion], device: str, batches: Sequence[int]) -> None:
    """One pass over each motion, which is all of a projection that the GPU does. It shows where the GPU wins."""
    actor, both = policy.Policy(), (backends.warp(device), backends.DEFAULT)
    drafts, blink = [Job(motion, draft=True) for motion in motions], Job(motions[0].cut(0, 3), draft=True)
    print(
        f"| Motions of {np.mean([each.seconds for each in motions]):.1f} s | Warp on {device}, passes/s"
        f" | MuJoCo on {cpus.available()} threads, passes/s |\n|---|---|---|"
    )
    for count in batches:
        rates = []
        for backend in both:
            _simulate(actor, [blink] * count, backend)  # compiles, and captures the step
            rates.append(count / timed(partial(_simulate, actor, list(islice(cycle(drafts), count)), backend), 1))
        print(f"| {count} | {rates[0]:,.1f} | {rates[1]:,.1f} |", flush=True)


def _status(result: Motion | CannotFollowError) -> str:
    return result.report.status if isinstance(result, Motion) and result.report else "failed"


def projection_table(motions: Sequence[Motion], device: str) -> None:
    """Whole projections: preparing, the search where a body slips, and reporting are on the CPU in both."""
    actor, threads, results, rates = policy.Policy(), cpus.available(), [], []
    for backend in backends.warp(device), backends.DEFAULT:
        projection.project(actor, [Job(motions[0].cut(0, 3))] * len(motions), threads, backend)
        began = time.perf_counter()
        results.append(projection.project(actor, projection.make_jobs(motions, False, threads), threads, backend))
        rates.append(len(motions) / (time.perf_counter() - began))
    pairs = list(zip(*results, strict=True))
    same = np.mean([_status(ours) == _status(theirs) for ours, theirs in pairs])
    apart_mm = [
        1000 * np.linalg.norm(ours.joints - theirs.joints, axis=-1).mean()
        for ours, theirs in pairs
        if isinstance(ours, Motion) and isinstance(theirs, Motion)
    ]
    print("| Motions | Warp, projections/s | MuJoCo, projections/s | Same status | Apart, median mm |")
    print(
        "|---" * 5 + f"|\n| {len(motions)} | {rates[0]:.1f} | {rates[1]:.1f} | {same:.1%} | {np.median(apart_mm):.3f} |"
    )


def report(
    device: str = "cuda",
    worlds: Sequence[int] = _WORLDS,
    batches: Sequence[int] = _BATCHES,
    repeats: int = 3,
    folder: Path | None = None,
) -> None:
    """Print the tables, for a corpus's unseen clips or else for one walk. `device` is Warp's and the network's."""
    motions = [Motion.load(_WALK)]
    if folder:
        pieces = level_pieces([entry for entry in corpus.entries(folder) if entry.is_test])
        motions = list(islice((piece for piece in pieces if piece.seconds > _LONG_S), _DISTINCT))
    if worlds:
        training_table(motions, device, worlds, repeats)
        print()
    if batches:
        simulating_table(motions, device, batches)
        print()
        projection_table(motions, device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu: Warp's own, which is slow")
    parser.add_argument("--corpus", type=Path, help="motion files, listed in clips.csv; default: one short walk")
    parser.add_argument("--worlds", type=int, nargs="*", default=_WORLDS, help=f"multiples of {GROUP}")
    parser.add_argument("--batches", type=int, nargs="*", default=_BATCHES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if options.device == "cuda" and (reason := devices.why_not_gpu("cuda", 1, 1)):
        parser.error(f"--device: {reason}")
    report(options.device, options.worlds, options.batches, options.repeats, options.corpus)


if __name__ == "__main__":
    main()

"""What a projection costs beside the engine's bare stepping: the same engine and threads, replaying its controls."""

import argparse
import os
import time
from collections.abc import Callable

import numpy as np

from physdiff import limits
from physdiff_client import Motion, PhysDiffClient
from physdiff_physics import backends
from physdiff_physics.body import MOTORS, NQ
from physdiff_physics.engines.mujoco import MujocoEngine
from physdiff_physics.policy import Policy
from physdiff_physics.projection import Job, make_jobs, project

_SECONDS = 9.8
_DOINGS = (
    "walks forward",
    "walks in a circle",
    "waves",
    "is boxing",
    "runs",
    "stands still",
    "walks backwards",
    "stretches",
)


class Recorder(MujocoEngine):
    """Projects one motion. Keeps the state that it started from, and each step's controls."""

    def __init__(self, policy: Policy, job: Job) -> None:
        super().__init__([job.body], threads=1)
        self.controls: list[np.ndarray] = []
        project(policy, [job], backend=backends.DEFAULT._replace(make_engine=lambda *_: self))

    def step(self) -> None:
        if not self.controls:
            self.start = np.append(self.qpos, self.qvel)
        self.controls.append(np.append(self.targets, self.wrench))
        super().step()


def bare_stepping(policy: Policy, jobs: list[Job], threads: int) -> Callable[[], None]:
    recorded = [Recorder(policy, job) for job in jobs]
    engine = MujocoEngine([job.body for job in jobs], threads=threads)
    qpos, qvel = np.split(np.array([each.start for each in recorded]), [NQ], axis=1)
    by_step = np.stack([each.controls for each in recorded], axis=1)
    controls = [(step[:, :MOTORS], step[:, MOTORS:]) for step in by_step]

    def replay() -> None:
        engine.qpos[:], engine.qvel[:], engine.warm_start[:] = qpos, qvel, 0
        for targets, wrench in controls:
            engine.targets[:], engine.wrench[:] = targets, wrench
            engine.step()

    replay()
    assert np.array_equal(engine.qpos, [each.qpos[0] for each in recorded]), "the replay is another motion"
    return replay


def measure(policy: Policy, motions: list[Motion], draft: bool, threads: int, repeats: int) -> str:
    """A row of the table. The two take turns, and each figure is a median."""

    def whole() -> None:
        fresh = [Motion(each.root, each.rotations, each.fps, each.offsets) for each in motions]  # nothing cached
        project(policy, make_jobs(fresh, draft, threads), threads)

    works = bare_stepping(policy, make_jobs(motions, draft, threads), threads), whole
    times = np.empty((repeats, 2, 2))
    for repeat, n in np.ndindex(repeats, 2):
        start = time.perf_counter(), time.process_time()
        works[n]()
        times[repeat, n] = np.subtract((time.perf_counter(), time.process_time()), start)
    cells = [f"{bare:.1f} | {full:.1f} | {full / bare:.2f}" for bare, full in 1000 * np.median(times, axis=0).T]
    return f"| {len(motions)} | {'draft' if draft else 'final'} | " + " | ".join(cells) + " |"


def ordinary_clips(policy: Policy) -> list[Motion]:
    """Everyday motions from the denoiser alone, less those that a final projection has to rewind."""
    with PhysDiffClient.local() as client:
        clips = client.generate_many(
            [f"a person {does}" for does in _DOINGS * 2], seconds=_SECONDS, seed=0, schedule="none"
        )
    kept = [clip for clip in clips if len(Recorder(policy, Job(clip)).controls) == clip.frames - 1]
    print(f"{len(kept)} of {len(clips)} clips of {_SECONDS} s take one rollout, and fill the batches in turn.\n")
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options, policy = parser.parse_args(), Policy()
    clips = ordinary_clips(policy)
    print("| Motions | Kind | Bare, ms | Projection, ms | Ratio | Bare, CPU ms | Projection, CPU ms | Ratio |")
    print("|---" * 8 + "|")
    for count, repeats in (1, 41), (limits.MAX_BATCH, 5):
        for draft in False, True:
            motions = [clips[n % len(clips)] for n in range(count)]
            print(measure(policy, motions, draft, options.threads, repeats), flush=True)


if __name__ == "__main__":
    main()

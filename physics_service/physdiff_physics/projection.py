"""The paper's P: a motion goes in, and a simulated body's imitation of it comes out."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from physdiff.motion.clip import Motion
from physdiff.serving.turns import Sliced, finish
from physdiff_physics import backends
from physdiff_physics.backends import Backend
from physdiff_physics.job import Job
from physdiff_physics.keeping import Keeping
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Hold
from physdiff_physics.results import LostError, result_of
from physdiff_physics.rollout import Rollout, rolling_out

Item = TypeVar("Item")
Result = TypeVar("Result")

_SLICE_S = 0.015  # about what a short clip takes, which is the longest that one should wait for a long clip


def make_jobs(
    motions: Sequence[Motion],
    draft: bool,
    threads: int,
    holds: Mapping[int, Sequence[Hold]] | None = None,
    find_scenes: Collection[int] = (),
    keeping: Keeping | None = None,
) -> list[Job]:
    """Return a job for each motion, made on `threads`. `holds` and `find_scenes` go by the motion's index."""
    holds_of = holds or {}

    def make(index: int) -> Job:
        return Job(motions[index], draft, holds_of.get(index, ()), index in find_scenes, keeping)

    return _map_on_threads(make, range(len(motions)), threads)


def project(
    policy: Policy, jobs: Sequence[Job], threads: int = 1, backend: Backend = backends.DEFAULT
) -> list[Motion | LostError]:
    """Return each job's simulated motion, with its input's bones, frame rate and frame count, or why there is none.

    Drafts (see `rolling_out`) come with no report.
    """
    return make_results(jobs, finish(following(policy, jobs, threads, backend)), threads)


def following(policy: Policy, jobs: Sequence[Job], threads: int, backend: Backend) -> Sliced[list[Rollout]]:
    """Return each job's rollout. It pauses every `_SLICE_S`, which changes no result."""
    rollouts: dict[Job, Rollout] = {}

    def follow(share: list[Job]) -> Sliced[None]:
        bodies = [job.body for job in share]
        references = [job.reference for job in share]
        drafts = [job.draft for job in share]
        followed = yield from rolling_out(policy, bodies, references, drafts, backend)
        rollouts.update(zip(share, followed, strict=True))

    # Each thread steps its own share, and waits for the others only at a pause. Dealing by length evens them.
    parts = min(threads, len(jobs)) if backend.concurrent else 1
    longest_first = sorted(jobs, key=lambda job: len(job.reference.states), reverse=True)
    shares = [follow(longest_first[part::parts]) for part in range(parts)]
    with ThreadPoolExecutor(parts) as pool:
        on_threads = pool.map if parts > 1 else map
        while True:
            list(on_threads(partial(_advance, until=time.perf_counter() + _SLICE_S), shares))
            if all(job in rollouts for job in jobs):
                return [rollouts[job] for job in jobs]
            yield


def _advance(computation: Sliced[None], until: float) -> None:
    for _ in computation:
        if time.perf_counter() >= until:
            return


def make_results(jobs: Sequence[Job], rollouts: Sequence[Rollout], threads: int) -> list[Motion | LostError]:
    """Return each job's rollout as `project` does, made on `threads`."""
    return _map_on_threads(lambda index: result_of(jobs[index], rollouts[index]), range(len(jobs)), threads)


def _map_on_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))

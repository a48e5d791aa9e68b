"""The paper's P: a motion goes in, and a simulated body's imitation of it comes out."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from physdiff.motion.clip import Motion
from physdiff.serving.turns import Sliced, finish
from physdiff_physics import backends
from physdiff_physics.backends import Backend
from physdiff_physics.closing import closing
from physdiff_physics.job import Job
from physdiff_physics.keeping import Keeping
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Hold
from physdiff_physics.results import LostError, result_of
from physdiff_physics.retrying import retrying
from physdiff_physics.rollout import FOLLOWING, Rollout, rolling_out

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
    searches: bool = True,
) -> list[Job]:
    """Return a job for each motion, made on `threads`. `holds` and `find_scenes` go by the motion's index."""
    holds_of = holds or {}

    def make(index: int) -> Job:
        return Job(motions[index], draft, holds_of.get(index, ()), index in find_scenes, keeping, searches)

    return _map_on_threads(make, range(len(motions)), threads)


def project(
    policy: Policy, jobs: Sequence[Job], threads: int = 1, backend: Backend = backends.DEFAULT
) -> list[Motion | LostError]:
    """Return each job's simulated motion, with its input's bones, frame rate and frame count, or why there is none.

    Drafts have one try with generous help, and come with no report.
    """
    return make_results(jobs, finish(following(policy, jobs, threads, backend)), threads)


def following(policy: Policy, jobs: Sequence[Job], threads: int, backend: Backend) -> Sliced[list[Rollout]]:
    """Return each job's rollout."""
    rollouts = yield from first_tries(policy, jobs, threads, backend)
    return (yield from further_tries(policy, jobs, rollouts, threads, backend.retries_on or backend))


def first_tries(policy: Policy, jobs: Sequence[Job], threads: int, backend: Backend) -> Sliced[list[Rollout]]:
    """Return each job's rollout up to its first trouble. Each thread steps a share of them together."""
    rollouts: dict[int, Rollout] = {}

    def follow(share: list[int]) -> Sliced[None]:
        tried = yield from rolling_out(policy, [jobs[n] for n in share], backend)
        rollouts.update(zip(share, tried, strict=True))

    parts, order = min(threads, len(jobs)) if backend.concurrent else 1, _longest_first(jobs)
    yield from _in_slices([follow(order[part::parts]) for part in range(parts)], parts)
    return [rollouts[n] for n in range(len(jobs))]


def is_final(job: Job, first_try: Rollout) -> bool:
    return job.draft or (first_try.verdict == FOLLOWING and not job.motion.loop)


def further_tries(
    policy: Policy, jobs: Sequence[Job], tried: Sequence[Rollout], threads: int, backend: Backend
) -> Sliced[list[Rollout]]:
    """Return the first tries taken to their ends. Each goes on alone, so that no result depends on its batch."""
    rollouts = list(tried)

    def follow(n: int) -> Sliced[None]:
        rollouts[n] = yield from retrying(policy, jobs[n], rollouts[n], backend)
        if jobs[n].motion.loop:
            rollouts[n] = yield from closing(policy, jobs[n], rollouts[n], backend)

    unfinished = [n for n in _longest_first(jobs) if not is_final(jobs[n], tried[n])]
    yield from _in_slices([follow(n) for n in unfinished], threads if backend.concurrent else 1)
    return rollouts


def _longest_first(jobs: Sequence[Job]) -> list[int]:
    """Return the jobs' indices in the order that evens out the threads' work."""
    return sorted(range(len(jobs)), key=lambda n: len(jobs[n].reference.states), reverse=True)


def _in_slices(computations: Sequence[Sliced[None]], threads: int) -> Sliced[None]:
    """Run computations to their ends, so many at a time. It pauses every `_SLICE_S`, which changes no result."""
    waiting = deque(computations)
    with ThreadPoolExecutor(threads) as pool:
        while waiting:
            workers = min(threads, len(waiting))
            on_threads = pool.map if workers > 1 else map
            list(on_threads(partial(_work, waiting), [time.perf_counter() + _SLICE_S] * workers))
            if waiting:
                yield


def _work(waiting: deque[Sliced[None]], until: float) -> None:
    """Take computations from the queue, which other threads share. One that is not done goes back to its head."""
    while True:
        try:
            computation = waiting.popleft()
        except IndexError:
            return
        for _ in computation:
            if time.perf_counter() >= until:
                waiting.appendleft(computation)
                return


def make_results(jobs: Sequence[Job], rollouts: Sequence[Rollout], threads: int) -> list[Motion | LostError]:
    """Return each job's rollout as `project` does, made on `threads`."""
    return _map_on_threads(lambda index: result_of(jobs[index], rollouts[index]), range(len(jobs)), threads)


def _map_on_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))

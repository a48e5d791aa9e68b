"""The paper's P: a motion goes in, and a simulated body's imitation of it comes out."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion.clip import Motion
from physdiff.motion.floor import regrounded_ranges
from physdiff.motion.metrics import errors_on_surface
from physdiff.motion.report import PhysicalErrors, Report, Residual, Status
from physdiff.motion.signal import interpolate_straight, time_ranges
from physdiff.motion.surface import GRAVITY, sole_depth
from physdiff.serving import blocks
from physdiff.serving.turns import Sliced, finish
from physdiff_physics import assistance, backends, reference
from physdiff_physics.backends import Backend
from physdiff_physics.body import CONTROL_HZ, Body
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Hold
from physdiff_physics.rollout import Rollout, rolling_out

Item = TypeVar("Item")
Result = TypeVar("Result")

_SLICE_S = 0.015  # about what a short clip takes, which is the longest that one should wait for a long clip


class LostError(CannotFollowError):
    """The most help did not keep the body on its reference."""

    def __init__(self, at_seconds: float) -> None:
        super().__init__(f"the body cannot follow the motion at {at_seconds:.1f} s")
        self.at_seconds = at_seconds


@lru_cache(maxsize=64)  # a sampler sends the same bones at every step, and an engine's model is kept with its body
def _body(offsets: bytes) -> Body:
    return Body(np.frombuffer(offsets).reshape(-1, 3))


class Job:
    """A motion made ready to follow. Whatever is wrong with it is raised here, before it joins a batch."""

    def __init__(self, motion: Motion, draft: bool = False, holds: Sequence[Hold] = ()) -> None:
        self.motion = motion
        self.draft = draft
        self.body = _body(motion.offsets.tobytes())
        self.reference = reference.prepare(motion, self.body, holds)


def make_jobs(
    motions: Sequence[Motion], draft: bool, threads: int, holds: Mapping[int, Sequence[Hold]] | None = None
) -> list[Job]:
    """Return a job for each motion, made on `threads`. `holds` are keyed by the motion's index."""
    holds_of = holds or {}

    def make(index: int) -> Job:
        return Job(motions[index], draft, holds_of.get(index, ()))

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
    return _map_on_threads(lambda index: _result(jobs[index], rollouts[index]), range(len(jobs)), threads)


def _map_on_threads(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def _result(job: Job, rollout: Rollout) -> Motion | LostError:
    if rollout.lost_at is not None:
        return LostError(rollout.lost_at / CONTROL_HZ)
    simulated = reference.to_motion(rollout.states, job.reference, job.motion)
    if job.draft:
        return simulated
    control_frames = np.arange(simulated.frames) * CONTROL_HZ / simulated.fps
    forces = interpolate_straight(rollout.ground_forces, control_frames).reshape(-1, 2, 3)
    return replace(simulated, report=_report(simulated, rollout, job), ground_forces=forces)


def _report(simulated: Motion, rollout: Rollout, job: Job) -> Report:
    """Return the report. Its status goes by the residual that was used, not by the help that was on offer."""
    forces, torques = np.hsplit(rollout.wrenches[:-1], 2)  # no step leaves the last frame
    force_bw = np.linalg.norm(forces, axis=1) / (job.body.mass * GRAVITY)
    torque_nm = np.linalg.norm(torques, axis=1)
    helped = (force_bw > 0) | (torque_nm > 0)
    supported = assistance.is_support(force_bw, torque_nm, lift=forces[:, 1])
    return Report(
        status=_status(helped, supported),
        errors=_errors(simulated, rollout, job.body),
        residual=Residual(
            mean_force_bw=float(force_bw.mean()),
            peak_force_bw=float(force_bw.max()),
            mean_torque_nm=float(torque_nm.mean()),
            peak_torque_nm=float(torque_nm.max()),
        ),
        joint_error_mm=1000 * float(rollout.errors.mean()),
        helped_ranges=time_ranges(helped, CONTROL_HZ),
        supported_ranges=time_ranges(supported, CONTROL_HZ),
        regrounded_ranges=regrounded_ranges(job.reference.lowered, CONTROL_HZ),
    )


def _status(helped: np.ndarray, supported: np.ndarray) -> Status:
    if supported.any():
        return "supported"
    return "assisted" if helped.any() else "unassisted"


def _errors(simulated: Motion, rollout: Rollout, body: Body) -> PhysicalErrors:
    if simulated.fps != CONTROL_HZ:  # its frames are not the rollout's
        return blocks.physical_errors(simulated)
    lowest, _ = reference.heights(rollout.states, body, simulated.scene)
    return errors_on_surface(simulated, lowest, sole_depth(simulated.offsets))

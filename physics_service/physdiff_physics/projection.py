"""The paper's P: a motion goes in, and a simulated body's imitation of it comes out."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion.clip import Motion
from physdiff.motion.floor import regrounded_ranges
from physdiff.motion.metrics import errors_on_surface, physical_errors
from physdiff.motion.report import PhysicalErrors, Report, Residual
from physdiff.motion.signal import interpolate_straight, time_ranges
from physdiff.motion.surface import GRAVITY, sole_depth
from physdiff_physics import heights, reference
from physdiff_physics.character import CONTROL_HZ, Character
from physdiff_physics.controller.worlds import ASSISTED, HELP_CAPS, TORQUE_PER_CAP
from physdiff_physics.engine import EngineMaker
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Hold
from physdiff_physics.rollout import Rollout, roll_out

Item = TypeVar("Item")
Result = TypeVar("Result")


@lru_cache(maxsize=64)
def _character(offsets: bytes) -> Character:
    return Character(np.frombuffer(offsets).reshape(-1, 3))


class Job:
    """A motion made ready to follow. Whatever is wrong with it is raised here, before it joins a batch."""

    def __init__(self, motion: Motion, draft: bool = False, holds: Sequence[Hold] = ()) -> None:
        self.motion, self.draft = motion, draft
        self.character = _character(motion.offsets.tobytes())
        self.reference = reference.prepare(motion, self.character, holds)


def make_jobs(
    motions: Sequence[Motion], draft: bool, threads: int, holds: Mapping[int, Sequence[Hold]] | None = None
) -> list[Job]:
    """`holds` are by the motion's index."""
    return _side_by_side(lambda n: Job(motions[n], draft, (holds or {}).get(n, ())), range(len(motions)), threads)


def project(
    policy: Policy, jobs: Sequence[Job], threads: int = 1, gpu: EngineMaker | None = None
) -> list[Motion | CannotFollowError]:
    """Each result has its input's bones, frame rate and frame count. Drafts (see `roll_out`) come with no report."""

    def follow(share: list[int]) -> dict[int, Motion | CannotFollowError]:
        characters, references, drafts = zip(
            *((jobs[n].character, jobs[n].reference, jobs[n].draft) for n in share), strict=True
        )
        rollouts = roll_out(policy, characters, references, drafts, gpu)
        return {n: _result(jobs[n], rollout) for n, rollout in zip(share, rollouts, strict=True)}

    # Each thread takes its share through every stage, and never waits for another.
    parts = 1 if gpu else min(threads, len(jobs))
    order = sorted(range(len(jobs)), key=lambda n: -len(jobs[n].reference.states))
    results = ChainMap(*_side_by_side(follow, [order[part::parts] for part in range(parts)], parts))
    return [results[n] for n in range(len(jobs))]


def _side_by_side(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def _result(job: Job, rollout: Rollout) -> Motion | CannotFollowError:
    if rollout.lost_at is not None:
        return CannotFollowError(f"the body cannot follow the motion at {rollout.lost_at / CONTROL_HZ:.1f} s")
    simulated = reference.to_motion(rollout.states, job.reference, job.motion)
    if job.draft:
        return simulated
    at = np.arange(simulated.frames) * CONTROL_HZ / simulated.fps
    forces = interpolate_straight(rollout.ground_forces, at).reshape(-1, 2, 3)
    return replace(simulated, report=_report(simulated, rollout, job), ground_forces=forces)


def _report(simulated: Motion, rollout: Rollout, job: Job) -> Report:
    """The status goes by the residual that was used, not by the help that was on offer."""
    wrenches = rollout.wrenches[:-1]
    force = np.linalg.norm(wrenches[:, :3], axis=1) / (job.character.mass * GRAVITY)
    torque = np.linalg.norm(wrenches[:, 3:], axis=1)
    need = np.maximum(force, torque / TORQUE_PER_CAP)
    supported = (need > HELP_CAPS[ASSISTED] + 1e-6) | (wrenches[:, 1] > 0)  # Warp's are float32
    return Report(
        status="supported" if supported.any() else "assisted" if need.any() else "unassisted",
        errors=_errors(simulated, rollout, job.character),
        residual=Residual(float(force.mean()), float(force.max()), float(torque.mean()), float(torque.max())),
        joint_error_mm=1000 * float(rollout.errors.mean()),
        helped_ranges=time_ranges(need > 0, CONTROL_HZ),
        supported_ranges=time_ranges(supported, CONTROL_HZ),
        regrounded_ranges=regrounded_ranges(job.reference.lowered, CONTROL_HZ),
    )


def _errors(simulated: Motion, rollout: Rollout, character: Character) -> PhysicalErrors:
    if simulated.fps != CONTROL_HZ:  # its frames are not the rollout's
        return physical_errors(simulated)
    return errors_on_surface(simulated, heights.measure(rollout.states, character)[0], sole_depth(simulated.offsets))

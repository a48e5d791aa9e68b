"""The paper's P: a motion goes in, and a simulated body's imitation of it comes out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from physdiff.errors import CannotFollowError
from physdiff.motion.clip import Motion
from physdiff.motion.metrics import physical_errors
from physdiff.motion.report import Report, Residual
from physdiff.motion.signal import time_ranges
from physdiff.motion.surface import GRAVITY
from physdiff_physics import reference
from physdiff_physics.character import CONTROL_HZ, Character
from physdiff_physics.controller.worlds import ASSISTED, HELP_CAPS, TORQUE_PER_CAP
from physdiff_physics.policy import Policy
from physdiff_physics.rollout import Rollout, roll_out

_REGROUNDED_M = 0.05


@lru_cache(maxsize=64)
def _character(offsets: bytes) -> Character:
    return Character(np.frombuffer(offsets).reshape(-1, 3))


class Job:
    """A motion made ready to follow. Whatever is wrong with it is raised here, before it joins a batch."""

    def __init__(self, motion: Motion, draft: bool = False) -> None:
        self.motion, self.draft = motion, draft
        self.character = _character(motion.offsets.tobytes())
        self.reference = reference.prepare(motion)


def project(policy: Policy, jobs: Sequence[Job], threads: int = 1) -> list[Motion | CannotFollowError]:
    """Each result has its input's bones, frame rate and frame count. Drafts (see `roll_out`) come with no report."""
    characters, references, drafts = zip(*((job.character, job.reference, job.draft) for job in jobs), strict=True)
    return list(map(_result, jobs, roll_out(policy, characters, references, drafts, threads)))


def _result(job: Job, rollout: Rollout) -> Motion | CannotFollowError:
    if rollout.lost_at is not None:
        return CannotFollowError(f"the body cannot follow the motion at {rollout.lost_at / CONTROL_HZ:.1f} s")
    simulated = reference.to_motion(rollout.states, job.reference, job.motion)
    return simulated if job.draft else replace(simulated, report=_report(simulated, rollout, job))


def _report(simulated: Motion, rollout: Rollout, job: Job) -> Report:
    """The status goes by the residual that was used, not by the help that was on offer."""
    wrenches = rollout.wrenches[:-1]
    force = np.linalg.norm(wrenches[:, :3], axis=1) / (job.character.mass * GRAVITY)
    torque = np.linalg.norm(wrenches[:, 3:], axis=1)
    need = np.maximum(force, torque / TORQUE_PER_CAP)
    supported = (need > HELP_CAPS[ASSISTED] + 1e-9) | (wrenches[:, 1] > 0)
    return Report(
        status="supported" if supported.any() else "assisted" if need.any() else "unassisted",
        errors=physical_errors(simulated),
        residual=Residual(float(force.mean()), float(force.max()), float(torque.mean()), float(torque.max())),
        joint_error_mm=1000 * float(rollout.errors.mean()),
        helped_ranges=time_ranges(need > 0, CONTROL_HZ),
        supported_ranges=time_ranges(supported, CONTROL_HZ),
        regrounded_ranges=time_ranges(np.abs(job.reference.lowered) > _REGROUNDED_M, CONTROL_HZ),
    )

"""A loop whose laps differ too much to be closed is simulated again, aiming at its own best lap.

A body can follow that all but exactly, so it has fewer choices to make differently from one lap to the next.
"""

from dataclasses import replace

from physdiff.motion.clip import Motion
from physdiff.serving.turns import Sliced
from physdiff_physics import cycles, reference
from physdiff_physics.backends import Backend
from physdiff_physics.job import Job
from physdiff_physics.policy import Policy
from physdiff_physics.retrying import aiming_at
from physdiff_physics.rollout import FOLLOWING, Rollout

CLOSURE_M = 0.01  # the most that closing a loop should move a joint from the simulation
_ROUNDS = 4


def closing(policy: Policy, job: Job, rollout: Rollout, backend: Backend) -> Sliced[Rollout]:
    """Return the first of a loop's rollouts that closes well, or else the one that closes best."""
    if rollout.verdict != FOLLOWING:
        return rollout
    lap, least_m = _closed_lap(job, rollout)
    for _ in range(_ROUNDS):
        if least_m <= CLOSURE_M:
            break
        aim = reference.prepare(replace(cycles.laps(lap), scene=job.reference.scene), job.body)
        again = yield from aiming_at(aim, policy, job, backend)
        if again.verdict != FOLLOWING:
            break
        lap, closure_m = _closed_lap(job, again)
        if closure_m < least_m:
            rollout, least_m = again, closure_m
    return rollout


def _closed_lap(job: Job, rollout: Rollout) -> tuple[Motion, float]:
    simulated = reference.to_motion(rollout.log.states, job.reference, job.followed)
    lap, _, closure_m = cycles.closed_lap(simulated, job.motion)
    return lap, closure_m

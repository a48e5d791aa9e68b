"""Rolls the policy out along references, and logs it, until each body is at its end or needs another try."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff.motion.surface import GRAVITY
from physdiff.serving.turns import Sliced
from physdiff_physics import assistance, scene
from physdiff_physics.backends import Backend
from physdiff_physics.body import NQ, NV
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.controller import kinematics as kin
from physdiff_physics.controller.observation import observe
from physdiff_physics.controller.reward import score
from physdiff_physics.controller.worlds import ACTIONS, FORCE, POSITION, Worlds, reset
from physdiff_physics.job import Job
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.tracker import Tracker

# The verdicts on a body: it goes on, or is at its end; it is further off than it might be; its help is not enough.
FOLLOWING, LOOSE, SLIPPED = range(3)

_LOST_M = 2.0  # stands for the distance of a body that has fallen or diverged
_SHORT_JUMP_M = 0.1  # no tier lifts a body in flight, so by this much it may be lower than a reference that flies


class Log(NamedTuple):
    """What happened, with a row for each frame. Each tells of the step that arrived there."""

    states: np.ndarray  # (NQ + NV)
    actions: np.ndarray
    wrenches: np.ndarray  # (6) the residual
    ground_forces: np.ndarray  # (6) on the two feet
    gaps: np.ndarray  # (3) from the joints' centre to the reference's
    rewards: np.ndarray
    errors: np.ndarray  # the joints' mean distance from the reference, in metres
    furthest: np.ndarray  # the worst joint's
    drops: np.ndarray  # how far the pelvis is below the reference's, less what a flight excuses

    @classmethod
    def blank(cls, rows: int) -> "Log":
        wide = (np.zeros((rows, columns)) for columns in (NQ + NV, ACTIONS, 6, 6, 3))
        return cls(*wide, *np.zeros((4, rows)))


class Terms(NamedTuple):
    """What a body is given and held to, with a row for each frame of its reference."""

    states: np.ndarray  # that it is measured against, whichever the tracker is given to follow
    offered: np.ndarray  # the tier of assistance
    excused: np.ndarray  # of the pelvis's drop
    tolerances: np.ndarray  # of the joints' mean error; infinite where nothing is held
    within: np.ndarray  # the same, for the worst joint

    def strain(self, rows: int | slice, errors: np.ndarray, furthest: np.ndarray) -> np.ndarray:
        """Return distances as shares of what is allowed at these rows: past 1, a hold or `within` is missed."""
        mean, worst = np.fmin(errors, _LOST_M), np.fmin(furthest, _LOST_M)
        return np.maximum(mean / self.tolerances[rows], worst / self.within[rows])


class Rollout(NamedTuple):
    """One body's course. The log means nothing past `row`."""

    log: Log
    terms: Terms
    row: int = 0
    verdict: int = FOLLOWING

    @classmethod
    def at_start(cls, followed: Reference, draft: bool) -> "Rollout":
        """A draft gets generous help or more, and is held to nothing. The others start with no help."""
        rows = len(followed.states)
        log = Log.blank(rows)
        log.states[0] = followed.states[0]
        log.states[0, 1] = scene.starting_heights(followed.states[0, 1], followed.clearance[0])
        tier = assistance.GENEROUS if draft else assistance.UNASSISTED
        excused, within = followed.clearance.clip(0, _SHORT_JUMP_M), np.full(rows, float(followed.within_m))
        return cls(log, Terms(followed.states, np.full(rows, tier), excused, followed.tolerances, within))


class _Course(NamedTuple):
    """These have a row for each world."""

    shift: np.ndarray  # from its row of the reference to its row of the log
    draft: np.ndarray
    loose_m: np.ndarray  # the error at which it stops as loose; if infinite, only a slip stops it
    verdict: np.ndarray
    sensed: np.ndarray  # the engine's live `ground_forces`


class Runner:
    """A tracker whose worlds write a log, and stop at the first verdict against them."""

    def __init__(self, policy: Policy, tracker: Tracker, log: Log, terms: Terms, drafts: Sequence[bool]) -> None:
        """`log` and `terms` are shared with the caller if they are on the tracker's device."""
        self.tracker, compute, w = tracker, tracker.compute, tracker.worlds
        shift, verdict = np.zeros((2, len(drafts)), dtype=np.int64)
        course = _Course(
            shift, np.array(drafts), np.full(len(drafts), assistance.LOOSE_M), verdict, tracker.engine.ground_forces
        )
        self.log, self.terms, self.course = arrays = map_arrays(compute.put, (log, terms, course))
        self.decide = compute.actor(policy, w.running, w.observation, tracker.actions)
        self._everyone = compute.put(np.ones(len(drafts), dtype=bool))
        self._resume = compute.kernel(_resume, self._everyone, w, *arrays)
        self._end_step = compute.kernel(_end_step, w.running, w, *arrays)

    def resume(self, rows: np.ndarray) -> None:
        """Put each world at a row of the reference, as the log has it there."""
        self.tracker.worlds.row[:] = self.tracker.compute.put(rows)
        self._resume()

    def step(self) -> None:
        """Take the tracker's `actions`."""
        self.tracker.move()
        self._end_step()


def rolling_out(policy: Policy, jobs: Sequence[Job], backend: Backend) -> Sliced[list[Rollout]]:
    """Return each job's first try, all stepped together."""
    lengths = np.array([len(job.reference.states) for job in jobs])
    ends = np.cumsum(lengths)
    firsts = ends - lengths
    starts = [Rollout.at_start(job.reference, job.draft) for job in jobs]
    log = Log(*map(np.concatenate, zip(*(start.log for start in starts), strict=True)))
    terms = Terms(*map(np.concatenate, zip(*(start.terms for start in starts), strict=True)))
    tracker = Tracker([job.body for job in jobs], terms.states, backend, [job.reference.scene for job in jobs])
    tracker.worlds.last[:] = tracker.compute.put(ends - 1)

    runner = Runner(policy, tracker, log, terms, [job.draft for job in jobs])
    runner.resume(firsts)
    while np.count_nonzero(tracker.compute.get(tracker.worlds.running)):
        for _ in range(tracker.compute.steps_per_wait):
            runner.decide()
            runner.step()
        yield
    tracker.engine.check()

    results = runner.log, runner.terms, tracker.worlds.row, runner.course.verdict
    log, terms, rows, verdicts = map_arrays(tracker.compute.get, results)
    rollouts = []
    for first, end, row, verdict in zip(firsts, ends, rows, verdicts, strict=True):
        own_log, own_terms = map_arrays(itemgetter(slice(first, end)), (log, terms))
        rollouts.append(Rollout(own_log, own_terms, int(row - first), int(verdict)))
    return rollouts


@v.subroutine
def _resume(w: Worlds, i: int, log: Log, terms: Terms, course: _Course) -> None:
    at = w.row[i] + course.shift[i]
    reset(w, i, w.row[i], log.states[at])
    v.copy(log.actions[at], w.action[i])
    course.verdict[i] = FOLLOWING
    _prepare_step(w, i, terms, course)


@v.subroutine
def _end_step(w: Worlds, i: int, log: Log, terms: Terms, course: _Course) -> None:
    score(w, i)
    row, last = w.row[i], w.last[i]
    at = row + course.shift[i]
    _record(w, i, log, at, course.sensed[i])
    _measure(w, i, log, at, terms)
    lift_bw = w.wrench[i, FORCE + 1] / (w.mass[i] * GRAVITY)
    assistance.keep_lifting(terms.offered, row, last, w.tier[i], lift_bw)

    error = log.errors[at]
    if course.draft[i]:
        assistance.raise_sunken_draft(terms.offered, row, last, log.drops[at])
        course.verdict[i] = SLIPPED if error > assistance.FOLLOWED_M else FOLLOWING
    elif assistance.has_slipped(log.errors, log.drops, at, w.tier[i], row == last):
        course.verdict[i] = SLIPPED
    elif course.loose_m[i] < math.inf and (
        error > min(course.loose_m[i], terms.tolerances[row]) or log.furthest[at] > terms.within[row]
    ):
        course.verdict[i] = LOOSE
    _prepare_step(w, i, terms, course)


@v.subroutine
def _record(w: Worlds, i: int, log: Log, at: int, ground_forces: np.ndarray) -> None:
    v.copy(w.qpos[i], log.states[at, :NQ])
    v.copy(w.qvel[i], log.states[at, NQ:])
    v.copy(w.action[i], log.actions[at])
    v.copy(w.wrench[i], log.wrenches[at])
    v.copy(ground_forces, log.ground_forces[at])
    log.rewards[at] = w.reward[i]


@v.subroutine
def _measure(w: Worlds, i: int, log: Log, at: int, terms: Terms) -> None:
    """Log how far world i is from the reference itself, wherever it was aiming."""
    wanted, wanted_pose = terms.states[w.row[i]], w.pose[i]  # which the next observation fills again
    kin.compute_pose(wanted_pose, wanted, wanted[NQ:], w.offsets[i])
    total_gap, total, furthest = (0.0, 0.0, 0.0), 0.0, 0.0
    for joint in range(JOINTS):
        gap = v.sub(v.vec(wanted_pose[joint], POSITION), v.vec(w.reached[i, joint], POSITION))
        total_gap, total, furthest = v.add(total_gap, gap), total + v.length(gap), max(furthest, v.length(gap))
    v.put(log.gaps[at], 0, v.scale(total_gap, 1 / JOINTS))
    log.errors[at] = total / JOINTS if w.error[i] < math.inf else math.inf
    log.furthest[at] = furthest
    log.drops[at] = wanted[1] - w.qpos[i, 1] - terms.excused[w.row[i]]


@v.subroutine
def _prepare_step(w: Worlds, i: int, terms: Terms, course: _Course) -> None:
    """Stop world i if it has a verdict or is at its end. Otherwise offer it its help, and observe it."""
    w.running[i] = course.verdict[i] == FOLLOWING and w.row[i] < w.last[i]
    if w.running[i]:
        w.tier[i] = terms.offered[w.row[i]]
        observe(w, i)

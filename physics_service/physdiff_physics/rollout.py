"""Rolls the policy out along references, with the least help that keeps each body on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physdiff.motion.skeleton import JOINTS
from physdiff.motion.surface import GRAVITY
from physdiff.serving.turns import Sliced, finish
from physdiff_physics import assistance, scene
from physdiff_physics.backends import Backend
from physdiff_physics.body import NQ, NV, Body
from physdiff_physics.compute import vectors as v
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.controller.observation import observe
from physdiff_physics.controller.termination import advance
from physdiff_physics.controller.worlds import ACTIONS, FORCE, POSITION, Worlds, reset
from physdiff_physics.engines.interface import Engine
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.tracker import Tracker

_NOT_LOST = -1


@dataclass(frozen=True)
class Rollout:
    states: np.ndarray  # (frames, NQ + NV)
    wrenches: np.ndarray  # (frames, 6) the residual applied from each frame to the next
    ground_forces: np.ndarray  # (frames, 6) on the two feet, on arriving at each frame
    errors: np.ndarray  # (frames,) metres
    lost_at: int | None  # the frame at which the most help failed; what follows it is meaningless


class _Log(NamedTuple):
    # These have a row for each row of the reference.
    states: np.ndarray
    actions: np.ndarray
    wrenches: np.ndarray
    ground_forces: np.ndarray
    errors: np.ndarray  # the joints' mean distance from the reference
    drops: np.ndarray  # how far the pelvis is below the reference's
    tolerances: np.ndarray  # as in `Reference`
    offered: np.ndarray  # the tier of assistance
    # These have one for each world.
    first: np.ndarray  # its first row
    draft: np.ndarray
    within: np.ndarray  # as in `Reference`
    lost_at: np.ndarray  # a frame of its clip, or _NOT_LOST
    sensed: np.ndarray  # the engine's live `ground_forces`


def roll_out(
    policy: Policy, bodies: Sequence[Body], references: Sequence[Reference], drafts: Sequence[bool], backend: Backend
) -> list[Rollout]:
    """Return one rollout per reference: `rolling_out`, without a pause."""
    return finish(rolling_out(policy, bodies, references, drafts, backend))


def rolling_out(
    policy: Policy, bodies: Sequence[Body], references: Sequence[Reference], drafts: Sequence[bool], backend: Backend
) -> Sliced[list[Rollout]]:
    """Return one rollout per reference, all stepped together. A draft gets generous help or more, and no second try.

    The others start with no help. Where a body slips, its world goes back and takes that stretch again with more,
    by the rules in `assistance`. Each result is still one continuous simulation.
    """
    lengths = np.array([len(each.states) for each in references])
    ends = np.cumsum(lengths)
    firsts = ends - lengths
    states, scenes = np.concatenate([each.states for each in references]), [each.scene for each in references]
    tracker = Tracker(bodies, states, backend, scenes)
    compute, w = tracker.compute, tracker.worlds
    w.last[:] = compute.put(ends - 1)
    log = map_arrays(compute.put, _new_log(references, drafts, firsts, lengths, tracker.engine))

    decide = compute.actor(policy, w.running, w.observation, tracker.actions)
    after_step = compute.kernel(_after_step, w.running, w, log)
    compute.kernel(_begin, w.running, w, log)()
    while np.count_nonzero(compute.get(w.running)):
        for _ in range(compute.steps_per_wait):
            decide()
            tracker.move()
            after_step()
        yield
    tracker.engine.check()

    log = map_arrays(compute.get, log)
    log.ground_forces[firsts] = log.ground_forces[firsts + 1]  # no step arrives at a first frame
    return [_rollout(log, world, slice(firsts[world], ends[world])) for world in range(len(references))]


def _new_log(
    references: Sequence[Reference], drafts: Sequence[bool], firsts: np.ndarray, lengths: np.ndarray, engine: Engine
) -> _Log:
    """Return a log that holds only each world's starting state and the help that it starts with."""
    rows = lengths.sum()
    starts = np.array([each.states[0] for each in references])
    clearances = np.array([each.clearance[0] for each in references])
    states = np.zeros((rows, NQ + NV))
    states[firsts] = starts
    states[firsts, 1] = scene.starting_heights(starts[:, 1], clearances)
    return _Log(
        states=states,
        actions=np.zeros((rows, ACTIONS)),
        wrenches=np.zeros((rows, 6)),
        ground_forces=np.zeros((rows, 6)),
        errors=np.zeros(rows),
        drops=np.zeros(rows),
        tolerances=np.concatenate([each.tolerances for each in references]),
        offered=np.repeat(np.where(drafts, assistance.GENEROUS, assistance.UNASSISTED), lengths),
        first=firsts,
        draft=np.array(drafts),
        within=np.array([each.within_m for each in references], dtype=float),
        lost_at=np.full_like(firsts, _NOT_LOST),
        sensed=engine.ground_forces,
    )


def _rollout(log: _Log, world: int, rows: slice) -> Rollout:
    lost_at = None if log.lost_at[world] == _NOT_LOST else int(log.lost_at[world])
    return Rollout(log.states[rows], log.wrenches[rows], log.ground_forces[rows], log.errors[rows], lost_at)


@v.subroutine
def _begin(w: Worlds, i: int, log: _Log) -> None:
    _go_back(w, i, log, log.first[i])
    _prepare_step(w, i, log)


@v.subroutine
def _after_step(w: Worlds, i: int, log: _Log) -> None:
    """Record world i's step, and choose where it goes on from, with what help."""
    advance(w, i)
    _record(w, i, log)
    row, first, last, tier, error = w.row[i], log.first[i], w.last[i], w.tier[i], w.error[i]
    lift_bw = w.wrench[i, FORCE + 1] / (w.mass[i] * GRAVITY)
    assistance.keep_lifting(log.offered, row, last, tier, lift_bw)

    slipped = assistance.has_slipped(log.errors, log.drops, row, tier, row == last)
    if log.draft[i]:
        assistance.raise_sunken_draft(log.offered, row, last, log.drops[row])
        if error > assistance.FOLLOWED_M:
            log.lost_at[i] = row - first
    elif slipped or _strays(w, i, log):
        retry_from = assistance.escalate(log.offered, row, first, last, tier)
        if retry_from == assistance.GIVE_UP:
            log.lost_at[i] = row - first
        else:
            _go_back(w, i, log, retry_from)
    _prepare_step(w, i, log)


@v.subroutine
def _strays(w: Worlds, i: int, log: _Log) -> bool:
    """Say whether world i is further from its reference than was asked, and more help could be given for that."""
    furthest = 0.0
    for joint in range(JOINTS):
        gap = v.sub(v.vec(w.reached[i, joint], POSITION), v.vec(w.goal[i, joint], POSITION))
        furthest = max(furthest, v.length(gap))
    misses_hold = assistance.misses_hold(w.error[i], log.tolerances[w.row[i]], w.tier[i])
    return misses_hold or assistance.misses_hold(furthest, log.within[i], w.tier[i])


@v.subroutine
def _record(w: Worlds, i: int, log: _Log) -> None:
    row = w.row[i]
    v.copy(w.qpos[i], log.states[row, :NQ])
    v.copy(w.qvel[i], log.states[row, NQ:])
    v.copy(w.action[i], log.actions[row])
    v.copy(w.wrench[i], log.wrenches[row - 1])
    v.copy(log.sensed[i], log.ground_forces[row])
    log.errors[row] = w.error[i]
    log.drops[row] = w.reference[row, 1] - log.states[row, 1]


@v.subroutine
def _go_back(w: Worlds, i: int, log: _Log, row: int) -> None:
    reset(w, i, row, log.states[row])
    v.copy(log.actions[row], w.action[i])


@v.subroutine
def _prepare_step(w: Worlds, i: int, log: _Log) -> None:
    """Stop world i if it is lost or at its end. Otherwise offer it its help, and observe it."""
    w.running[i] = log.lost_at[i] == _NOT_LOST and w.row[i] < w.last[i]
    if w.running[i]:
        w.tier[i] = log.offered[w.row[i]]
        observe(w, i)

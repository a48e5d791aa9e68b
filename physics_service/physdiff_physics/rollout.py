"""Rolls the policy out along references, with the least help that keeps each body on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physdiff.motion.surface import GRAVITY
from physdiff_physics import reference
from physdiff_physics.character import NQ, NV, Character
from physdiff_physics.controller.observation import observe
from physdiff_physics.controller.reward import advance
from physdiff_physics.controller.vectors import subroutine
from physdiff_physics.controller.worlds import ACTIONS, GENEROUS, UNASSISTED, UTMOST, Worlds, place
from physdiff_physics.engine import EngineMaker
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.tracker import Tracker

FOLLOWED_M = 0.5  # the mean joint error under which a motion counts as followed
# At each level of help, what calls for more: the mean joint error, and the pelvis's drop, which only lift makes up.
_SLIPPING_M = np.array([(0.12, 0.1), (0.4, 0.25), (0.45, 0.1), (FOLLOWED_M, np.inf)])
_REWIND, _CARRY_ON = 30, 20  # frames before and after a slip that get more help
_LONG_REWIND = 60
_OUTLOOK = 8  # frames past the end that growing errors are carried on for, so that no clip ends in a fall
_LEANING_BW, _LEAN_ON = 0.08, 4  # a body that takes this much lift keeps it for so many frames more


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
    tolerances: np.ndarray
    errors: np.ndarray  # as the columns of _SLIPPING_M
    helps: np.ndarray
    # These have one for each world.
    first: np.ndarray  # its first row
    draft: np.ndarray
    lost_at: np.ndarray  # 0 unless it was lost
    running: np.ndarray
    warm_start: np.ndarray
    sensed: np.ndarray


def roll_out(
    policy: Policy,
    characters: Sequence[Character],
    references: Sequence[Reference],
    drafts: Sequence[bool],
    gpu: EngineMaker | None = None,
) -> list[Rollout]:
    """One rollout per reference, all stepped together. A draft gets generous help or more, and no second try.

    The others start with no help. Where tracking slips, the world goes back a second and takes that stretch
    again with the next level of help; if it slips again, two seconds, before the level rises further. Each
    result is still one continuous simulation. Passing a reference's own tolerance is a slip too, up to generous help.
    """
    lengths = np.array([len(each.states) for each in references])
    total, firsts = lengths.sum(), np.cumsum(lengths) - lengths
    followed = np.concatenate([each.states for each in references])
    tracker = Tracker(characters, followed, 1, gpu)
    engine, w = tracker.engine, tracker.worlds
    blank = _Log(
        states=np.zeros((total, NQ + NV)),
        actions=np.zeros((total, ACTIONS)),
        wrenches=np.zeros((total, 6)),
        ground_forces=np.zeros((total, 6)),
        tolerances=np.concatenate([each.tolerances for each in references]),
        errors=np.zeros((total, 2)),
        helps=np.repeat(np.where(drafts, GENEROUS, UNASSISTED), lengths),
        first=firsts,
        draft=np.array(drafts),
        lost_at=np.zeros_like(firsts),
        running=engine.running,
        warm_start=engine.warm_start,
        sensed=engine.ground_forces,
    )
    clearance = np.array([each.clearance[0] for each in references])
    blank.states[firsts] = followed[firsts]
    blank.states[firsts, 1] = reference.starting_heights(followed[firsts], clearance)
    log = _Log(*map(engine.put, blank))
    w.last[:] = engine.put(firsts + lengths - 1)

    decide, review = engine.actor(policy, w.observation, tracker.actions), engine.kernel(_review, log.running, w, log)
    engine.kernel(_begin, log.running, w, log)()
    while np.count_nonzero(engine.get(log.running)):
        for _ in range(engine.steps_per_look):
            decide()
            tracker.move()
            review()
    engine.check()

    states, wrenches, forces, errors, lost_at = map(
        engine.get, (log.states, log.wrenches, log.ground_forces, log.errors, log.lost_at)
    )
    forces[firsts] = forces[firsts + 1]
    return [
        Rollout(states[span], wrenches[span], forces[span], errors[span, 0], lost or None)
        for span, lost in zip(map(slice, firsts, firsts + lengths), lost_at.tolist(), strict=True)
    ]


@subroutine
def _begin(w: Worlds, i: int, log: _Log) -> None:
    _go_back(w, i, log, log.first[i])
    _carry_on(w, i, log)


@subroutine
def _review(w: Worlds, i: int, log: _Log) -> None:
    """After a step: record it, and choose where world i goes on from, with what help."""
    advance(w, i)
    _record(w, i, log)
    row, level = w.frame[i], w.help[i]
    if w.wrench[i, 1] > _LEANING_BW * GRAVITY * w.mass[i]:
        _offer(log.helps, row, min(row + _LEAN_ON, w.last[i]), max(level, GENEROUS))
    if log.draft[i]:
        if w.error[i] > FOLLOWED_M:
            log.lost_at[i] = row - log.first[i]
        elif log.errors[row, 1] > _SLIPPING_M[GENEROUS, 1]:  # or the sampler would go on from a body that has sunk
            _offer(log.helps, row, min(row + _CARRY_ON, w.last[i]), UTMOST)
    elif _slips(log.errors, row, level, row == w.last[i]) or (level < GENEROUS and w.error[i] > log.tolerances[row]):
        start = max(row - _LONG_REWIND, log.first[i])
        if _had(log.helps, start, row, level):  # this much help from earlier on has been tried
            start, level = max(row - _REWIND, log.first[i]), level + 1
        if level > UTMOST:
            log.lost_at[i] = row - log.first[i]
        else:
            _offer(log.helps, start, min(row + _CARRY_ON, w.last[i]), level)
            _go_back(w, i, log, start)
    _carry_on(w, i, log)


@subroutine
def _record(w: Worlds, i: int, log: _Log) -> None:
    row = w.frame[i]
    _copy(w.qpos[i], log.states[row])
    _copy(w.qvel[i], log.states[row, NQ:])
    _copy(w.action[i], log.actions[row])
    _copy(w.wrench[i], log.wrenches[row - 1])
    _copy(log.sensed[i], log.ground_forces[row])
    log.errors[row, 0], log.errors[row, 1] = w.error[i], w.reference[row, 1] - log.states[row, 1]


@subroutine
def _go_back(w: Worlds, i: int, log: _Log, row: int) -> None:
    place(w, i, log.warm_start, row, log.states[row])
    _copy(log.actions[row], w.action[i])


@subroutine
def _carry_on(w: Worlds, i: int, log: _Log) -> None:
    log.running[i] = log.lost_at[i] == 0 and w.frame[i] < w.last[i]
    if log.running[i]:
        w.help[i] = log.helps[w.frame[i]]
        observe(w, i)


@subroutine
def _slips(errors: np.ndarray, row: int, level: int, ending: bool) -> bool:
    for kind in range(2):
        outlook = errors[row, kind]
        if ending and level < GENEROUS:
            outlook += _OUTLOOK * max(outlook - errors[row - 1, kind], 0.0)
        if not outlook <= _SLIPPING_M[level, kind]:
            return True
    return False


@subroutine
def _had(helps: np.ndarray, start: int, stop: int, level: int) -> bool:
    while start < stop and helps[start] >= level:
        start += 1
    return start == stop


@subroutine
def _offer(helps: np.ndarray, start: int, stop: int, level: int) -> None:
    for row in range(start, stop):
        helps[row] = max(helps[row], level)


@subroutine
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] = source[k]

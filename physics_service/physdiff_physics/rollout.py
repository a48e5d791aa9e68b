"""Rolls the policy out along references, with the least help that keeps each body on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physdiff.motion.surface import GRAVITY
from physdiff_physics import reference
from physdiff_physics.character import NQ, NV, Character
from physdiff_physics.controller.worlds import ACTIONS, GENEROUS, UNASSISTED, UTMOST
from physdiff_physics.policy import Policy
from physdiff_physics.reference import Reference
from physdiff_physics.tracker import Tracker

FOLLOWED_M = 0.5  # the mean joint error under which a motion counts as followed
# At each level of help, what calls for more: the mean joint error, and the pelvis's drop, which only lift makes up.
_SLIPPING_M = np.array([(0.15, 0.1), (0.33, 0.15), (0.42, np.inf), (FOLLOWED_M, np.inf)])
_REWIND, _CARRY_ON = 30, 20  # frames before and after a slip that get more help
_LONG_REWIND = 60
_OUTLOOK = 8  # frames past the end that growing errors are carried on for, so that no clip ends in a fall
_LEANING_BW, _LEAN_ON = 0.08, 4  # a body that takes this much lift keeps it for so many frames more


@dataclass(frozen=True)
class Rollout:
    states: np.ndarray  # (frames, NQ + NV)
    wrenches: np.ndarray  # (frames, 6) the residual applied from each frame to the next
    errors: np.ndarray  # (frames,) metres
    lost_at: int | None  # the frame at which the most help failed; what follows it is meaningless


def roll_out(
    policy: Policy,
    characters: Sequence[Character],
    references: Sequence[Reference],
    drafts: Sequence[bool],
    threads: int,
) -> list[Rollout]:
    """One rollout per reference, all stepped together. A draft gets generous help throughout and no second try.

    The others start with no help. Where tracking slips, the world goes back a second and takes that stretch
    again with the next level of help; if it slips again, two seconds, before the level rises further. Each
    result is still one continuous simulation.
    """
    lengths = np.array([len(each.states) for each in references])
    firsts = np.cumsum(lengths) - lengths
    tracker = Tracker(characters, np.concatenate([each.states for each in references]), threads)
    w = tracker.worlds
    w.last[:] = firsts + lengths - 1

    # These have a row for each row of the reference.
    total = lengths.sum()
    states, actions = np.zeros((total, NQ + NV)), np.zeros((total, ACTIONS))
    wrenches, errors = np.zeros((total, 6)), np.zeros((total, 2))
    helps = np.repeat(np.where(drafts, GENEROUS, UNASSISTED), lengths)
    states[firsts] = reference.starting_states(
        w.reference[firsts], np.array([each.clearance[0] for each in references])
    )

    lost_at: dict[int, int] = {}
    ids = np.arange(len(references), dtype=np.int32)
    tracker.place(ids, firsts, states[firsts])
    while len(ids):
        before = w.frame[ids]
        levels = w.help[ids] = helps[before]
        tracker.step(ids, policy(tracker.observe(ids)))
        rows = before + 1
        states[rows, :NQ], states[rows, NQ:], actions[rows] = w.qpos[ids], w.qvel[ids], w.action[ids]
        wrenches[before], errors[rows, 0] = w.wrench[ids], w.error[ids]
        errors[rows, 1] = w.reference[rows, 1] - states[rows, 1]

        for world in ids[wrenches[before, 1] > _LEANING_BW * GRAVITY * w.mass[ids]].tolist():
            stretch = slice(w.frame[world], min(w.frame[world] + _LEAN_ON, w.last[world]))
            helps[stretch] = np.maximum(helps[stretch], GENEROUS)
        outlook = errors[rows]
        if (ending := (rows == w.last[ids]) & (levels < GENEROUS)).any():
            outlook[ending] += _OUTLOOK * np.maximum(outlook - errors[before], 0)[ending]
        for world in ids[~(outlook <= _SLIPPING_M[levels]).all(axis=1)].tolist():
            if drafts[world] and w.error[world] <= FOLLOWED_M:
                continue
            row, level = w.frame[world], w.help[world]
            start, stop = max(row - _LONG_REWIND, firsts[world]), min(row + _CARRY_ON, w.last[world])
            if helps[start:row].min() >= level:  # this much help from earlier on has been tried
                start, level = max(row - _REWIND, firsts[world]), level + 1
            if drafts[world] or level > UTMOST:
                lost_at[world], w.frame[world] = int(row - firsts[world]), w.last[world]
                continue
            helps[start:stop] = np.maximum(helps[start:stop], level)
            back = np.array([start])
            tracker.place(np.array([world], dtype=np.int32), back, states[back], actions[back])
        ids = ids[w.frame[ids] < w.last[ids]]

    spans = [slice(first, first + length) for first, length in zip(firsts, lengths, strict=True)]
    return [
        Rollout(states[span], wrenches[span], errors[span, 0], lost_at.get(world)) for world, span in enumerate(spans)
    ]

"""Episodes: where they start, how much help they get, and when they end."""

import numpy as np

from physdiff_physics import reference
from physdiff_physics.character import NQ
from physdiff_physics.tracker import Tracker
from physdiff_physics.training.library import Library

GROUP = 8  # neighbouring worlds that play the same episode, and differ only in their actions

_HELP_ODDS = (0.6, 0.22, 0.12, 0.06)  # of each level
_HELP_CHANGES = 1 / 120  # per step, since a projection changes the help along a clip
_LOST_M = 0.35
_LONGEST = 240  # steps
_STRETCH = 30  # frames that share one estimate of difficulty
_RUN_UP = 30  # an episode starts up to this many frames before the stretch that was drawn


class Environment:
    """Endless episodes in many groups of worlds. Stretches that are tracked badly are drawn more often."""

    def __init__(self, library: Library, groups: int, threads: int, seed: int) -> None:
        self._library = library
        self._rng = np.random.default_rng(seed)
        self._ids = np.arange(groups * GROUP, dtype=np.int32)
        self._members = self._ids.reshape(groups, GROUP)
        self._body = np.arange(groups) % len(library.characters)
        self._tracker = Tracker([library.characters[n] for n in self._body.repeat(GROUP)], library.states, threads)
        self.worlds = self._tracker.worlds
        self._age = np.zeros(groups, dtype=np.int64)

        stretches = len(library.states) // _STRETCH + 1
        self._visits, self._losses = np.full(stretches, 5.0), np.zeros(stretches)
        # Most of the corpus stands or strolls, so until a stretch has been tried its legs' speed stands in.
        effort = np.minimum(np.abs(library.states[:, NQ : NQ + 20]).mean(axis=1), 2.0)
        self._prior = 0.3 + np.bincount(np.arange(len(effort)) // _STRETCH, effort, stretches) / _STRETCH
        self.reweigh()
        self._restart(np.arange(groups))

    def reweigh(self) -> None:
        # The cap keeps the few impossible stretches from taking over.
        odds = self._prior + np.minimum(3 * _STRETCH * self._losses / self._visits, 3.0)
        self._cumulative = np.concatenate([[0], np.cumsum(odds)])
        recent = np.minimum(1, 10 * _STRETCH / self._visits)
        self._visits *= recent
        self._losses *= recent

    def observe(self) -> np.ndarray:
        return self._tracker.observe(self._ids)

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which worlds lost their reference, and which started again. One loss ends the episode for its group."""
        w = self.worlds
        self._tracker.step(self._ids, actions)
        self._age += 1
        lost, frames = w.error > _LOST_M, w.frame[::GROUP]
        failed = lost[self._members].any(axis=1)
        ended = failed | (frames >= w.last[::GROUP]) | (self._age >= _LONGEST)
        np.add.at(self._visits, frames // _STRETCH, 1.0)
        np.add.at(self._losses, frames[failed] // _STRETCH, 1.0)
        self._restart(np.flatnonzero(ended))
        self._draw_help(np.flatnonzero(self._rng.random(len(ended)) < _HELP_CHANGES))
        return lost, ended.repeat(GROUP)

    def _draw_help(self, groups: np.ndarray) -> None:
        self.worlds.help[self._members[groups]] = self._rng.choice(len(_HELP_ODDS), (len(groups), 1), p=_HELP_ODDS)

    def _restart(self, groups: np.ndarray) -> None:
        library, rng = self._library, self._rng
        low, high = library.bounds[self._body[groups]], library.bounds[self._body[groups] + 1] - 1
        drawn = rng.uniform(self._cumulative[low // _STRETCH], self._cumulative[high // _STRETCH + 1])
        stretch = np.searchsorted(self._cumulative, drawn, side="right") - 1
        rows = np.clip(stretch * _STRETCH + rng.integers(_STRETCH, size=len(groups)), low, high)
        rows = np.maximum(rows - 1 - rng.integers(_RUN_UP, size=len(groups)), library.first[rows]).repeat(GROUP)
        ids = self._members[groups].ravel()
        self._tracker.place(ids, rows, reference.starting_states(library.states[rows], library.clearance[rows]))
        self.worlds.last[ids], self._age[groups] = library.last[rows], 0
        self._draw_help(groups)

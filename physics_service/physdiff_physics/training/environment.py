"""Episodes: where they start, how much help they get, and when they end."""

import numpy as np
import torch

from physdiff_physics import reference
from physdiff_physics.character import NQ
from physdiff_physics.controller.worlds import map_arrays
from physdiff_physics.engine import EngineMaker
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
    """Endless episodes in many groups of worlds. Stretches that are tracked badly are drawn more often.

    Everything is a tensor on the simulator's device. Masks pick the groups, so that no step waits for that device.
    """

    def __init__(self, library: Library, groups: int, threads: int, seed: int, gpu: EngineMaker | None = None) -> None:
        body = np.arange(groups) % len(library.characters)
        self._tracker = Tracker([library.characters[n] for n in body.repeat(GROUP)], library.states, threads, gpu)
        self.worlds = map_arrays(torch.as_tensor, self._tracker.worlds)
        self._device = device = self.worlds.frame.device
        self._rng = torch.Generator(device).manual_seed(seed)

        stretches = len(library.states) // _STRETCH + 1
        # Most of the corpus stands or strolls, so until a stretch has been tried its legs' speed stands in.
        effort = np.minimum(np.abs(library.states[:, NQ : NQ + 20]).mean(axis=1), 2.0)
        prior = 0.3 + np.bincount(np.arange(len(effort)) // _STRETCH, effort, stretches) / _STRETCH

        def put(array: np.ndarray) -> torch.Tensor:
            return torch.as_tensor(array, device=device)

        self._prior, self._visits, self._losses = put(prior), put(np.full(stretches, 5.0)), put(np.zeros(stretches))
        self._first, self._last = put(library.first), put(library.last)
        self._low, self._high = put(library.bounds[body]), put(library.bounds[body + 1] - 1)
        self._heights = put(reference.starting_heights(library.states, library.clearance))
        self._help_edges = put(np.cumsum(_HELP_ODDS)[:-1])
        self._age = put(np.zeros(groups, dtype=np.int64))
        self.reweigh()
        self._restart(self._age == 0)

    def reweigh(self) -> None:
        """Call it after every few steps. It raises if the engine ran out of room during them."""
        self._tracker.engine.check()
        # The cap keeps the few impossible stretches from taking over.
        odds = self._prior + (3 * _STRETCH * self._losses / self._visits).clamp(max=3)
        self._cumulative = torch.cat([odds.new_zeros(1), odds.cumsum(0)])
        recent = (10 * _STRETCH / self._visits).clamp(max=1)
        self._visits *= recent
        self._losses *= recent

    def observe(self) -> torch.Tensor:
        self._tracker.observe()
        return self.worlds.observation

    def step(self, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Which worlds lost their reference, and which started again. One loss ends the episode for its group."""
        w = self.worlds
        self._tracker.step(actions.to(self._device))
        self._age += 1
        lost, frames = w.error > _LOST_M, w.frame[::GROUP]
        failed = lost.view(-1, GROUP).any(dim=1)
        ended = failed | (frames >= w.last[::GROUP]) | (self._age >= _LONGEST)
        self._visits.index_add_(0, frames // _STRETCH, torch.ones_like(failed).double())
        self._losses.index_add_(0, frames // _STRETCH, failed.double())
        self._restart(ended)
        return lost, _per_world(ended)

    def _draw(self) -> torch.Tensor:
        """Uniform in [0, 1), for each group."""
        return torch.rand(len(self._age), generator=self._rng, dtype=torch.float64, device=self._device)

    def _restart(self, groups: torch.Tensor) -> None:
        """The groups in a mask start a new episode. They, and a few others, get a new level of help."""
        w, cumulative, low, high = self.worlds, self._cumulative, self._low, self._high
        drawn = cumulative[low // _STRETCH].lerp(cumulative[high // _STRETCH + 1], self._draw())
        stretch = torch.searchsorted(cumulative, drawn, right=True) - 1
        rows = (stretch * _STRETCH + (_STRETCH * self._draw()).long()).clamp(low, high)
        rows = _per_world(torch.maximum(rows - 1 - (_RUN_UP * self._draw()).long(), self._first[rows]))
        where, states = _per_world(groups), w.reference[rows].double()
        states[:, 1] = self._heights[rows]
        self._tracker.place(where, rows, states)
        w.last[:] = torch.where(where, self._last[rows], w.last)
        self._age.masked_fill_(groups, 0)
        changed, levels = groups | (self._draw() < _HELP_CHANGES), torch.searchsorted(self._help_edges, self._draw())
        w.help[:] = torch.where(_per_world(changed), _per_world(levels), w.help)


def _per_world(per_group: torch.Tensor) -> torch.Tensor:
    return per_group[:, None].repeat(1, GROUP).flatten()

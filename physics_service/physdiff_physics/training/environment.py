"""Episodes: where they start, how much help they get, and when they end."""

import numpy as np
import torch

from physdiff_physics import backends, scene
from physdiff_physics.backends import Backend
from physdiff_physics.body import NQ
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.tracker import Tracker
from physdiff_physics.training.library import Library

GROUP = 8  # neighbouring worlds that play the same episode, and differ only in their actions

_TIER_ODDS = (0.6, 0.22, 0.12, 0.06)  # of each tier of assistance; most of a projection has none
_TIER_CHANGES = 1 / 120  # per step, since a projection changes the tier along a clip
_LOST_M = 0.35  # the joints' mean error that ends an episode, as little is learnt from further away
_LONGEST_STEPS = 240  # so that long clips do not hold a group for long

_STRETCH = 30  # frames that share one estimate of difficulty
_RUN_UP = 30  # an episode starts up to this many frames before the stretch that was drawn
# A stretch's odds are a prior, plus a bonus for how often a pass through it is lost.
_BASE_ODDS = 0.3
_LEG_SPEEDS = slice(NQ, NQ + 20)  # the velocities of the pelvis and both legs
_MAX_LEG_SPEED = 2.0
_LOSS_BONUS = 3  # for a stretch that is lost on every pass; no more, or the few impossible ones would take over
_PRIOR_VISITS = 5.0  # so that one early loss does not count as a certain one
_REMEMBERED_VISITS = 10 * _STRETCH  # older ones fade, as the policy improves


class Environment:
    """Endless episodes in many groups of worlds. Stretches that are tracked badly are drawn more often.

    Everything is a tensor on the simulator's device. Masks pick the groups, so that no step waits for that device.
    """

    def __init__(self, library: Library, groups: int, seed: int, backend: Backend = backends.DEFAULT) -> None:
        body_of_group = np.arange(groups) % len(library.bodies)
        bodies = [library.bodies[number] for number in body_of_group.repeat(GROUP)]
        self._tracker = Tracker(bodies, library.states, backend)
        self.worlds = map_arrays(torch.as_tensor, self._tracker.worlds)
        self._device = self.worlds.row.device
        self._rng = torch.Generator(self._device).manual_seed(seed)

        def put(array: np.ndarray) -> torch.Tensor:
            return torch.as_tensor(array, device=self._device)

        # For each row of the library.
        self._first = put(library.first)
        self._last = put(library.last)
        self._heights = put(scene.starting_heights(library.states[:, 1], library.clearance))
        # For each stretch.
        self._prior = put(_prior_odds(library.states))
        self._visits = torch.full_like(self._prior, _PRIOR_VISITS)
        self._losses = torch.zeros_like(self._prior)
        # For each group: the rows that belong to its body, and the steps of its episode so far.
        self._lowest_row = put(library.bounds[body_of_group])
        self._highest_row = put(library.bounds[body_of_group + 1] - 1)
        self._age = put(np.zeros(groups, dtype=np.int64))

        self._tier_edges = put(np.cumsum(_TIER_ODDS)[:-1])
        self.reweigh()
        self._restart(put(np.ones(groups, dtype=bool)))

    def reweigh(self) -> None:
        """Bring the stretches' odds up to date, every few steps. It raises if the engine ran out of room in them."""
        self._tracker.engine.check()
        bonus = _LOSS_BONUS * _STRETCH * self._losses / self._visits
        odds = self._prior + bonus.clamp(max=_LOSS_BONUS)
        self._cumulative = torch.cat([odds.new_zeros(1), odds.cumsum(0)])
        kept = (_REMEMBERED_VISITS / self._visits).clamp(max=1)
        self._visits *= kept
        self._losses *= kept

    def observe(self) -> torch.Tensor:
        self._tracker.observe()
        return self.worlds.observation

    def step(self, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return which worlds lost their reference, and which started again. One loss ends its group's episode."""
        w = self.worlds
        self._tracker.step(actions.to(self._device))
        self._age += 1
        lost = w.error > _LOST_M
        rows = w.row[::GROUP]
        failed = lost.view(-1, GROUP).any(dim=1)
        ended = failed | (rows >= w.last[::GROUP]) | (self._age >= _LONGEST_STEPS)
        self._visits.index_add_(0, rows // _STRETCH, torch.ones_like(failed).double())
        self._losses.index_add_(0, rows // _STRETCH, failed.double())
        self._restart(ended)
        return lost, _per_world(ended)

    def _restart(self, groups: torch.Tensor) -> None:
        """Start a new episode in the groups of a mask. They, and a few others, get a new tier of assistance."""
        w = self.worlds
        where, rows = _per_world(groups), _per_world(self._draw_starts())
        states = w.reference[rows].double()
        states[:, 1] = self._heights[rows]
        self._tracker.reset(where, rows, states)
        w.last[:] = torch.where(where, self._last[rows], w.last)
        self._age.masked_fill_(groups, 0)

        changed = groups | (self._uniform() < _TIER_CHANGES)
        tiers = torch.searchsorted(self._tier_edges, self._uniform())
        w.tier[:] = torch.where(_per_world(changed), _per_world(tiers), w.tier)

    def _draw_starts(self) -> torch.Tensor:
        """Return a row for each group to start at: a little before a stretch of its own body's, drawn by the odds."""
        low = self._cumulative[self._lowest_row // _STRETCH]
        high = self._cumulative[self._highest_row // _STRETCH + 1]
        stretches = torch.searchsorted(self._cumulative, low.lerp(high, self._uniform()), right=True) - 1
        rows = stretches * _STRETCH + (_STRETCH * self._uniform()).long()
        rows = rows.clamp(self._lowest_row, self._highest_row)
        run_up = 1 + (_RUN_UP * self._uniform()).long()
        return torch.maximum(rows - run_up, self._first[rows])

    def _uniform(self) -> torch.Tensor:
        """Return a random number in [0, 1) for each group."""
        return torch.rand(len(self._age), generator=self._rng, dtype=torch.float64, device=self._device)


def _prior_odds(states: np.ndarray) -> np.ndarray:
    """Return each stretch's odds before it is tried. Most of a corpus stands or strolls, so fast legs get more."""
    speeds = np.minimum(np.abs(states[:, _LEG_SPEEDS]).mean(axis=1), _MAX_LEG_SPEED)
    stretch_of_row = np.arange(len(states)) // _STRETCH
    return _BASE_ODDS + np.bincount(stretch_of_row, speeds, minlength=len(states) // _STRETCH + 1) / _STRETCH


def _per_world(per_group: torch.Tensor) -> torch.Tensor:
    return per_group[:, None].repeat(1, GROUP).flatten()

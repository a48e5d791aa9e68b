"""Episodes: where they start, how much help they get, and when they end."""

from functools import partial

import numpy as np
import torch

from physdiff_physics import backends, scene
from physdiff_physics.backends import Backend
from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.tracker import Tracker
from physdiff_physics.training.library import Library

GROUP = 8  # neighbouring worlds that play the same episode, and differ only in their actions

_TIER_ODDS = (0.6, 0.22, 0.12, 0.06)  # of each tier of assistance; most of a projection has none
_TIER_CHANGES = 1 / 120  # per step, since a projection changes the tier along a clip
_LOST_M = 0.35  # the joints' mean error that ends an episode, as little is learnt from further away

_RETRY_ODDS = 0.6  # that a lost episode is tried again; no more, or the few impossible stretches would take over
_RUN_UP = (15, 50)  # the fewest and most frames before its loss at which it starts again


class Environment:
    """Endless episodes in many groups of worlds. A stretch where the body is lost is likely to be tried again.

    Everything is a tensor on the simulator's device. Masks pick the groups, so that no step waits for that device.
    """

    def __init__(self, library: Library, groups: int, seed: int, backend: Backend = backends.DEFAULT) -> None:
        body_of_group = np.arange(groups) % len(library.bodies)
        bodies = [library.bodies[number] for number in body_of_group.repeat(GROUP)]
        self._tracker = Tracker(bodies, library.states, backend, library.scenes)
        self.worlds = map_arrays(torch.as_tensor, self._tracker.worlds)
        self._device = self.worlds.row.device
        self._rng = torch.Generator(self._device).manual_seed(seed)
        put = partial(torch.as_tensor, device=self._device)

        self._clip_bounds = put(library.clip_bounds)
        self._heights = put(scene.starting_heights(library.states[:, 1], library.clearance))
        # For each group: the rows that belong to its body.
        self._lowest_row = put(library.clip_bounds[library.body_bounds[body_of_group]])
        self._row_count = put(library.clip_bounds[library.body_bounds[body_of_group + 1]]) - self._lowest_row

        self._tier_edges = put(np.cumsum(_TIER_ODDS)[:-1])
        everyone = put(np.ones(groups, dtype=bool))
        self._restart(everyone, retrying=~everyone)

    def observe(self) -> torch.Tensor:
        self._tracker.observe()
        return self.worlds.observation

    def step(self, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return which worlds lost their reference, and which started again. One loss ends its group's episode."""
        w = self.worlds
        self._tracker.step(actions.to(self._device))
        lost = w.error > _LOST_M
        failed = lost.view(-1, GROUP).any(dim=1)
        ended = failed | (w.row[::GROUP] >= w.last[::GROUP])
        self._restart(ended, retrying=failed & (self._uniform() < _RETRY_ODDS))
        return lost, _per_world(ended)

    def _restart(self, groups: torch.Tensor, retrying: torch.Tensor) -> None:
        """Start a new episode in the groups of a mask. They, and a few others, get a new tier of assistance."""
        w = self.worlds
        clips, rows = map(_per_world, self._draw_starts(retrying))
        where = _per_world(groups)
        states = w.reference[rows].double()
        states[:, 1] = self._heights[rows]
        self._tracker.reset(where, rows, states)
        w.scene[:] = torch.where(where, clips, w.scene)  # the library has a scene for each clip
        w.last[:] = self._clip_bounds[w.scene + 1] - 1

        changed = groups | (self._uniform() < _TIER_CHANGES)
        tiers = torch.searchsorted(self._tier_edges, self._uniform())
        w.tier[:] = torch.where(_per_world(changed), _per_world(tiers), w.tier)

    def _draw_starts(self, retrying: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a clip and a row for each group: a little before its loss, or early in any clip of its own body's."""
        present = self.worlds.row[::GROUP]
        anywhere = self._lowest_row + (self._row_count * self._uniform()).long()
        clips = torch.searchsorted(self._clip_bounds, torch.where(retrying, present, anywhere), right=True) - 1
        first, last = self._clip_bounds[clips], self._clip_bounds[clips + 1] - 1
        early = first + ((last - first) * self._uniform() ** 2).long()
        fewest, most = _RUN_UP
        before_loss = present - fewest - ((most - fewest) * self._uniform()).long()
        return clips, torch.where(retrying, before_loss.maximum(first), early)

    def _uniform(self) -> torch.Tensor:
        """Return a random number in [0, 1) for each group."""
        return torch.rand(len(self._lowest_row), generator=self._rng, dtype=torch.float64, device=self._device)


def _per_world(per_group: torch.Tensor) -> torch.Tensor:
    return per_group[:, None].repeat(1, GROUP).flatten()

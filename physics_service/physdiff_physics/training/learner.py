"""One iteration of training: collect samples, make one pass over them, and steer the actor's learning rate."""

import numpy as np
import torch

from physdiff_physics.training import ppo
from physdiff_physics.training.environment import Environment
from physdiff_physics.training.graphs import Replayed
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.optimiser import WhitenedAdam
from physdiff_physics.training.symmetry import Mirror

_MINIBATCHES = 16
_MAX_GRADIENT = 1.0  # for the actor and the critic apart, so that one's large error does not slow the other
_NEW_AXES_EVERY = 40  # iterations; the inputs' principal axes change slowly, and finding them is slow

# The actor's rate is steered to keep an iteration's KL divergence at its target.
_FIRST_RATE = 3e-5
_RATE_LIMITS = (1e-6, 1e-3)
_MISS_LIMITS = (0.3, 2)  # of the target over the divergence: the rate backs off faster than it grows
_STEERING = 0.3  # the power of that ratio by which the rate changes, as one divergence is a noisy measure


class Learner:
    def __init__(self, device: str) -> None:
        self.network = ActorCritic().to(device)
        self.optimiser = WhitenedAdam([self.network.actor, self.network.critic], _FIRST_RATE)
        self._mirror = Mirror(device)
        self._iterations = 0
        self._step = Replayed(self._descend) if device == "cuda" else self._descend

    def improve(
        self, environment: Environment, deviation: float, target_kl: float, critic_rate: float
    ) -> dict[str, float]:
        """Run one iteration, with noise of `deviation` on the actions. Return figures for the log."""
        actor_settings, critic_settings = self.optimiser.param_groups
        critic_settings["lr"].fill_(critic_rate)
        samples, figures = ppo.collect(environment, self.network, self._mirror, deviation)
        if self._iterations % _NEW_AXES_EVERY == 0:
            self.optimiser.find_axes(samples.observations[:, 0])
        self._iterations += 1
        divergence = self._update(samples, deviation)

        miss = np.clip(target_kl / divergence, *_MISS_LIMITS)
        actor_settings["lr"].mul_(miss**_STEERING).clamp_(*_RATE_LIMITS)
        return {**figures, "kl": divergence, "rate": float(actor_settings["lr"])}

    def _update(self, samples: ppo.Samples, deviation: float) -> float:
        """Make one pass, and return the final KL divergence. It is in full precision: bf16 would blur a group."""
        device = samples.actions.device
        spread = torch.full((), deviation, device=device)
        for rows in torch.randperm(len(samples.actions), device=device).chunk(_MINIBATCHES):
            divergence = self._step(spread, *(part[rows] for part in samples))
        return max(divergence.item(), 1e-9)

    def _descend(self, deviation: torch.Tensor, *minibatch: torch.Tensor) -> torch.Tensor:
        """Take one step of the optimiser, and return the KL divergence before it."""
        loss, divergence = ppo.loss(self.network, ppo.Samples(*minibatch), deviation)
        self.optimiser.zero_grad()
        loss.backward()
        for mlp in self.network.actor, self.network.critic:
            torch.nn.utils.clip_grad_norm_(mlp.parameters(), _MAX_GRADIENT)
        self.optimiser.step()
        return divergence

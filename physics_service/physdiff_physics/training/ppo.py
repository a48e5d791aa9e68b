"""Proximal policy optimisation, with a Gaussian of scheduled deviation around the actor's output."""

from typing import NamedTuple

import numpy as np
import torch

from physdiff_physics.controller.worlds import UNASSISTED
from physdiff_physics.training.environment import Environment
from physdiff_physics.training.network import ActorCritic

HORIZON = 24
GAMMA, LAMBDA, CLIP = 0.97, 0.92, 0.2
_VALUE_SCALE = 0.1  # keeps returns within a few units


class Rollout(NamedTuple):
    """Flattened over steps and worlds."""

    observations: torch.Tensor  # normalised
    means: torch.Tensor
    actions: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor


def advantages(rewards: torch.Tensor, values: torch.Tensor, lost: torch.Tensor, ended: torch.Tensor) -> torch.Tensor:
    """Generalised advantage estimates (steps, worlds); `values` has one more step.

    An episode that merely ran out is worth what it was worth a step before. One that was lost is worth nothing.
    """
    after = torch.where(ended, values[:-1], values[1:]) * ~lost
    result = rewards + GAMMA * after - values[:-1]
    for step in reversed(range(len(result) - 1)):
        result[step] += GAMMA * LAMBDA * result[step + 1] * ~ended[step]
    return result


@torch.no_grad()
def collect(environment: Environment, network: ActorCritic, deviation: float) -> tuple[Rollout, dict[str, float]]:
    """Run every world for HORIZON steps."""
    device, w = network.mean.device, environment.worlds
    seen, means, actions, outcomes = [], [], [], []
    for _ in range(HORIZON):
        seen.append(torch.from_numpy(environment.observe()).to(device, copy=True))
        means.append(network.actor(network.normalise(seen[-1])).float())
        actions.append(means[-1] + deviation * torch.randn_like(means[-1]))
        alone = w.help == UNASSISTED
        outcomes.append((*environment.step(actions[-1].cpu().numpy()), alone, w.reward.copy(), w.error.copy()))
    seen.append(torch.from_numpy(environment.observe()).to(device))
    environment.reweigh()

    lost, ended, alone, rewards, errors = map(np.array, zip(*outcomes, strict=True))
    raw = torch.stack(seen)
    observations = network.normalise(raw)
    values = network.critic(observations)[..., 0].float()
    scaled, was_lost, has_ended = (torch.from_numpy(each).to(device) for each in (rewards * _VALUE_SCALE, lost, ended))
    gains = advantages(scaled, values, was_lost, has_ended)
    network.learn_scale(raw.flatten(0, 1))
    parts = observations[:-1], torch.stack(means), torch.stack(actions), gains, gains + values[:-1]
    return Rollout(*(part.flatten(0, 1) for part in parts)), {
        "reward": float(rewards.mean()),
        "error_mm": 1000 * float(errors[~lost].mean()),
        "unassisted_s": float(alone.sum() / 30 / max((lost & alone).sum(), 1)),  # between falls
        "helped_s": float((~alone).sum() / 30 / max((lost & ~alone).sum(), 1)),
    }


def loss(network: ActorCritic, batch: Rollout, deviation: float) -> tuple[torch.Tensor, torch.Tensor]:
    """The clipped objective plus the critic's error; and the KL divergence from the policy that acted."""
    means = network.actor(batch.observations).float()
    variance = 2 * deviation**2
    log_ratio = ((batch.actions - batch.means).square() - (batch.actions - means).square()).sum(dim=1) / variance
    ratio = log_ratio.clamp(max=3).exp()
    gain = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    objective = torch.minimum(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean()
    critic_error = (network.critic(batch.observations)[:, 0].float() - batch.returns).square().mean()
    # Past the torque limit an action does nothing more, so nothing else would pull it back.
    excess = (means.abs() - 3).relu().square().mean()
    return critic_error + excess - objective, (means.detach() - batch.means).square().sum(dim=1).mean() / variance

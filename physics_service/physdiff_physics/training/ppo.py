"""Proximal policy optimisation, with a Gaussian of scheduled deviation around the actor's output."""

from typing import NamedTuple

import numpy as np
import torch

from physdiff_physics.controller.worlds import UNASSISTED
from physdiff_physics.training.environment import Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

HORIZON = 24
# The paper has 0.99 and 0.95, and a billion samples. With a few percent of that, noise matters more than bias.
GAMMA, LAMBDA, CLIP = 0.96, 0.5, 0.2
_SYMMETRY = 0.03
_VALUE_SCALE = 0.1  # keeps returns within a few units


class Rollout(NamedTuple):
    """Flattened over steps and worlds."""

    observations: torch.Tensor  # normalised
    means: torch.Tensor
    actions: torch.Tensor
    symmetric: torch.Tensor  # the average of `means` and the mirror image's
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
def collect(
    environment: Environment, network: ActorCritic, mirror: Mirror, deviation: float
) -> tuple[Rollout, dict[str, float]]:
    """Run every world for HORIZON steps."""
    device, w = network.mean.device, environment.worlds
    seen, noises, outcomes = [], [], []
    for _ in range(HORIZON):
        seen.append(torch.from_numpy(environment.observe()).to(device, copy=True))
        mean = network.actor(network.normalise(seen[-1]))
        noises.append(deviation * torch.randn_like(mean))
        alone = w.help == UNASSISTED
        outcomes.append((*environment.step((mean + noises[-1]).cpu().numpy()), alone, w.reward.copy(), w.error.copy()))
    seen.append(torch.from_numpy(environment.observe()).to(device))
    environment.reweigh()

    lost, ended, alone, rewards, errors = map(np.array, zip(*outcomes, strict=True))
    # Each sample is used twice, the second time as its mirror image: tensors are (2, steps, worlds, ...).
    raw = torch.stack([torch.stack(seen), mirror.observations(torch.stack(seen))])
    network.learn_scale(raw.flatten(0, 2))
    values = network.critic(network.normalise(raw))[..., 0].mean(dim=0)
    scaled, was_lost, has_ended = (torch.from_numpy(each).to(device) for each in (rewards * _VALUE_SCALE, lost, ended))
    gains = advantages(scaled, values, was_lost, has_ended)
    observations = network.normalise(raw[:, :-1])
    means = network.actor(observations)
    noise = torch.stack([torch.stack(noises), mirror.actions(torch.stack(noises))])
    symmetric = (means + mirror.actions(means.flip(0))) / 2
    parts = (
        observations,
        means,
        means + noise,
        symmetric,
        gains.expand(2, -1, -1),
        (gains + values[:-1]).expand(2, -1, -1),
    )
    return Rollout(*(part.flatten(0, 2) for part in parts)), {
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
    lopsided = _SYMMETRY * (means - batch.symmetric).square().sum(dim=1).mean() / variance
    divergence = (means.detach() - batch.means).square().sum(dim=1).mean() / variance
    return critic_error + excess + lopsided - objective, divergence

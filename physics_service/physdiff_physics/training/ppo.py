"""Proximal policy optimisation, with a Gaussian of scheduled deviation around the actor's output."""

from typing import NamedTuple

import torch

from physdiff_physics.controller.worlds import UNASSISTED
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

HORIZON = 16
GAMMA, LAMBDA, CLIP = 0.97, 0.88, 0.2  # the paper has 0.99 and 0.95; the reference leaves little to plan
_SYMMETRY = 0.03
_CONTRAST = 10.0  # the weight of the critic's errors within a group, which are all that reaches the actor
_VALUE_SCALE = 0.075  # keeps returns within a few units


class Rollout(NamedTuple):
    """Each is (steps of groups, GROUP, ...)."""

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


def against_peers(gains: torch.Tensor) -> torch.Tensor:
    """Advantages (..., GROUP), each less the mean of the other pairs in its group.

    Four fifths of an advantage's variance is what the reference happened to do next. The group shares that, so it
    cancels. Wild groups are then scaled down, or a few falls would drown what the calm ones teach about precision.
    """
    pairs = gains.unflatten(-1, (-1, 2))
    own = pairs.mean(dim=-1, keepdim=True)
    relative = (pairs - (own.sum(dim=-2, keepdim=True) - own) / (GROUP // 2 - 1)).flatten(-2)
    variance = relative.square().mean(dim=-1, keepdim=True)
    return relative / (variance + variance.mean() + 1e-12).sqrt()


@torch.no_grad()
def collect(
    environment: Environment, network: ActorCritic, mirror: Mirror, deviation: float
) -> tuple[Rollout, dict[str, float]]:
    """Run every world for HORIZON steps. The two worlds of a pair get opposite noise."""
    device, w = network.mean.device, environment.worlds
    seen, noises, outcomes = [], [], []
    for _ in range(HORIZON):
        seen.append(environment.observe().to(device, copy=True))
        mean = network.actor(network.normalise(seen[-1]))
        half = deviation * torch.randn_like(mean[::2])
        noises.append(torch.stack([half, -half], dim=1).flatten(0, 1))
        alone = w.help == UNASSISTED
        outcomes.append((*environment.step(mean + noises[-1]), alone, w.reward.clone(), w.error.clone()))
    seen.append(environment.observe().to(device))
    environment.reweigh()

    lost, ended, alone, rewards, errors = (torch.stack(each).to(device) for each in zip(*outcomes, strict=True))
    # Each sample is used twice, the second time as its mirror image: tensors are (2, steps, worlds, ...).
    raw = torch.stack([torch.stack(seen), mirror.observations(torch.stack(seen))])
    network.learn_scale(raw.flatten(0, 2))
    values = network.critic(network.normalise(raw))[..., 0].mean(dim=0)
    gains = advantages(rewards * _VALUE_SCALE, values, lost, ended)
    observations = network.normalise(raw[:, :-1])
    means = network.actor(observations)
    noise = torch.stack([torch.stack(noises), mirror.actions(torch.stack(noises))])
    symmetric = (means + mirror.actions(means.flip(0))) / 2
    parts = (
        observations,
        means,
        means + noise,
        symmetric,
        against_peers(gains.unflatten(1, (-1, GROUP))).flatten(1).expand(2, -1, -1),
        (gains + values[:-1]).expand(2, -1, -1),
    )
    return Rollout(*(part.flatten(0, 2).unflatten(0, (-1, GROUP)) for part in parts)), {
        "reward": float(rewards.mean()),
        "error_mm": 1000 * float(errors[~lost].mean()),
        "unassisted_s": float(alone.sum() / 30 / (lost & alone).sum().clamp(min=1)),  # between falls
        "helped_s": float((~alone).sum() / 30 / (lost & ~alone).sum().clamp(min=1)),
    }


def loss(network: ActorCritic, batch: Rollout, deviation: float) -> tuple[torch.Tensor, torch.Tensor]:
    """The clipped objective plus the critic's error; and the KL divergence from the policy that acted."""
    means = network.actor(batch.observations)
    variance = 2 * deviation**2
    log_ratio = ((batch.actions - batch.means).square() - (batch.actions - means).square()).sum(dim=-1) / variance
    ratio = log_ratio.clamp(max=3).exp()
    gain = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    objective = torch.minimum(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean()
    miss = network.critic(batch.observations)[..., 0] - batch.returns
    critic_error = miss.square().mean() + _CONTRAST * miss.var(dim=1).mean()
    # Past the torque limit an action does nothing more, so nothing else would pull it back.
    excess = (means.abs() - 3).relu().square().mean()
    lopsided = _SYMMETRY * (means - batch.symmetric).square().sum(dim=-1).mean() / variance
    divergence = (means.detach() - batch.means).square().sum(dim=-1).mean() / variance
    return critic_error + excess + lopsided - objective, divergence

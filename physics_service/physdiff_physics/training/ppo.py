"""Proximal policy optimisation, with a Gaussian of scheduled deviation around the actor's output."""

from typing import NamedTuple

import torch

from physdiff_physics.assistance import UNASSISTED
from physdiff_physics.body import CONTROL_HZ
from physdiff_physics.training.environment import GROUP, Environment
from physdiff_physics.training.network import ActorCritic
from physdiff_physics.training.symmetry import Mirror

HORIZON = 16  # steps of every world in one iteration
GAMMA, LAMBDA, CLIP = 0.97, 0.88, 0.2  # the paper has 0.99 and 0.95; the reference leaves little to plan
_SYMMETRY = 0.03  # the weight of the actor's difference from its mirror image, which keeps a gait even
_CONTRAST = 10.0  # the weight of the critic's errors within a group, which are all that reaches the actor
_VALUE_SCALE = 0.075  # keeps returns within a few units
_MAX_ACTION = 4  # past the torque limit an action does nothing more, so nothing but a penalty would pull it back
_MAX_LOG_RATIO = 3  # so that one unlikely sample cannot swamp its minibatch


class Samples(NamedTuple):
    """What an iteration learns from. Each tensor is (steps of groups, GROUP, ...)."""

    observations: torch.Tensor  # normalised
    means: torch.Tensor
    actions: torch.Tensor
    symmetric: torch.Tensor  # the average of `means` and the mirror image's
    advantages: torch.Tensor
    returns: torch.Tensor


def advantages(rewards: torch.Tensor, values: torch.Tensor, lost: torch.Tensor, ended: torch.Tensor) -> torch.Tensor:
    """Return generalised advantage estimates (steps, worlds); `values` has one more step.

    An episode that merely ran out is worth what it was worth a step before. One that was lost is worth nothing.
    """
    after = torch.where(ended, values[:-1], values[1:]) * ~lost
    result = rewards + GAMMA * after - values[:-1]
    for step in reversed(range(len(result) - 1)):
        result[step] += GAMMA * LAMBDA * result[step + 1] * ~ended[step]
    return result


def against_peers(gains: torch.Tensor) -> torch.Tensor:
    """Return advantages (..., GROUP), each less the mean of the other pairs in its group.

    Four fifths of an advantage's variance is what the reference happened to do next. The group shares that, so it
    cancels. Wild groups are then scaled down, or a few falls would drown what the calm ones teach about precision.
    """
    pairs = gains.unflatten(-1, (-1, 2))
    own = pairs.mean(dim=-1, keepdim=True)
    others = (own.sum(dim=-2, keepdim=True) - own) / (GROUP // 2 - 1)
    relative = (pairs - others).flatten(-2)
    variance = relative.square().mean(dim=-1, keepdim=True)
    return relative / (variance + variance.mean() + 1e-12).sqrt()


@torch.no_grad()
def collect(
    environment: Environment, network: ActorCritic, mirror: Mirror, deviation: float
) -> tuple[Samples, dict[str, float]]:
    """Run every world for HORIZON steps. The two worlds of a pair get opposite noise."""
    device, w = network.mean.device, environment.worlds
    seen, noises, outcomes = [], [], []
    for _ in range(HORIZON):
        seen.append(environment.observe().to(device, copy=True))
        mean = network.actor(network.normalise(seen[-1]))
        half = deviation * torch.randn_like(mean[::2])
        noises.append(torch.stack([half, -half], dim=1).flatten(0, 1))
        unassisted = w.tier == UNASSISTED
        lost, ended = environment.step(mean + noises[-1])
        outcomes.append((lost, ended, unassisted, w.reward.clone(), w.error.clone()))
    seen.append(environment.observe().to(device))

    lost, ended, unassisted, rewards, errors = (torch.stack(each).to(device) for each in zip(*outcomes, strict=True))
    # Each sample is used twice, the second time as its mirror image: tensors are (2, steps, worlds, ...).
    raw = torch.stack([torch.stack(seen), mirror.observations(torch.stack(seen))])
    network.learn_scale(raw.flatten(0, 2))
    values = network.critic(network.normalise(raw))[..., 0].mean(dim=0)
    gains = advantages(rewards * _VALUE_SCALE, values, lost, ended)
    observations = network.normalise(raw[:, :-1])
    means = network.actor(observations)
    noise = torch.stack([torch.stack(noises), mirror.actions(torch.stack(noises))])
    symmetric = (means + mirror.actions(means.flip(0))) / 2
    relative_gains = against_peers(gains.unflatten(1, (-1, GROUP))).flatten(1)
    returns = gains + values[:-1]
    samples = Samples(
        observations=_by_group(observations),
        means=_by_group(means),
        actions=_by_group(means + noise),
        symmetric=_by_group(symmetric),
        advantages=_by_group(relative_gains.expand(2, -1, -1)),
        returns=_by_group(returns.expand(2, -1, -1)),
    )
    figures = {
        "reward": float(rewards.mean()),
        "error_mm": 1000 * float(errors[~lost].mean()),
        "unassisted_s": _seconds_between_losses(unassisted, lost),
        "helped_s": _seconds_between_losses(~unassisted, lost),
    }
    return samples, figures


def _by_group(tensor: torch.Tensor) -> torch.Tensor:
    """Reshape (2, steps, worlds, ...) to (steps of groups, GROUP, ...)."""
    return tensor.flatten(0, 2).unflatten(0, (-1, GROUP))


def _seconds_between_losses(counted: torch.Tensor, lost: torch.Tensor) -> float:
    losses = (lost & counted).sum().clamp(min=1)
    return float(counted.sum() / CONTROL_HZ / losses)


def loss(network: ActorCritic, batch: Samples, deviation: float | torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the clipped objective plus the critic's error; and the KL divergence from the policy that acted."""
    means = network.actor(batch.observations)
    twice_variance = 2 * deviation**2
    old_distance = (batch.actions - batch.means).square()
    new_distance = (batch.actions - means).square()
    log_ratio = (old_distance - new_distance).sum(dim=-1) / twice_variance
    ratio = log_ratio.clamp(max=_MAX_LOG_RATIO).exp()
    gain = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    objective = torch.minimum(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean()
    miss = network.critic(batch.observations)[..., 0] - batch.returns
    critic_error = miss.square().mean() + _CONTRAST * miss.var(dim=1).mean()
    excess = (means.abs() - _MAX_ACTION).relu().square().mean()
    lopsided = _SYMMETRY * (means - batch.symmetric).square().sum(dim=-1).mean() / twice_variance
    divergence = (means.detach() - batch.means).square().sum(dim=-1).mean() / twice_variance
    return critic_error + excess + lopsided - objective, divergence

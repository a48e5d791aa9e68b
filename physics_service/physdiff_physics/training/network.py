"""The actor and the critic."""

from itertools import pairwise

import torch
from torch import nn

from physdiff_physics.controller.observation import OBSERVATIONS
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.policy import OBSERVATION_CLIP

# The actor runs once per frame on the CPU, so it is far smaller than the paper's (1024, 1024, 512).
ACTOR_WIDTHS = (512, 384, 256)
CRITIC_WIDTHS = (512, 384, 256)


def _mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layer = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(layer.weight, gain=1.2 if len(layers) < 2 * (len(widths) - 2) else 0.01)
        nn.init.zeros_(layer.bias)
        layers += [layer, nn.SiLU()]
    return nn.Sequential(*layers[:-1])


class ActorCritic(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor
    seen: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.actor = _mlp(OBSERVATIONS, *ACTOR_WIDTHS, ACTIONS)
        self.critic = _mlp(OBSERVATIONS, *CRITIC_WIDTHS, 1)
        self.register_buffer("mean", torch.zeros(OBSERVATIONS))
        self.register_buffer("deviation", torch.ones(OBSERVATIONS))
        self.register_buffer("seen", torch.zeros(()))

    def normalise(self, observations: torch.Tensor) -> torch.Tensor:
        return ((observations - self.mean) / self.deviation).clamp(-OBSERVATION_CLIP, OBSERVATION_CLIP)

    def learn_scale(self, observations: torch.Tensor) -> None:
        """Move the normalisation towards this batch's, by less each time."""
        self.seen += 1
        variance, mean = torch.var_mean(observations, dim=0)
        variance += 1e-4 + (1 - 1 / self.seen) * (mean - self.mean) ** 2
        self.deviation.copy_(self.deviation.square().lerp(variance, 1 / self.seen).sqrt())
        self.mean.lerp_(mean, 1 / self.seen)

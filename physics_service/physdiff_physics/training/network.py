"""The actor and the critic."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import nn

from physdiff import weights
from physdiff_physics.controller.observation import OBSERVATIONS
from physdiff_physics.controller.worlds import ACTIONS
from physdiff_physics.policy import FORMAT, OBSERVATION_CLIP

# The actor runs once per frame on the CPU, so it is far smaller than the paper's (1024, 1024, 512).
ACTOR_WIDTHS = (512, 384, 256)
CRITIC_WIDTHS = (512, 384, 256)
_HIDDEN_GAIN = 1.2  # a little over 1, to make up for what SiLU takes away
_OUTPUT_GAIN = 0.01  # so that a new actor starts by leaving the PD targets at the reference
_MIN_VARIANCE = 1e-4  # so that a constant column is not magnified without limit


def _mlp(*widths: int) -> nn.Sequential:
    *hidden, output = pairwise(widths)
    layers: list[nn.Module] = []
    for inputs, outputs in hidden:
        layers += [_linear(inputs, outputs, _HIDDEN_GAIN), nn.SiLU()]
    return nn.Sequential(*layers, _linear(*output, _OUTPUT_GAIN))


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain=gain)
    nn.init.zeros_(layer.bias)
    return layer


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

    def load_weights(self, path: Path) -> None:
        """Take the weights of a policy file."""
        tensors, _ = weights.read(path, FORMAT)
        self.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})

    def normalise(self, observations: torch.Tensor) -> torch.Tensor:
        return ((observations - self.mean) / self.deviation).clamp(-OBSERVATION_CLIP, OBSERVATION_CLIP)

    def learn_scale(self, observations: torch.Tensor) -> None:
        """Move the normalisation towards this batch's, by less each time."""
        self.seen += 1
        variance, mean = torch.var_mean(observations, dim=0)
        variance += _MIN_VARIANCE + (1 - 1 / self.seen) * (mean - self.mean) ** 2
        self.deviation.copy_(self.deviation.square().lerp(variance, 1 / self.seen).sqrt())
        self.mean.lerp_(mean, 1 / self.seen)

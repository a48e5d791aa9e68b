"""The trained policy's mean action and its value, so that serving on the CPU needs no torch."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from physdiff import weights
from physdiff.errors import InvalidInputError
from physdiff_physics.compute import mlp
from physdiff_physics.controller.observation import OBSERVATIONS
from physdiff_physics.controller.worlds import ACTIONS

SHIPPED = Path(__file__).parent / "weights" / "policy.safetensors"
FORMAT = "physdiff-policy-1"  # stands for the body, observation and action as well as the file's layout
OBSERVATION_CLIP = 8.0  # deviations; so that a fall or an impact gives no input far from those seen in training

Layers = list[tuple[np.ndarray, np.ndarray]]  # each one's weight and bias


class Policy:
    """The actor and its critic: MLPs with SiLU between their layers, on normalised observations."""

    def __init__(self, path: Path = SHIPPED) -> None:
        tensors, _ = weights.read(path, FORMAT)
        with weights.unpacking(path):
            self.mean = tensors["mean"].astype(np.float32).reshape(OBSERVATIONS)
            self.scale = 1 / tensors["deviation"].astype(np.float32).reshape(OBSERVATIONS)
            self.layers, self.critic_layers = _layers(tensors, "actor"), _layers(tensors, "critic")
        # The compiled loops check no bounds.
        if not _lead_to(self.layers, ACTIONS):
            raise InvalidInputError(f"{path}: its layers do not lead from {OBSERVATIONS} inputs to {ACTIONS} actions")
        if not _lead_to(self.critic_layers, 1):
            raise InvalidInputError(f"{path}: its critic does not lead from {OBSERVATIONS} inputs to a value")
        self._actor = tuple(mlp.pack(*layer) for layer in self.layers)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return mlp.forward(self._normalised(observations), self._actor)

    def value(self, observations: np.ndarray) -> np.ndarray:
        """Return how well the critic expects each world to go on: (rows,)."""
        return mlp.forward(self._normalised(observations), self._critic)[:, 0]

    @cached_property
    def _critic(self) -> tuple[mlp.Layer, ...]:
        return tuple(mlp.pack(*layer) for layer in self.critic_layers)

    def _normalised(self, observations: np.ndarray) -> np.ndarray:
        x = (observations - self.mean) * self.scale
        np.maximum(x, -OBSERVATION_CLIP, out=x)  # np.clip is slow on so few rows
        np.minimum(x, OBSERVATION_CLIP, out=x)
        return x


def _layers(tensors: Mapping[str, np.ndarray], network: str) -> Layers:
    own = {name: value.astype(np.float32) for name, value in tensors.items() if name.startswith(f"{network}.")}
    numbers = sorted({int(name.split(".")[1]) for name in own})
    return [(own[f"{network}.{n}.weight"], own[f"{network}.{n}.bias"].ravel()) for n in numbers]


def _lead_to(layers: Layers, outputs: int) -> bool:
    widths = [OBSERVATIONS, *(len(bias) for _, bias in layers)]
    return [weight.T.shape for weight, _ in layers] == list(pairwise(widths)) and widths[-1] == outputs

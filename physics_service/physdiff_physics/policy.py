"""The trained policy's mean action, so that serving on the CPU needs no torch."""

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


class Policy:
    """An MLP with SiLU between its layers, on normalised observations."""

    def __init__(self, path: Path = SHIPPED) -> None:
        stored, _ = weights.read(path, FORMAT)
        tensors = {name: value.astype(np.float32) for name, value in stored.items() if "critic" not in name}
        with weights.unpacking(path):
            self.mean = tensors["mean"].reshape(OBSERVATIONS)
            self.scale = 1 / tensors["deviation"].reshape(OBSERVATIONS)
            numbers = sorted({int(name.split(".")[1]) for name in tensors if name.startswith("actor.")})
            self.layers = [(tensors[f"actor.{n}.weight"], tensors[f"actor.{n}.bias"].ravel()) for n in numbers]
        # The compiled loops check no bounds.
        widths = [OBSERVATIONS, *(len(bias) for _, bias in self.layers)]
        if [weight.T.shape for weight, _ in self.layers] != list(pairwise(widths)) or widths[-1] != ACTIONS:
            raise InvalidInputError(f"{path}: its layers do not lead from {OBSERVATIONS} inputs to {ACTIONS} actions")
        self._packed = tuple(mlp.pack(*layer) for layer in self.layers)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        x = (observations - self.mean) * self.scale
        np.maximum(x, -OBSERVATION_CLIP, out=x)  # np.clip is slow on so few rows
        np.minimum(x, OBSERVATION_CLIP, out=x)
        return mlp.forward(x, self._packed)

"""The trained policy's mean action, in NumPy, so that serving needs no torch."""

from pathlib import Path

import numpy as np

from physdiff import weights

SHIPPED = Path(__file__).parent / "weights" / "policy.safetensors"
FORMAT = "physdiff-policy-1"  # stands for the character, observation and action as well as the file's layout
OBSERVATION_CLIP = 8.0


class Policy:
    """An MLP with SiLU between its layers, on normalised observations."""

    def __init__(self, path: Path = SHIPPED) -> None:
        stored, _ = weights.read(path, FORMAT)
        tensors = {name: value.astype(np.float32) for name, value in stored.items()}
        self._mean, self._scale = tensors["mean"], 1 / tensors["deviation"]
        layers = sorted({int(name.split(".")[1]) for name in tensors if name.startswith("actor.")})
        self._layers = [(tensors[f"actor.{n}.weight"].T.copy(), tensors[f"actor.{n}.bias"]) for n in layers]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        x = (observations - self._mean) * self._scale
        np.minimum(np.maximum(x, -OBSERVATION_CLIP, out=x), OBSERVATION_CLIP, out=x)
        for weight, bias in self._layers[:-1]:
            half = 0.5 * (x @ weight + bias)
            x = half + half * np.tanh(half)  # SiLU, with no overflow
        weight, bias = self._layers[-1]
        return x @ weight + bias

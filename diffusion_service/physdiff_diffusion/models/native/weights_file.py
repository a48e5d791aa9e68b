"""The denoiser's weights file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from physdiff import weights
from physdiff.motion import checks, known
from physdiff_diffusion import examples
from physdiff_diffusion.examples import Example
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network, Shape

SHIPPED = Path(__file__).parents[2] / "weights" / "denoiser.safetensors"
FORMAT, _FORMAT_1 = "physdiff-denoiser-2", "physdiff-denoiser-1"  # each also stands for the text encoder
_FEATURES_1: dict[str, Any] = {
    "fps": 20.0,
    "frames_per_token": 4,
    "columns": 89,
    "parts": 3,
}  # which that format left unsaid


class Weights(NamedTuple):
    network: Network
    facts: dict[str, Any]
    examples: list[Example]


def shape_of(stated: dict[str, Any]) -> Shape:
    """From what a weights file or a checkpoint of any format says."""
    return Shape(**(_FEATURES_1 | stated))


def save(path: Path, network: Network, facts: dict[str, Any], clips: Sequence[Example] = ()) -> None:
    tensors = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    tensors["examples"], records = examples.packed(clips)
    weights.write(path, FORMAT, tensors, facts | {"shape": asdict(network.shape), "examples": records})


def load(path: Path, dropout: float = 0.0) -> Weights:
    tensors, facts = weights.read(path, FORMAT, _FORMAT_1)
    with weights.unpacking(path):
        shape = shape_of(facts["shape"])
        # Before anything of that size is made.
        sizes = {"qkv": (3 * shape.width, shape.width), "up": (shape.hidden, shape.width)}
        fits = all(tensors[f"blocks.{n}.{k}.weight"].shape == sizes[k] for n in range(shape.layers) for k in sizes)
        fits &= tensors["frames_in.weight"].shape[1] == shape.frames_per_token * (shape.columns + shape.parts)
        fits &= (shape.columns, shape.parts) in (
            (features.HANDS.start, known.COARSE_PARTS),
            (features.COLUMNS, known.PARTS),
        )
        checks.fps(shape.fps)
        if not (fits and shape.layers > 0 and shape.heads > 0 and shape.width % (4 * shape.heads) == 0):
            raise ValueError(f"its tensors do not make a network of {shape}")
        clips = examples.unpacked(tensors.pop("examples", np.empty(0)), facts.pop("examples", ()))
        network = Network(shape, dropout)
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return Weights(network, facts, clips)

"""The denoiser's weights file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from physdiff import weights
from physdiff.motion import checks, known
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.network import Network, Shape

SHIPPED = Path(__file__).parents[2] / "weights" / "denoiser.safetensors"
FORMAT, _FORMAT_1 = "physdiff-denoiser-2", "physdiff-denoiser-1"  # each also stands for the text encoder
_FEATURES_1 = {"fps": 20.0, "frames_per_token": 4, "columns": 89, "parts": 3}  # which that format left unsaid


def shape_of(stated: dict[str, Any]) -> Shape:
    """From what a weights file or a checkpoint of any format says."""
    return Shape(**(_FEATURES_1 | stated))


def save(path: Path, network: Network, facts: dict[str, Any]) -> None:
    tensors = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    weights.write(path, FORMAT, tensors, facts | {"shape": asdict(network.shape)})


def load(path: Path, dropout: float = 0.0) -> tuple[Network, dict[str, Any]]:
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
        network = Network(shape, dropout)
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return network, facts

"""The denoiser's weights file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from physdiff import weights
from physdiff_diffusion.models.native.network import Network, Shape

SHIPPED = Path(__file__).parents[2] / "weights" / "denoiser.safetensors"
FORMAT = "physdiff-denoiser-1"  # stands for the features and the text encoder as well as the file's layout


def save(path: Path, network: Network, facts: dict[str, Any]) -> None:
    tensors = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    weights.write(path, FORMAT, tensors, facts | {"shape": asdict(network.shape)})


def load(path: Path, dropout: float = 0.0) -> tuple[Network, dict[str, Any]]:
    tensors, facts = weights.read(path, FORMAT)
    with weights.unpacking(path):
        shape = Shape(**facts["shape"])
        # Before anything of that size is made.
        sizes = {"qkv": (3 * shape.width, shape.width), "up": (shape.hidden, shape.width)}
        fits = all(tensors[f"blocks.{n}.{k}.weight"].shape == sizes[k] for n in range(shape.layers) for k in sizes)
        if not (fits and shape.layers > 0 and shape.heads > 0 and shape.width % (4 * shape.heads) == 0):
            raise ValueError(f"its tensors do not make a network of {shape}")
        network = Network(shape, dropout)
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return network, facts

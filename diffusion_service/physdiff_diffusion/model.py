"""The denoiser's weights file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from physdiff import weights
from physdiff_diffusion.network import Network, Shape

SHIPPED = Path(__file__).parent / "weights" / "denoiser.safetensors"
FORMAT = "physdiff-denoiser-1"  # stands for the features and the text encoder as well as the file's layout


def save(path: Path, network: Network, facts: dict[str, Any]) -> None:
    tensors = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    weights.write(path, FORMAT, tensors, facts | {"shape": asdict(network.shape)})


def load(path: Path, dropout: float = 0.0) -> tuple[Network, dict[str, Any]]:
    tensors, facts = weights.read(path, FORMAT)
    network = Network(Shape(**facts["shape"]), dropout)
    network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return network, facts

"""HumanAct12's public action recogniser (Guo et al., 2020), whose features are also those of its FID."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn


class Recogniser(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.recurrent = nn.GRU(72, 128, num_layers=2, batch_first=True)
        self.linear1, self.linear2 = nn.Linear(128, 30), nn.Linear(30, 12)
        self.load_state_dict(load_file(path))

    @torch.no_grad()
    def forward(self, joints: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features (clips, 30) and labels, from joints (clips, frames, 24, 3) and the GRU's start (clips, 2, 128)."""
        x = torch.tensor(joints - joints[:, :1, :1]).float().flatten(2)
        outputs, _ = self.recurrent(x, torch.tensor(state).float().transpose(0, 1).contiguous())
        features = self.linear1(outputs[:, -1]).tanh()
        return features.numpy(), self.linear2(features).argmax(dim=1).numpy()

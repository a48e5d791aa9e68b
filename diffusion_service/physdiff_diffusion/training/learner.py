"""A network being trained: its optimisers, its moving average, and their checkpoint."""

import copy
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import torch

from physdiff_diffusion.models.native.network import Network

_AVERAGE_STEPS = 400  # the weights that are saved are a moving average over about this many
_WEIGHT_DECAY = 0.05


class Learner:
    """Muon trains the transformer's matrices, and AdamW the rest."""

    def __init__(self, network: Network, steps: int = 0) -> None:
        self.network, self.steps = network, steps
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        matrices = [each for each in network.blocks.parameters() if each.ndim == 2]
        others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
        self._optimisers: dict[str, torch.optim.Optimizer] = {
            "muon": torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            "adam": torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
        }

    def step(self, losses: Iterable[torch.Tensor], rate: float) -> torch.Tensor:
        """One update on the sum of the losses, which it returns."""
        self.steps += 1
        self.network.zero_grad()
        total = torch.zeros((), device=self.network.mean.device)
        for loss in losses:
            loss.backward()
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimiser in self._optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        share = min(max(1 / _AVERAGE_STEPS, 10 / self.steps), 1)
        with torch.no_grad():
            for averaged, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
                averaged.lerp_(latest, share)
        return total

    def state(self) -> dict[str, Any]:
        states = {name: part.state_dict() for name, part in self._parts().items()}
        return states | {"steps": self.steps, "shape": asdict(self.network.shape)}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, torch.nn.Module | torch.optim.Optimizer]:
        return {"network": self.network, "average": self.average, **self._optimisers}

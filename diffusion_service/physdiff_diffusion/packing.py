"""Linear layers for inference on x86, with their weights laid out once in the order that oneDNN reads them.

The arithmetic is still fp32. Torch's default goes through MKL, which packs the weights again on every call and is
slow on AMD processors.
"""

import torch
from torch import nn

_TYPICAL_ROWS = 128


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.in_features = layer.in_features
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        self._bias = layer.bias.detach()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")


def pack_for_cpu(network: nn.Module) -> None:
    """Swap a network's linear layers in place. It can no longer be trained or saved."""
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        for name, layer in list(network.named_modules()):
            if isinstance(layer, nn.Linear):
                network.set_submodule(name, _PackedLinear(layer))

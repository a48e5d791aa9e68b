"""Linear layers for inference, in full or half precision."""

import copy

import torch
from torch import nn
from torch.nn import functional as F

_TYPICAL_ROWS = 128
_PACKS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def fast_half(device: str) -> torch.dtype | None:
    """The 16-bit type that this hardware multiplies faster than fp32, if there is one."""
    if device == "cuda":
        return torch.float16 if torch.cuda.get_device_capability() >= (7, 0) else None
    return torch.bfloat16 if _PACKS and torch.cpu._is_avx512_bf16_supported() else None


class _Linear(nn.Module):
    """On x86 the weights are laid out once in the order that oneDNN reads them.

    Torch's default goes through MKL, which packs them again on every call and is slow on AMD processors.
    """

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.in_features, self._dtype = layer.in_features, dtype
        self._weight, self._bias = layer.weight.detach().to(dtype), layer.bias.detach().to(dtype)
        self._packed = _PACKS and self._weight.is_cpu
        if self._packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self._packed:
            return torch.ops.mkldnn._linear_pointwise.default(
                x.to(self._dtype), self._weight, self._bias, "none", [], ""
            )
        return F.linear(x.to(self._dtype), self._weight, self._bias)


def convert(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy for inference. `dtype` is for the repeated layers; the input, output, sums and norms stay fp32."""
    repeated = {part for each in network.modules() if isinstance(each, nn.ModuleList) for part in each.modules()}
    linears = (layer for layer in network.modules() if isinstance(layer, nn.Linear))
    swaps = {id(layer): _Linear(layer, dtype if layer in repeated else torch.float32) for layer in linears}
    return copy.deepcopy(network, swaps)

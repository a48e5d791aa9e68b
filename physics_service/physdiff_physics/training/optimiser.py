"""Adam, run along the principal axes of each layer's inputs.

The observation's columns nearly repeat each other, and what matters for precision (an error of millimetres, an
acceleration) is in their small differences. Plain Adam spends its step on the large axes and barely moves along those.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

_MOMENTUM, _MEMORY = 0.9, 0.99
_FLOOR = 0.03  # of the mean variance: an axis with less than this is magnified no further


class WhitenedAdam(torch.optim.Optimizer):
    """One parameter group for each MLP. Its saved state is laid out as Adam's; the axes are not part of it.

    Its rates, state and axes are tensors beside the parameters, and change in place, so that a step can be replayed.
    """

    def __init__(self, mlps: list[nn.Sequential], rate: float) -> None:
        super().__init__([{"params": mlp.parameters()} for mlp in mlps], {"lr": rate})
        self._mlps = mlps
        self._axes: dict[nn.Module, torch.Tensor] = {}
        for mlp in mlps:
            for each in mlp.parameters():
                moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
                self.state[each] = {"step": torch.zeros(()), **moments}
        self._move_to_device()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._move_to_device()

    def _move_to_device(self) -> None:
        for group in self.param_groups:
            device = group["params"][0].device
            group["lr"] = torch.tensor(float(group["lr"]), device=device)
            for each in group["params"]:  # copies, since older checkpoints' tensors share memory
                self.state[each] = {name: value.to(device, copy=True) for name, value in self.state[each].items()}

    @torch.no_grad()
    def find_axes(self, inputs: torch.Tensor) -> None:
        """Find each layer's axes from a batch that all the MLPs take: before the first step, and now and then."""
        for mlp in self._mlps:
            x = inputs
            for layer in mlp:
                if isinstance(layer, nn.Linear):
                    padded = F.pad(x, (0, 1), value=1.0)  # the bias is one more input
                    variances, axes = torch.linalg.eigh(padded.T @ padded / len(x))
                    axes *= (variances / variances.mean() + _FLOOR).rsqrt()
                    self._axes.setdefault(layer, axes).copy_(axes)
                x = layer(x)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for mlp, group in zip(self._mlps, self.param_groups, strict=True):
            for layer in mlp:
                if layer in self._axes:
                    self._step_layer(list(layer.parameters()), self._axes[layer], group["lr"])

    def _step_layer(self, parameters: list[nn.Parameter], axes: torch.Tensor, rate: torch.Tensor) -> None:
        """Step a weight and its bias as one matrix, whose last column is the bias."""
        states = [self.state[each] for each in parameters]
        gradient = torch.column_stack([each.grad for each in parameters if each.grad is not None])
        momentum = torch.column_stack([state["exp_avg"] for state in states])
        squares = torch.column_stack([state["exp_avg_sq"] for state in states])
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        squares.lerp_((gradient @ axes).square(), 1 - _MEMORY)
        steps = states[0]["step"] + 1
        spread = (squares / (1 - _MEMORY**steps)).sqrt() + 1e-10
        change = (momentum @ axes / spread).clamp(-1, 1) @ axes.T
        weight_and_bias = slice(-1), slice(-1, None)
        for parameter, state, columns in zip(parameters, states, weight_and_bias, strict=True):
            parameter.sub_(rate * change[:, columns].reshape(parameter.shape))
            state["step"].copy_(steps)
            state["exp_avg"].copy_(momentum[:, columns].reshape(parameter.shape))
            state["exp_avg_sq"].copy_(squares[:, columns].reshape(parameter.shape))

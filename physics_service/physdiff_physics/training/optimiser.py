"""Adam, run along the principal axes of each layer's inputs.

The observation's columns nearly repeat each other, and what matters for precision (an error of millimetres, an
acceleration) is in their small differences. Plain Adam spends its step on the large axes and barely moves along those.
"""

import torch
from torch import nn
from torch.nn import functional as F

_MOMENTUM, _MEMORY = 0.9, 0.99
_FLOOR = 0.03  # of the mean variance: an axis with less than this is magnified no further


class WhitenedAdam(torch.optim.Optimizer):
    """One parameter group for each MLP. Its saved state is laid out as Adam's; the axes are not part of it."""

    def __init__(self, mlps: list[nn.Sequential], rate: float) -> None:
        super().__init__([{"params": mlp.parameters()} for mlp in mlps], {"lr": rate})
        self._mlps = mlps
        self._axes: dict[nn.Module, torch.Tensor] = {}
        for mlp in mlps:
            for each in mlp.parameters():
                moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
                self.state[each] = {"step": torch.zeros(()), **moments}

    @torch.no_grad()
    def find_axes(self, inputs: torch.Tensor) -> None:
        """Find each layer's axes from a batch that all the MLPs take: before the first step, and now and then."""
        for mlp in self._mlps:
            x = inputs
            for layer in mlp:
                if isinstance(layer, nn.Linear):
                    padded = F.pad(x, (0, 1), value=1.0)  # the bias is one more input
                    variances, axes = torch.linalg.eigh(padded.T @ padded / len(x))
                    self._axes[layer] = axes * (variances / variances.mean() + _FLOOR).rsqrt()
                x = layer(x)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for mlp, group in zip(self._mlps, self.param_groups, strict=True):
            for layer in mlp:
                if layer in self._axes:
                    self._step_layer(list(layer.parameters()), self._axes[layer], group["lr"])

    def _step_layer(self, parameters: list[nn.Parameter], axes: torch.Tensor, rate: float) -> None:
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
            state["step"] = steps
            state["exp_avg"] = momentum[:, columns].reshape(parameter.shape)
            state["exp_avg_sq"] = squares[:, columns].reshape(parameter.shape)

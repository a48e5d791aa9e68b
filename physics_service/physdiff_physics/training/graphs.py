"""CUDA graphs. A step of the optimiser is hundreds of small kernels, which take longer to launch than to run."""

from collections.abc import Callable

import torch

_WARM_UP_CALLS = 3  # in which libraries make the handles and workspaces that a capture may not


class Replayed:
    """A function of CUDA tensors whose shapes never change. After its first few calls, its kernels are replayed.

    It may change other tensors only in place, and each call overwrites the last one's result.
    """

    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        self._function = function
        self._stream = torch.cuda.Stream()  # the default stream cannot be captured
        self._graph = torch.cuda.CUDAGraph()
        self._calls = 0

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            return self._warm_up(inputs)
        if self._calls == _WARM_UP_CALLS + 1:
            self._inputs = [each.clone() for each in inputs]
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._function(*self._inputs)
        for kept, given in zip(self._inputs, inputs, strict=True):
            kept.copy_(given)
        self._graph.replay()
        return self._result

    def _warm_up(self, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            result = self._function(*inputs)
        torch.cuda.synchronize()
        return result

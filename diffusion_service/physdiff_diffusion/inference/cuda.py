"""Passes on an NVIDIA GPU, replayed as CUDA graphs: launching a small network's kernels takes longer than they do."""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import nn

_GRAPHS = 64  # that are kept


class Graphed:
    """The network, with a graph for each shape of its inputs. A result lasts until the next call."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._pool = torch.cuda.graph_pool_handle()  # graphs run one at a time, so they share their scratch memory
        self._graph = lru_cache(_GRAPHS)(self._capture)

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self._graph(tuple((each.shape, each.dtype) for each in inputs))(*inputs)

    def _capture(self, layout: tuple[tuple[torch.Size, torch.dtype], ...]) -> Callable[..., torch.Tensor]:
        slots = [torch.ones(shape, dtype=dtype, device="cuda") for shape, dtype in layout]
        self._network(*slots)  # libraries set themselves up on their first call, which cannot be captured
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool):
            estimates = self._network(*slots)

        def replay(*inputs: torch.Tensor) -> torch.Tensor:
            for slot, each in zip(slots, inputs, strict=True):
                slot.copy_(each)
            graph.replay()
            return estimates

        return replay

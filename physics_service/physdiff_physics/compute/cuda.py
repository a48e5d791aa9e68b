"""The controller on an NVIDIA GPU: torch holds the arrays and runs the policy, and numba-cuda runs the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from physdiff_physics.compute.interface import map_arrays
from physdiff_physics.policy import OBSERVATION_CLIP, Policy


class CudaCompute:
    """A `Compute` on torch tensors."""

    device = "cuda"
    steps_per_wait = 16  # waiting drains the GPU's queue; this many steps waste at most half a second of motion

    def put(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def get(self, array: torch.Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def kernel(
        self, function: Callable[..., None], where: torch.Tensor, worlds: Any, *others: Any
    ) -> Callable[[], None]:
        from physdiff_physics.compute import cuda_kernels  # the only module that needs numba-cuda

        return cuda_kernels.bind(function, where, worlds, *others)

    def actor(
        self, policy: Policy, where: torch.Tensor, observations: torch.Tensor, actions: torch.Tensor
    ) -> Callable[[], None]:
        mean, scale = self.put(policy.mean), self.put(policy.scale)
        *hidden, last = map_arrays(self.put, tuple(policy.layers))

        def decide() -> None:  # for all worlds, since picking rows by a mask would wait for the device
            x = ((observations - mean) * scale).clamp(-OBSERVATION_CLIP, OBSERVATION_CLIP)
            for layer in hidden:
                x = F.silu(F.linear(x, *layer))
            actions[:] = F.linear(x, *last)

        return decide

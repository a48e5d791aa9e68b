"""The controller's functions of one world, as CUDA kernels with a thread for each world."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba import cuda

from physdiff_physics.compute.compiling import kept_on_disk, source_digest
from physdiff_physics.compute.interface import map_arrays

_BLOCK = 16  # threads; each has much to do, so small blocks spread a few thousand worlds over the whole GPU

cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False


def per_thread(function: Callable[..., None]) -> Callable[..., None]:
    version = source_digest()

    def kernel(where: Any, worlds: Any, others: Any) -> None:
        _ = version  # as on the CPU, it keys the cache
        i = cuda.grid(1)
        if i < len(where) and where[i]:
            function(worlds, i, *others)

    kernel.__qualname__ = function.__name__
    return kernel


@cache
def _compiled(function: Callable[..., None]) -> Any:
    return kept_on_disk(cuda.jit(per_thread(function)))


def bind(function: Callable[..., None], where: Any, worlds: Any, *others: Any) -> Callable[[], None]:
    """Do what `Compute.kernel` does, for CUDA tensors. The call launches on the default stream, as torch does."""
    blocks = math.ceil(len(where) / _BLOCK)
    launch = _compiled(function)[blocks, _BLOCK]
    return partial(launch, *map_arrays(cuda.as_cuda_array, (where, worlds, others)))

"""The controller's functions of one world, as CUDA kernels with a thread for each world."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from numba import cuda

from physdiff_physics.controller.worlds import map_arrays

_BLOCK = 16  # threads; each has much to do, so small blocks spread a few thousand worlds over the whole GPU

cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False


def per_thread(function: Callable[..., None]) -> Callable[..., None]:
    def kernel(where: Any, worlds: Any, others: Any) -> None:
        i = cuda.grid(1)
        if i < len(where) and where[i]:
            function(worlds, i, *others)

    return kernel


@cache
def _compiled(function: Callable[..., None]) -> Any:
    return cuda.jit(per_thread(function))


def bind(function: Callable[..., None], where: Any, worlds: Any, *others: Any) -> Callable[[], None]:
    """`Engine.kernel`, for CUDA tensors. It launches on the default stream, as torch does."""
    launch = _compiled(function)[-(-len(where) // _BLOCK), _BLOCK]
    return partial(launch, *map_arrays(cuda.as_cuda_array, (where, worlds, others)))

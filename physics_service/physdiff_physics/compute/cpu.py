"""The controller on the CPU: loops over worlds, compiled by Numba and cached on disk. They release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from physdiff_physics.compute.compiling import compiled, source_digest
from physdiff_physics.policy import Policy

_WORLDS_PER_THREAD = 128  # fewer than this, and handing a loop to a thread costs more than it saves


class CpuCompute:
    """A `Compute` on NumPy arrays."""

    steps_per_wait = 1

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads)  # it starts threads only when it is given work

    def put(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def kernel(self, function: Callable[..., None], where: np.ndarray, worlds: Any, *others: Any) -> Callable[[], None]:
        arrays = where, worlds, others
        loop = cache(partial(_entry_point, function, arrays))  # at the first call, as some kernels are never used
        parts = min(self._threads, len(where) // _WORLDS_PER_THREAD)
        if parts <= 1:
            return lambda: loop()(0, len(where), where, worlds, others)
        edges = [part * len(where) // parts for part in range(parts + 1)]

        def run_part(part: int) -> None:
            loop()(edges[part], edges[part + 1], where, worlds, others)

        def run_all() -> None:
            list(self._pool.map(run_part, range(parts)))

        return run_all

    def actor(
        self, policy: Policy, where: np.ndarray, observations: np.ndarray, actions: np.ndarray
    ) -> Callable[[], None]:
        def decide() -> None:
            if np.count_nonzero(where) == len(where):
                actions[:] = policy(observations)
            else:
                actions[where] = policy(observations[where])

        return decide


def _entry_point(function: Callable[..., None], arrays: tuple[Any, ...]) -> Callable[..., None]:
    """Return the loop as compiled for these arrays. Calling it skips working their types out again at each step."""
    return _compiled_loop(function).compile((numba.intp, numba.intp, *map(_type_of, arrays)))


def _type_of(arrays: Any) -> Any:
    """Return Numba's type, but by the strides alone: one world of a strided array then runs the code of many."""
    if isinstance(arrays, tuple):
        return numba.types.BaseTuple.from_types([_type_of(each) for each in arrays], type(arrays))
    is_strided = arrays.ndim > 1 and arrays.strides[0] > arrays[:1].nbytes > 0
    return numba.typeof(arrays).copy(layout="A") if is_strided else numba.typeof(arrays)


@cache
def _compiled_loop(function: Callable[..., None]) -> Any:
    """Compile a loop of `function(worlds, i, *others)` over the worlds from `start` to `stop` that are in a mask."""
    version = source_digest()

    def loop(start: int, stop: int, where: np.ndarray, worlds: Any, others: Any) -> None:
        _ = version  # Numba notices changes to this file only, but keys its cache on closure variables too
        for i in range(start, stop):
            if where[i]:
                function(worlds, i, *others)

    loop.__qualname__ = function.__name__  # names the cache's files
    # Nothing here allocates, and counting references to the arrays would take a third of the time. The option that
    # turns it off is private, which is why pyproject.toml bounds Numba's version.
    return compiled(loop, _nrt=False)

"""Loops over worlds, compiled for the CPU and cached on disk. They release the GIL."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from physdiff.motion import skeleton, surface
from physdiff_physics import character


@cache
def on_cpu(function: Callable[..., None]) -> Callable[..., None]:
    """From `function(worlds, i, *others)` to `loop(start, stop, where, worlds, *others)`; `where` is a mask."""
    # Numba notices changes to this file only, but keys its cache on closure variables too.
    used = [Path(inspect.getfile(each)) for each in (function, character, skeleton, surface)]
    sources = sorted(Path(__file__).parent.glob("*.py")) + used
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

    def loop(start: int, stop: int, where: np.ndarray, worlds: Any, *others: Any) -> None:
        _ = version
        for i in range(start, stop):
            if where[i]:
                function(worlds, i, *others)

    loop.__qualname__ = function.__name__  # names the cache's files
    # Nothing here allocates, and counting references to the arrays would take a third of the time.
    return numba.njit(cache=True, nogil=True, _nrt=False)(loop)

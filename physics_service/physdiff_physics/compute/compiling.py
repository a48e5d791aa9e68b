"""Compiles functions for the CPU, with Numba."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Return the function compiled, to run without the GIL. The code is kept on disk for the next start.

    Numba keeps it in NUMBA_CACHE_DIR, beside the source, or under HOME. If it can write to none of them, each start
    compiles again: the code is a pickle, so a folder that other users share would not be safe.
    """
    dispatcher = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher

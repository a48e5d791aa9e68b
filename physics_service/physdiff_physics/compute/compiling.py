"""Compiles functions with Numba, and keeps the code on disk."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from physdiff.motion import skeleton, surface


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Return the function compiled for the CPU, to run without the GIL."""
    return kept_on_disk(numba.njit(nogil=True, **options)(function))


def kept_on_disk(dispatcher: Any) -> Any:
    """Return a compiled function, whose code is now kept for the next start.

    Numba keeps it in NUMBA_CACHE_DIR, beside the source, or under HOME. If it can write to none of them, each start
    compiles again: the code is a pickle, so a folder that other users share would not be safe.
    """
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


@cache
def source_digest() -> str:
    """Return a digest of every file whose code or constants can be compiled into a kernel."""
    sources = Path(__file__).parents[1].rglob("*.py")
    package = sorted(path for path in sources if path.parent.name not in ("engines", "training"))
    core = [Path(inspect.getfile(module)) for module in (skeleton, surface)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in package + core)).hexdigest()

"""Starts a command's workers before it loads anything else, since they take longest."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

from physdiff_client.local import LocalOptions, LocalServices


def local_options(options: argparse.Namespace) -> dict[str, Any]:
    """The options that were given for services started here."""
    return {name: value for name in LocalOptions.__annotations__ if (value := getattr(options, name, None))}


@contextlib.contextmanager
def head_start(options: argparse.Namespace, diffusion: bool) -> Iterator[None]:
    """Put services that are starting in `options.services`, unless the command has a server or a shot list.

    A shot list may turn out to be finished.
    """
    if options.server is not None or getattr(options, "shot_list", None):
        yield
        return
    options.services = LocalServices(**local_options(options), diffusion=diffusion, wait=False)
    try:
        yield
    finally:
        options.services.stop()

"""How a command reaches the services, and the commands that do little else: actions, studio and serve all."""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from typing import TYPE_CHECKING, TypeVar

from tqdm import tqdm

from physdiff.errors import InvalidInputError
from physdiff.serving.credentials import Credentials
from physdiff_client.cli.starting import local_options
from physdiff_client.local import LocalServices
from physdiff_client.sdk.blocking import PhysDiffClient

if TYPE_CHECKING:
    from physdiff_client.sdk.aio import AsyncPhysDiffClient

AnyClient = TypeVar("AnyClient", PhysDiffClient, "AsyncPhysDiffClient")

_WATCH_S = 0.5  # between looks at whether a service has ended


def connect(client_type: type[AnyClient], options: argparse.Namespace) -> AnyClient:
    """A client of --server or, without that, of services that it starts itself."""
    local = local_options(options)
    if options.server is not None:
        if local:
            raise InvalidInputError(
                "a server uses its own; give it to `physdiff serve` there", _flag(next(iter(local)))
            )
        return client_type(options.server, credentials=Credentials.from_options(options))
    for name in Credentials.__annotations__:
        if getattr(options, name, None):
            raise InvalidInputError("needs --server", _flag(name))
    if issubclass(client_type, PhysDiffClient) and "services" in options:  # see `starting.head_start`
        options.services.wait()
        return client_type._owning(options.services)
    return client_type.local(**local)


def show_hardware(options: argparse.Namespace, hardware: list[str]) -> None:
    """Say what the services run on, to a user who gave --device or --engine."""
    if options.device or options.engine:
        tqdm.write("\n".join(hardware), file=sys.stderr)


def actions(options: argparse.Namespace) -> None:
    with connect(PhysDiffClient, options) as client:
        print("\n".join(client.actions()))


def studio(options: argparse.Namespace) -> None:
    from physdiff_client.studio import serve

    with connect(PhysDiffClient, options) as client:
        serve(client, options.port, open_browser=not options.no_browser, takes=options.takes)


def serve_all(options: argparse.Namespace) -> None:
    services = LocalServices(**local_options(options), listening=options)
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    print(*services.hardware, sep="\n", file=sys.stderr)
    print(f"PhysDiff ready on {services.addresses['orchestrator']}", flush=True)
    while not stopping.wait(_WATCH_S):
        services.check()
    services.drain()


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

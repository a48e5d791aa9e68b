"""Runs one service as a process, with health checks and reflection."""

import argparse
import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from physdiff.errors import UnavailableError
from physdiff.serving import options as grpc_options

_DRAIN_S = 20.0


def serve(service: ServiceDescriptor, options: argparse.Namespace, install: Callable[[grpc.aio.Server], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. `install` loads and warms the servicer, and adds it to the server.

    Prints "... starting on HOST:PORT" once the port is held, and "... ready on HOST:PORT" once calls are answered.
    """
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    if options.exit_with_stdin:
        threading.Thread(target=_exit_with_stdin, daemon=True).start()
    asyncio.run(_serve(service, options.host, options.port, install))


def _exit_with_stdin() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)


async def _serve(service: ServiceDescriptor, host: str, port: int, install: Callable[[grpc.aio.Server], None]) -> None:
    server = grpc.aio.server(options=grpc_options.SERVER)
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    try:
        address = f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
    except RuntimeError:
        raise UnavailableError(
            f"cannot listen on {host}:{port}: the port is in use, or the host is not this machine"
        ) from None
    print(f"{service.full_name} starting on {address}", flush=True)

    install(server)
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([service.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    await server.start()
    print(f"{service.full_name} ready on {address}", flush=True)

    await stopping.wait()
    await checks.enter_graceful_shutdown()
    await server.stop(_DRAIN_S)

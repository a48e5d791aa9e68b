"""Runs one service as a process, with health checks, reflection and metrics."""

import argparse
import asyncio
import contextlib
import gc
import logging
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import grpc
import prometheus_client
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from physdiff import command
from physdiff.errors import UnavailableError
from physdiff.serving import cpus, logs, security, tracing
from physdiff.serving.channels import PING_MS
from physdiff.serving.interceptor import CallInterceptor
from physdiff.serving.options import CONNECTION_AGE_S, MESSAGE_SIZES

Fault = Callable[[], str]  # why the service cannot work, or ""
Install = Callable[[grpc.aio.Server], Fault | None]

_OWN_PORT = ("grpc.so_reuseport", 0)  # or a second server silently shares the port
_WATCH_S = 0.25  # between looks at whether the service can work
_WHOLE_SERVER = ""  # its name in a health check
_Health = health_pb2.HealthCheckResponse


def serve(
    service: ServiceDescriptor, options: argparse.Namespace, install: Install, *, restartable: bool = True
) -> NoReturn:
    """Serve until SIGTERM or Ctrl-C. `install` loads and warms the servicer, and adds it to the server.

    Prints "... starting on HOST:PORT" once the port is held, and "... ready on HOST:PORT" once calls are answered.
    A child process with a fault ends, for its parent to start it again, unless it is not `restartable`.
    """
    if options.exit_with_stdin:
        command.exit_with_stdin()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # a container's first process would ignore it
    security.check_exposure(options)
    name = service.name.removesuffix("Service").lower()
    logs.start(name, options.log_level)
    send_spans = tracing.start(name) if options.trace else lambda: None

    async def main() -> NoReturn:
        status = await _serve(service.full_name, options, install, restartable)
        send_spans()
        logs.finish()
        os._exit(status)  # without waiting for a compute thread, whose work nobody wants any more

    asyncio.run(main())


async def _serve(name: str, options: argparse.Namespace, install: Install, restartable: bool) -> int:
    """Serve until a signal comes, and give the exit status."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(min(cpus.available() + 4, 32)))  # Python's rule, on our cores
    tokens = security.Tokens(options.token_file) if options.token_file else None
    server = grpc.aio.server(
        interceptors=[CallInterceptor(tokens)],
        options=[
            *MESSAGE_SIZES,
            _OWN_PORT,
            ("grpc.max_connection_age_ms", int(1000 * CONNECTION_AGE_S)),  # with no grace limit, so no call is cut
            ("grpc.http2.min_ping_interval_without_data_ms", PING_MS // 2),
            ("grpc.keepalive_time_ms", 6 * PING_MS),  # frees the place of a caller whose machine has vanished
        ],
    )
    address = _bind(server, options.host, options.port, security.server_credentials(options))
    print(f"{name} starting on {address}", flush=True)

    gc.disable()  # what is loaded lasts as long as the process, so looking through it for garbage is wasted time
    fault = install(server) or (lambda: "")
    gc.freeze()
    gc.enable()
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    await checks.set(name, _Health.SERVING)
    reflection.enable_server_reflection([name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    stopping = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    await server.start()
    if options.health_port is not None:  # the kubelet's probes have neither TLS nor a token
        probes = grpc.aio.server(options=[_OWN_PORT])
        health_pb2_grpc.add_HealthServicer_to_server(checks, probes)
        print(f"{name} health on {_bind(probes, options.host, options.health_port)}", flush=True)
        await probes.start()
    if options.metrics_port is not None:
        print(f"{name} metrics on {_serve_metrics(options.host, options.metrics_port)}", flush=True)
    logging.captureWarnings(True)
    print(f"{name} ready on {address}", flush=True)

    is_probed = not options.exit_with_stdin or options.health_port is not None
    was_healthy = True
    while not await _is_set_within(stopping, _WATCH_S):
        is_healthy = not fault()
        if not is_healthy and restartable and not is_probed:
            return command.FAILED  # its parent watches only the process
        if is_healthy != was_healthy:
            for service in _WHOLE_SERVER, name:
                await checks.set(service, _Health.SERVING if is_healthy else _Health.NOT_SERVING)
        was_healthy = is_healthy
    logs.log.info("draining")
    await checks.set(name, _Health.NOT_SERVING)  # still alive, or the kubelet would cut the drain short
    await server.stop(options.drain_seconds)
    return 0


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


def _bind(server: grpc.aio.Server, host: str, port: int, tls: grpc.ServerCredentials | None = None) -> str:
    wanted = _address(host, port)
    try:
        return _address(host, server.add_secure_port(wanted, tls) if tls else server.add_insecure_port(wanted))
    except RuntimeError:
        raise _cannot_listen(wanted) from None


def _serve_metrics(host: str, port: int) -> str:
    prometheus_client.disable_created_metrics()
    try:
        return _address(host, prometheus_client.start_http_server(port, host.strip("[]"))[0].server_port)
    except OSError:
        raise _cannot_listen(_address(host, port)) from None


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"


def _cannot_listen(address: str) -> UnavailableError:
    return UnavailableError(f"cannot listen on {address}: the port is in use, or the host is not this machine")

"""The command-line options of servers and their callers. It loads nothing heavy, so that `--help` is quick."""

import argparse
import ipaddress
from pathlib import Path
from typing import Any

from physdiff.command import positive
from physdiff.limits import MAX_MESSAGE_BYTES, MAX_SECONDS

PORTS = {"orchestrator": 50051, "diffusion": 50052, "physics": 50053}
LOOPBACK = "127.0.0.1"
# Seconds of motion. One call never fills an orchestrator, and one orchestrator never fills a worker.
CAPACITY_S = {"orchestrator": 2 * MAX_SECONDS, "diffusion": 4 * MAX_SECONDS, "physics": 4 * MAX_SECONDS}
HARDWARE_LINES = {"diffusion": "Denoising on", "physics": "Simulating on"}  # how a worker starts to say what it picked
ENGINES = "auto", "mujoco", "warp", "physx"
DRAIN_S = 20.0
CONNECTION_AGE_S = 30.0  # callers look a name up again only when a connection ends, so this finds new replicas

MESSAGE_SIZES = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def port(text: str) -> int:
    if not 0 <= (number := int(text)) <= 65535:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, not {text}")
    return number


def add_listening(parser: argparse.ArgumentParser, service: str) -> None:
    add = parser.add_argument
    add("--host", default=LOOPBACK, help="default: %(default)s, this machine only")
    add("--port", type=port, default=PORTS[service], help="default: %(default)s; 0 for any free one")
    # For a parent process: it holds this one's standard input open for as long as it lives.
    add("--exit-with-stdin", action="store_true", help=argparse.SUPPRESS)

    add = parser.add_argument_group("security", "The files are read again when they change.").add_argument
    add("--tls-cert", type=Path, metavar="FILE", help="this server's certificate chain, as PEM")
    add("--tls-key", type=Path, metavar="FILE", help="its private key")
    add("--client-ca", type=Path, metavar="FILE", help="callers need a certificate that this authority signed")
    add("--token-file", type=Path, metavar="FILE", help="callers need one of these bearer tokens, one a line")
    add("--insecure", action="store_true", help="listen beyond this machine without TLS, or without authentication")

    add = parser.add_argument_group("operation").add_argument
    add("--health-port", type=port, metavar="PORT", help="gRPC health checks alone, without TLS or a token")
    add("--metrics-port", type=port, metavar="PORT", help="Prometheus metrics over HTTP")
    add(
        "--capacity",
        type=positive(float),
        default=CAPACITY_S[service],
        metavar="SECONDS",
        help="of motion in progress, at which further calls are refused; default: %(default)g",
    )
    add(
        "--drain-seconds",
        type=positive(float),
        default=DRAIN_S,
        metavar="SECONDS",
        help="that running calls get to finish after SIGTERM; default: %(default)g",
    )
    add("--log-level", choices=("debug", "info", "warning"), default="info", help="default: %(default)s")
    add("--trace", action="store_true", help="send OpenTelemetry spans to OTEL_EXPORTER_OTLP_ENDPOINT")


def listening(options: argparse.Namespace) -> dict[str, Any]:
    """The values of the options that `add_listening` adds, by name."""
    parser = argparse.ArgumentParser()
    add_listening(parser, "orchestrator")
    return {name: getattr(options, name) for name in vars(parser.parse_args([]))}


def add_hardware(parser: argparse.ArgumentParser) -> None:
    """Add --device and --precision. One that is left out is None, which means auto."""
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), help="default: auto")
    parser.add_argument("--precision", choices=("auto", "fp32"), help="default: auto, 16 bits where that is safe")


def add_engine(parser: argparse.ArgumentParser) -> None:
    """Add --engine. Left out, it is None, which means auto."""
    parser.add_argument("--engine", choices=ENGINES, help="the simulator; default: auto")


def add_credentials(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    """Add what `Credentials.from_options` reads. A token is no option, since any user can see a process's."""
    add = parser.add_argument_group("workers' security" if prefix else "a server's security").add_argument
    add(f"--{prefix}tls", action="store_true", help="use TLS, trusting the public authorities")
    add(f"--{prefix}ca", type=Path, metavar="FILE", help="use TLS, trusting this authority alone")
    add(f"--{prefix}cert", type=Path, metavar="FILE", help="a certificate to show, for mutual TLS")
    add(f"--{prefix}key", type=Path, metavar="FILE", help="its private key")
    add(f"--{prefix}token-file", type=Path, metavar="FILE", help="its first line is sent as a bearer token")
    add(f"--{prefix}server-name", metavar="NAME", help="the name on the server's certificate, if not its host's")

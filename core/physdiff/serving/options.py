"""gRPC settings for every channel and server, and where servers listen."""

import argparse

from physdiff.limits import MAX_MESSAGE_BYTES

PORTS = {"orchestrator": 50051, "diffusion": 50052, "physics": 50053}
LOOPBACK = "127.0.0.1"

_SIZES = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]
SERVER = [*_SIZES, ("grpc.so_reuseport", 0)]  # or a second server silently shares the port


def for_channel(target: str) -> list[tuple[str, int | str]]:
    # A proxy named in the environment cannot reach this machine's loopback.
    is_local = target.startswith((LOOPBACK, "localhost:", "[::1]"))
    return [*_SIZES, ("grpc.lb_policy_name", "round_robin"), ("grpc.enable_http_proxy", int(not is_local))]


def port(text: str) -> int:
    if not 0 <= (number := int(text)) <= 65535:
        raise argparse.ArgumentTypeError(f"must be from 0 to 65535, not {text}")
    return number


def add_listening(parser: argparse.ArgumentParser, service: str) -> None:
    parser.add_argument("--host", default=LOOPBACK, help="default: %(default)s, this machine only")
    parser.add_argument("--port", type=port, default=PORTS[service], help="default: %(default)s; 0 for any free one")
    # For a parent process: it holds this one's standard input open for as long as it lives.
    parser.add_argument("--exit-with-stdin", action="store_true", help=argparse.SUPPRESS)

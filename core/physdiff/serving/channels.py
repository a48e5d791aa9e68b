"""The calling side of every hop: channels that spread calls over replicas, and when to try again."""

import ipaddress
import itertools
import os
import random
import re
import time
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import grpc

from physdiff.errors import InvalidInputError
from physdiff.serving.credentials import Credentials
from physdiff.serving.options import LOOPBACK, MESSAGE_SIZES, is_loopback

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
REQUEST_ID = "x-request-id"
REQUEST_COST = "x-request-cost"  # see `turns.request_cost`
PING_MS = 10_000  # a replica whose machine has vanished closes no connection

_OPTIONS = [
    *MESSAGE_SIZES,
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.min_reconnect_backoff_ms", 5000),  # despite its name, how long connecting may take
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.keepalive_time_ms", PING_MS),
    ("grpc.keepalive_timeout_ms", 2 * PING_MS),
    ("grpc.http2.ping_timeout_ms", 2 * PING_MS),
    ("grpc.http2.max_pings_without_data", 0),
]
_AT_ONCE = 2  # tries with no pause, which may reach other replicas
_FEWEST = 6  # tries, however long each one took
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0


def open_channel(target: str, credentials: Credentials) -> grpc.Channel:
    """A channel to HOST:PORT, dns:///HOST:PORT, or IP:PORT,IP:PORT and so on. Give each call `call_metadata`."""
    return _open(grpc, target, credentials)


def open_aio_channel(target: str, credentials: Credentials) -> grpc.aio.Channel:
    return _open(grpc.aio, target, credentials)


def new_request_id() -> str:
    return os.urandom(8).hex()


def call_metadata(credentials: Credentials, request_id: str) -> tuple[tuple[str, str], ...]:
    """A call's id and token, as headers. gRPC's own call credentials would start a thread for every call."""
    headers = {REQUEST_ID: request_id}
    if token := credentials.bearer():
        headers["authorization"] = f"Bearer {token}"
    return tuple(headers.items())


def pauses(patience_s: float) -> Iterator[float]:
    """The seconds to wait before each further try. The first are 0, to reach another replica.

    They add up to `patience_s` at most. The tries' own time counts too, once a long call has had a few of them.
    """
    give_up_at, longest = time.monotonic() + patience_s, _FIRST_PAUSE_S
    for tries in itertools.count():
        if patience_s <= 0 or (tries >= _FEWEST and time.monotonic() > give_up_at):
            return
        if tries < _AT_ONCE:
            yield 0.0
        else:
            pause = min(random.uniform(longest / 2, longest), patience_s)
            yield pause
            patience_s -= pause
            longest = min(2 * longest, _LONGEST_PAUSE_S)


def _open(api: ModuleType, target: str, credentials: Credentials) -> Any:
    addresses = [each.strip() for each in re.sub("^(dns:///|ipv[46]:)", "", target).split(",")]
    hosts = [address.rpartition(":")[0] or address for address in addresses]
    is_local = all(map(is_loopback, hosts))
    # A proxy named in the environment cannot reach this machine's loopback.
    options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not is_local))]
    if credentials.server_name or len(addresses) > 1:
        options.append(("grpc.default_authority", credentials.server_name or addresses[0]))
    if len(addresses) > 1:
        target = _listed(addresses)
    pem, has_token = credentials.pem(), bool(credentials.bearer())
    if credentials.tls or any(pem) or (has_token and not is_local):
        return api.secure_channel(target, grpc.ssl_channel_credentials(*pem), options)
    return api.insecure_channel(target, options)


def _listed(addresses: list[str]) -> str:
    addresses = [re.sub("^localhost:", f"{LOOPBACK}:", address) for address in addresses]
    try:
        (version,) = {ipaddress.ip_address(address.rpartition(":")[0].strip("[]")).version for address in addresses}
    except ValueError:
        raise InvalidInputError(
            f"{','.join(addresses)}: a list holds IP:PORT addresses, all IPv4 or all IPv6; "
            "for replicas under one name, give dns:///NAME:PORT"
        ) from None
    return f"ipv{version}:{','.join(addresses)}"

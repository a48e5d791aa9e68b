"""`PhysDiffClient`: the orchestrator's calls as blocking methods."""

import functools
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from physdiff.serving.channels import HEALTH_CHECK, open_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client.local import LocalOptions, LocalServices
from physdiff_client.sdk.connection import Client, Connection
from physdiff_client.sdk.methods import Methods

P = ParamSpec("P")
T = TypeVar("T")


class _BlockingConnection(Connection):
    def __init__(self, target: str, credentials: Credentials | None) -> None:
        super().__init__(target, credentials)
        self.channel = open_channel(target, self.credentials)
        self._stub = OrchestratorServiceStub(self.channel)

    async def check_health(self, **options: Any) -> None:
        check: Any = self.channel.unary_unary(HEALTH_CHECK)
        check(b"", **options)

    async def unary(self, method: str, request: Any, **options: Any) -> Any:
        return getattr(self._stub, method)(request, **options)

    async def stream(
        self, method: str, request: Any, receive: Callable[[Any], Awaitable[None]], **options: Any
    ) -> None:
        events = getattr(self._stub, method)(request, **options)
        try:
            for event in events:
                await receive(event)
        finally:
            events.cancel()

    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        return work(*arguments)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def _blocking(
    call: Callable[Concatenate[Methods, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["PhysDiffClient", P], T]:
    """A coroutine as a blocking method. A `_BlockingConnection` never suspends it, so it needs no event loop."""

    @functools.wraps(call)
    def method(client: "PhysDiffClient", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        coroutine = call(Methods(client._connection), *arguments, **keywords)
        try:
            coroutine.send(None)
        except StopIteration as finished:
            return finished.value
        coroutine.close()
        raise TypeError("on_progress: only AsyncPhysDiffClient can wait for a coroutine")

    return method


class PhysDiffClient(Client):
    """A connection to an orchestrator. It may be shared between threads."""

    _connection: _BlockingConnection

    def __init__(self, target: str, *, timeout: float | None = None, credentials: Credentials | None = None) -> None:
        """`target` is "host:port". `timeout` is in seconds, for each call with its retries.

        Without `credentials`, those in the environment are used.
        """
        self._connection = _BlockingConnection(target, credentials)
        self.timeout = timeout

    @classmethod
    def local(cls, **options: Unpack[LocalOptions]) -> Self:
        """Start the services on loopback; `close` stops them."""
        return cls._owning(LocalServices(**options))

    @classmethod
    def _owning(cls, services: LocalServices) -> Self:
        client = cls(services.addresses["orchestrator"], credentials=Credentials())
        client._connection.services = services
        return client

    def close(self) -> None:
        self._connection.channel.close()
        if services := self._connection.services:
            services.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    generate = _blocking(Methods.generate)
    generate_many = _blocking(Methods.generate_many)
    extend = _blocking(Methods.extend)
    between = _blocking(Methods.between)
    regenerate = _blocking(Methods.regenerate)
    remake = _blocking(Methods.remake)
    project = _blocking(Methods.project)
    actions = _blocking(Methods.actions)

"""`AsyncPhysDiffClient`: the orchestrator's calls for asyncio."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any, Self, TypeVar, Unpack

import grpc

from physdiff.serving.channels import HEALTH_CHECK, open_aio_channel
from physdiff.serving.credentials import Credentials
from physdiff.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from physdiff_client.local import LocalOptions, LocalServices
from physdiff_client.sdk.connection import Client, Connection
from physdiff_client.sdk.methods import Methods

T = TypeVar("T")


class _AsyncConnection(Connection):
    """A connection that opens on first use, since a channel belongs to the event loop that made it."""

    def __init__(self, target: str, credentials: Credentials | None) -> None:
        super().__init__(target, credentials)
        self.local: LocalOptions | None = None  # the services to start first
        self._channel: grpc.aio.Channel | None = None
        self._changing, self._closed = asyncio.Lock(), False

    async def open(self) -> grpc.aio.Channel:
        async with self._changing:
            if self._closed:
                raise ValueError("the client is closed")
            if self._channel is None:
                if self.local is not None:
                    self.services = await asyncio.to_thread(LocalServices, **self.local)
                    self.target = self.services.addresses["orchestrator"]
                self._channel = open_aio_channel(self.target, self.credentials)
            return self._channel

    async def close(self) -> None:
        async with self._changing:
            self._closed = True
            if self._channel:
                await self._channel.close()
            if self.services:
                await asyncio.to_thread(self.services.stop)

    async def check_health(self, **options: Any) -> None:
        channel = await self.open()
        check: Any = channel.unary_unary(HEALTH_CHECK)
        await check(b"", **options)

    async def unary(self, method: str, request: Any, **options: Any) -> Any:
        stub = OrchestratorServiceStub(await self.open())
        return await getattr(stub, method)(request, **options)

    async def stream(
        self, method: str, request: Any, receive: Callable[[Any], Awaitable[None]], **options: Any
    ) -> None:
        stub = OrchestratorServiceStub(await self.open())
        events = getattr(stub, method)(request, **options)
        try:
            while (event := await events.read()) is not grpc.aio.EOF:
                await receive(event)
        finally:
            events.cancel()

    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.to_thread(work, *arguments)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class AsyncPhysDiffClient(Methods, Client):
    """`PhysDiffClient`'s methods as coroutines, for one event loop. Cancelling a task cancels its call."""

    _connection: _AsyncConnection

    def __init__(self, target: str, *, timeout: float | None = None, credentials: Credentials | None = None) -> None:
        super().__init__(_AsyncConnection(target, credentials))
        self.timeout = timeout

    @classmethod
    def local(cls, **options: Unpack[LocalOptions]) -> Self:
        """Entering or awaiting the client starts the services on loopback; `close` stops them."""
        client = cls("", credentials=Credentials())
        client._connection.local = options
        return client

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> Self:
        await self._connection.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

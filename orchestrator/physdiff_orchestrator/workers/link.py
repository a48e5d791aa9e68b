"""One channel to a worker service, which can be given up without cutting a call."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import Any, Self

import grpc

from physdiff.serving.secrets import Pem

# gRPC waits ever longer, up to two minutes, before it looks up a name that has failed, and no option changes that.
# A new channel looks at once, so one that reaches no replica is kept only until it is this old.
LOST_S = 5.0


class Link:
    def __init__(self, channel: grpc.aio.Channel, stub: Any, pem: Pem) -> None:
        """`pem` has the certificates that the channel was opened with."""
        self.channel, self.stub, self.pem = channel, stub, pem
        self._opened_at = time.monotonic()
        self._calls = 0
        self._unused = asyncio.Event()
        self._unused.set()

    def is_lost(self) -> bool:
        reaches_none = self.channel.get_state() == grpc.ChannelConnectivity.TRANSIENT_FAILURE
        return reaches_none and time.monotonic() - self._opened_at > LOST_S

    @contextlib.contextmanager
    def in_use(self) -> Iterator[Self]:
        self._calls += 1
        self._unused.clear()
        try:
            yield self
        finally:
            self._calls -= 1
            if not self._calls:
                self._unused.set()

    async def close_when_unused(self) -> None:
        await self._unused.wait()
        await self.channel.close()
